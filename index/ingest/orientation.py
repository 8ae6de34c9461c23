"""Finds out that a camera is mounted on its side, from which way up its people stand."""

import math
from collections.abc import Iterable
from dataclasses import replace

from index.ingest.frames import Frame
from index.ingest.saved import Saved
from models.detection.boxes import Box, Found
from models.detection.detector import SURE, Detector
from models.detection.regions import FRAME_PIXELS, search, size_of, whole

_STANDING = 1.5  # height over width
_LONG = 32  # pixels of the grey frame
# Evidence is counted in people seen standing. This much settles the matter, and another way up wins with that much
# if it also has so many times as much as the present one.
_SETTLED, _NEEDED, _LEAD = 6, 1.5, 3
# Each trial costs two whole frames, so they come ever more rarely.
_FIRST_WAIT_SECONDS, _LONGER = 1.0, 3


class Orientation(Saved):
    turns: int = 0
    evidence: list[float] = [0, 0, 0, 0]
    trials: int = 0
    next_trial: float = -math.inf

    def corrects(self, detector: Detector, frame: Frame, found: list[Found], shapes: list[Box], clock: float) -> bool:
        """If a person or a moving shape lay flat and nobody was found standing, other ways up are tried."""
        standing = _standing(found)
        self.evidence[self.turns] += standing
        boxes = [*(person.box for person in found), *(shape for shape in shapes if shape[2] - shape[0] >= _LONG)]
        lying = any(right - left > bottom - top for left, top, right, bottom in boxes)
        if standing or not lying or self.evidence[self.turns] >= _SETTLED or clock < self.next_trial:
            return False
        self.next_trial, self.trials = clock + _FIRST_WAIT_SECONDS * _LONGER**self.trials, self.trials + 1
        others = [(self.turns + quarter) % 4 for quarter in (1, 3)]
        pictures = [replace(frame, turns=turns).pixels() for turns in others]
        regions = [whole(number, size_of(picture), FRAME_PIXELS) for number, picture in enumerate(pictures)]
        for turns, people in zip(others, search(detector, pictures, regions), strict=True):
            self.evidence[turns] += _standing(people)
        best = max(others, key=self.evidence.__getitem__)
        if wins := self.evidence[best] >= max(_NEEDED, _LEAD * self.evidence[self.turns]):
            self.turns = best
        return wins


def _standing(found: Iterable[Found]) -> float:
    """People who are upside down are found too, but less surely, so doubt counts heavily."""
    return sum(
        (confidence - SURE) / (1 - SURE)
        for (left, top, right, bottom), confidence, *_ in found
        if confidence >= SURE and bottom - top >= _STANDING * (right - left)
    )
