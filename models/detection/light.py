"""Passerby's own detector, for video on a CPU. It costs about a sixth of what DETR does, and errs more."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from models.detection.boxes import Box, Found, covered, within
from models.detection.detector import LIKELY, Pixels
from models.detection.regions import STRIDE, resized, size_of
from models.folder import SHIPPED
from models.runtime.base import Vectors
from models.runtime.compiled import Graphs, compile_light_detector
from models.support.errors import PasserbyError, UnavailableError

WEIGHTS = SHIPPED / "light-detector" / "weights.safetensors"
# This line takes the network's logits to the scale of `detector.py`.
_SLOPE, _OFFSET = 2.0, 3.2
# The network is trusted with people up to this many pixels tall. Taller ones are found in a copy that is so many times
# smaller, where they count from that height.
_TALLEST, _REDUCTION, _SHORTEST_IF_REDUCED = 190, 2.5, 50
# Of boxes that overlap by this much, as intersection over union, only the surest is kept.
_SAME_PERSON = 0.5
# A guess that is less sure than this is a limb or a group if it and a surer one lie so far inside each other.
_WHOLE, _NESTED_SHARE = 0.9, 0.7


class LightDetector:
    """A picture takes one core, so several threads may ask at once. Guesses go down to LIKELY."""

    def __init__(self, run: Callable[[np.ndarray], Sequence[Vectors]]) -> None:
        self._run = run

    @classmethod
    def load(cls, weights: Path, cache: Path) -> Self:
        try:
            return cls(partial(Graphs(compile_light_detector(weights, cache)).run, "light"))
        except (PasserbyError, OSError) as error:
            raise UnavailableError(f"The light detector is not available. {error}") from error

    def detect(self, pictures: Sequence[Pixels]) -> list[list[Found]]:
        return [self._people(picture) for picture in pictures]

    def _people(self, picture: Pixels) -> list[Found]:
        confidences, corners = map(np.concatenate, zip(*self._at_each_scale(picture), strict=True))
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        people: list[Found] = []
        for number in cv2.dnn.NMSBoxes(boxes.tolist(), confidences.tolist(), 0, _SAME_PERSON):
            guess = Found(
                within(corners[number].tolist(), size_of(picture)), float(confidences[number]), unchecked=True
            )
            if guess.confidence >= _WHOLE or not any(_is_nested(guess.box, person.box) for person in people):
                people.append(guess)
        return people

    def _at_each_scale(self, picture: Pixels) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        copy, shortest = picture, 0
        while True:
            (logits,), (corners,) = self._run(copy[None])
            confidences, heights = (1 + np.tanh((_SLOPE * logits + _OFFSET) / 2)) / 2, corners[:, 3] - corners[:, 1]
            last = len(copy) <= _TALLEST
            kept = (confidences >= LIKELY) & (heights >= shortest) & (last | (heights <= _TALLEST))
            yield confidences[kept], corners[kept] * np.tile(np.divide(size_of(picture), size_of(copy)), 2)
            if last:
                return
            width, height = (max(round(side / _REDUCTION / STRIDE), 1) * STRIDE for side in size_of(copy))
            copy, shortest = resized(copy, (width, height)), _SHORTEST_IF_REDUCED


def _is_nested(one: Box, other: Box) -> bool:
    return max(covered(one, other), covered(other, one)) > _NESTED_SHARE
