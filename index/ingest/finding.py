"""Shares a video's looks between the two detectors.

The light one answers first. The main one answers instead where that leaves most of the movement unexplained, and checks
each track that only the light one has seen. Without a light one, it answers every look.
"""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from index.ingest.sampling import Sample
from index.parts import Parts
from models.detection.boxes import Box, Found, area, covered, overlap, rescaled, within
from models.detection.detector import SURE, Detector, Pixels
from models.detection.regions import Region, search, size_of
from models.runtime.priority import yield_to_searches
from models.runtime.threads import cores

# The room on each side of someone and above and below, in heights. It holds their shadow and the place that they left.
_SIDE_ROOM, _HEAD_ROOM = 0.3, 0.2
# A moving shape is explained if this much of it lies in someone's room, or that much of their room lies in it.
_SHAPE_IN_PERSON, _PERSON_IN_SHAPE = 0.25, 0.5
# The light detector's answer stands if it explains this share of what has moved, by area.
_EXPLAINED = 0.75
# For a check, someone is shown this tall in pixels.
_CHECKED_HEIGHT = 96
# The main detector has found the same person if the boxes overlap by this much, as intersection over union.
_AGREE = 0.5


class View(NamedTuple):
    """Someone in a frame."""

    pixels: Pixels
    box: Box


@dataclass(frozen=True)
class Finder:
    detector: Detector
    light: Detector | None = None
    # The light detector works here while the next frames are decoded.
    _threads: Executor = field(default_factory=lambda: ThreadPoolExecutor(cores(), "light-detector", yield_to_searches))

    @classmethod
    def of(cls, parts: Parts) -> Self:
        return cls(parts.detector(), parts.light_detector())

    def begin(self, sample: Sample) -> None:
        """For each sample, as soon as it is planned."""
        if self.light and sample.regions and not sample.thorough:
            sample.glance = self._threads.submit(search, self.light, [sample.pixels], sample.regions)

    def find(self, looks: Sequence[Sample]) -> list[list[Found]]:
        """The people in each look, in its pixels."""
        first = [_light_answer(look) for look in looks]
        regions = [
            region._replace(picture=number)
            for number, (look, people) in enumerate(zip(looks, first, strict=True))
            if not people
            for region in look.regions
        ]
        second = search(self.detector, [look.pixels for look in looks], regions)
        return [one or other for one, other in zip(first, second, strict=True)]

    def check(self, views: Sequence[View]) -> list[float]:
        """How sure the main detector is of each."""
        regions = [
            Region(number, _with_room(box, pixels), _CHECKED_HEIGHT / _length(box))
            for number, (pixels, box) in enumerate(views)
        ]
        found = search(self.detector, [view.pixels for view in views], regions)
        return [
            max((person.confidence for person in people if overlap(person.box, view.box) >= _AGREE), default=0)
            for view, people in zip(views, found, strict=True)
        ]


def _light_answer(look: Sample) -> list[Found]:
    """Nobody, unless it can stand. The light detector has blind spots, such as people seen from straight above."""
    if not look.glance:
        return []
    (people,) = look.glance.result()
    sure = (rescaled(p.box, size_of(look.pixels), size_of(look.grey)) for p in people if p.confidence >= SURE)
    boxes = [_with_room(box, look.grey) for box in sure]
    explained = sum(
        area(shape)
        for shape in look.shapes
        if any(covered(shape, box) > _SHAPE_IN_PERSON or covered(box, shape) > _PERSON_IN_SHAPE for box in boxes)
    )
    return people if boxes and explained >= _EXPLAINED * sum(map(area, look.shapes)) else []


def _with_room(box: Box, picture: Pixels) -> Box:
    side, head = _SIDE_ROOM * _length(box), _HEAD_ROOM * _length(box)
    return within((box[0] - side, box[1] - head, box[2] + side, box[3] + head), size_of(picture))


def _length(box: Box) -> int:
    """Someone who lies is as long as their box is wide."""
    return max(box[2] - box[0], box[3] - box[1])
