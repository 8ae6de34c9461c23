"""Finds the people in a scene."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from models.encoder import choose_device
from models.pictures import pixels
from models.runtime.base import Vectors

# A picture is scaled to this many pixels. The first is what DETR was trained near, and the second is for video.
STILL_PIXELS, FRAME_PIXELS, FEWEST_PIXELS = 1066 * 800, 768 * 576, 640 * 360
# A guess that reaches SURE is a person. One that reaches LIKELY may carry on someone already known.
SURE, LIKELY = 0.9, 0.6
# Below this height in pixels, nothing can be told of what a person wears.
SMALLEST = 24
Box = tuple[int, int, int, int]  # left, top, right, bottom


class Found(NamedTuple):
    box: Box
    confidence: float


class Detector:
    def __init__(self, run: Callable[[np.ndarray], Sequence[Vectors]]) -> None:
        self._run = run

    @classmethod
    def load(cls, name: str, cache: Path, device: str = "auto") -> Self:
        if (device := choose_device(device)) == "cpu":
            from models.runtime.compiled import Graphs, compile_detector

            return cls(partial(Graphs(compile_detector(name, cache)).run, "image"))
        from models.detection.detr import Detr
        from models.runtime.eager import run_tower

        return cls(partial(run_tower, Detr(name).to(device).towers()["image"], device))

    def people(self, picture: Image.Image, most_pixels: int = STILL_PIXELS, least: float = SURE) -> list[Found]:
        """From left to right."""
        whole = picture.width * picture.height
        scale = (min(max(whole, FEWEST_PIXELS), most_pixels) / whole) ** 0.5
        # Bounded, so that a strip one pixel high costs no more than a panorama.
        width, height = (min(max(round(side * scale / 32), 2), 128) * 32 for side in picture.size)
        confidences, corners = self._run(pixels(picture, height, width)[None])
        boxes = np.rint(corners.clip(0, 1) * (picture.size * 2)).astype(int).tolist()
        found: list[Found] = []
        for guess in np.argsort(-confidences)[: (confidences >= least).sum()]:
            left, top, right, bottom = box = tuple(boxes[guess])
            twin = any(min(covered(box, other.box), covered(other.box, box)) > 0.75 for other in found)
            if bottom - top >= SMALLEST and right - left >= SMALLEST // 4 and not twin:
                found.append(Found((left, top, right, bottom), float(confidences[guess])))
        return sorted(found)


def area(box: Sequence[int]) -> int:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def covered(box: Sequence[int], by: Sequence[int]) -> float:
    """The share of `box` that lies inside `by`."""
    return area((*map(max, box[:2], by[:2]), *map(min, box[2:], by[2:]))) / max(area(box), 1)
