"""Chooses the parts of a frame that the detector is shown, and how large. Boxes here are in the grey frame."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from index.ingest.saved import Array, Saved
from models.detection.boxes import Box, Size, area, covered, hull, within

# DETR finds people well at this height in pixels, and the cost grows with its square.
PERSON_HEIGHT = 80
# The room around a moving shape, in heights of a person.
_SIDE_ROOM, _HEAD_ROOM = 0.25, 0.2
# A moving shape that is less than this share of a person's height is not looked at.
_LEAST_PART = 0.25
# How many people's boxes are remembered, and how many of the nearest say how tall someone is at a place.
_REMEMBERED, _NEAREST = 60, 5
# A small shape is ignored where this many searches have found nobody: a clock on the screen, a flag, leaves.
_BARREN_SEARCHES, _SMALL_SHARE, _BARREN_ROOM = 3, 1 / 12, 3


class Part(NamedTuple):
    box: Box
    person_height: float  # of the smallest person that it is likely to hold

    @property
    def cost(self) -> float:
        """The pixels that the detector is shown for it."""
        return area(self.box) * (PERSON_HEIGHT / self.person_height) ** 2


class Attention(Saved):
    people: list[Box] = []
    barren: Array | None = None

    def worth_a_look(self, blobs: Sequence[Box], size: Size, shortest: float) -> list[Box]:
        tall = (blob for blob in blobs if blob[3] - blob[1] >= max(shortest, _LEAST_PART * self._usual_height(blob)))
        return [blob for blob in tall if not self._is_barren(blob, size)]

    def parts(self, shapes: Sequence[Box], size: Size, shortest: float) -> list[Part]:
        """Parts that hold the whole of anyone to whom one of the shapes belongs."""
        merged: list[Part] = []
        for part in sorted((self._around(shape, size, shortest) for shape in shapes), key=lambda p: -area(p.box)):
            while other := next((other for other in merged if _better_as_one(part, other)), None):
                merged.remove(other)
                part = _joined(part, other)
            merged.append(part)
        return merged

    def learn(self, blobs: Sequence[Box], people: Sequence[Box], size: Size) -> None:
        self.people = [*self.people, *people][-_REMEMBERED:]
        if self.barren is None:
            self.barren = np.zeros(size[::-1], np.uint8)
        for blob in blobs:
            left, top, right, bottom = within(np.add(blob, np.array([-1, -1, 1, 1]) * _BARREN_ROOM).tolist(), size)
            here = self.barren[top:bottom, left:right]
            here[:] = 0 if any(covered(blob, box) for box in people) else np.minimum(here + 1, _BARREN_SEARCHES)

    def _is_barren(self, blob: Box, size: Size) -> bool:
        left, top, right, bottom = blob
        if self.barren is None or bottom - top > _SMALL_SHARE * size[1]:
            return False
        return bool(self.barren[top:bottom, left:right].min() >= _BARREN_SEARCHES)

    def _usual_height(self, shape: Box) -> float:
        """Of the people seen at this height in the frame, who are about as far from the camera."""
        nearest = sorted(self.people, key=lambda box: abs(box[1] + box[3] - shape[1] - shape[3]))[:_NEAREST]
        return median(box[3] - box[1] for box in nearest or [shape])

    def _around(self, shape: Box, size: Size, shortest: float) -> Part:
        left, top, right, bottom = shape
        height = bottom - top
        # The shape may be just an arm or the legs, or else several people.
        person = max(min(self._usual_height(shape), 3 * height), shortest)
        missing = max(person - height, 0)
        side, head = _SIDE_ROOM * person + missing / 6, _HEAD_ROOM * person + missing
        inside = [box[3] - box[1] for box in self.people if covered(box, shape) > 0.5]
        box = within((left - side, top - head, right + side, bottom + head), size)
        return Part(box, max(min([person, *inside]), shortest))


def _joined(one: Part, other: Part) -> Part:
    return Part(hull(one.box, other.box), min(one.person_height, other.person_height))


def _better_as_one(one: Part, other: Part) -> bool:
    shared = covered(one.box, other.box)
    return shared > 0.5 or (shared > 0 and _joined(one, other).cost <= one.cost + other.cost)
