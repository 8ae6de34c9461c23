"""Training pictures for the light detector: photos at random scales side by side, degraded as a camera would."""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from models.detection.boxes import Box, Size
from models.detection.detector import Pixels
from training.detector.photos import Photo

# Batches take turns at these sizes and counts. The tall ones hold people who are close to the camera.
_BATCHES = (((384, 256), 12), ((384, 256), 12), ((256, 576), 8))
# The height at which one person of each photo is shown, evenly by its log, and the most that a photo is enlarged.
_SHORTEST, _MOST_ZOOM = 32, 1.5
# A box is neither learnt nor punished if it is lower than this, or less than that share of it is in the mosaic.
_TOO_LOW, _TOO_CUT = 16, 0.25
_NARROWEST_TILE = 24
# Photos of nobody are drawn as if they had this many people. A person counts for less if they are under so many pixels
# tall in the photo, or less than that many times as tall as wide.
_WEIGHT_OF_NOBODY, _SHARP, _STANDING = 0.3, 90, 2.2


class Mosaics(NamedTuple):
    pixels: Tensor  # [n, height, width, 3]
    people: list[Tensor]  # [people, 4] for each
    ignored: list[Tensor]


class MosaicMaker:
    def __init__(self, photos: Sequence[Photo]) -> None:
        self._photos = photos
        weights = np.sqrt([_weights(photo.boxes).sum() or _WEIGHT_OF_NOBODY for photo in photos])
        self._cumulative = (np.cumsum(weights) / weights.sum()).tolist()

    def batch(self, step: int) -> Mosaics:
        """The same for the same step, so that a run resumes exactly."""
        rng, (size, count) = np.random.default_rng(step), _BATCHES[step % len(_BATCHES)]
        pixels, people, ignored = zip(*(self._mosaic(size, rng) for _ in range(count)), strict=True)
        return Mosaics(torch.from_numpy(np.stack(pixels)), list(people), list(ignored))

    def _mosaic(self, size: Size, rng: np.random.Generator) -> tuple[Pixels, Tensor, Tensor]:
        canvas, free = np.zeros((size[1], size[0], 3), np.uint8), [(0, 0, *size)]
        if size[0] > size[1]:
            cut = int(size[0] * rng.uniform(0.3, 0.7))
            free = [(0, 0, cut, size[1]), (cut, 0, *size)]
        whole, shown = [np.zeros((0, 4))], [np.zeros((0, 4))]
        while free:
            left, top, right, bottom = room = free.pop()
            if min(right - left, bottom - top) >= _NARROWEST_TILE:
                tile, boxes = self._paste(canvas, room, rng)
                whole.append(boxes)
                shown.append(boxes.clip(tile[:2] * 2, tile[2:] * 2))
                free += [(tile[2], top, right, tile[3]), (left, tile[3], right, bottom)]
        boxes = np.vstack(shown)
        sides, whole_sides = (corners[:, 2:] - corners[:, :2] for corners in (boxes, np.vstack(whole)))
        learnt = (sides[:, 1] >= _TOO_LOW) & (sides.prod(axis=1) > _TOO_CUT * whole_sides.prod(axis=1))
        people, ignored = (torch.tensor(boxes[these]).float() for these in (learnt, ~learnt & (sides > 0).all(axis=1)))
        return _degraded(canvas, rng), people, ignored

    def _paste(self, canvas: Pixels, room: Box, rng: np.random.Generator) -> tuple[Box, np.ndarray]:
        """Put a photo in the room's top left corner. Gives the part that it fills, and its boxes."""
        pixels, boxes = self._photos[bisect(self._cumulative, rng.random())]
        size, room_size = np.array(pixels.shape[1::-1]), np.subtract(room[2:], room[:2])
        if len(boxes):
            weights = _weights(boxes)
            anchor = boxes[rng.choice(len(boxes), p=weights / weights.sum())]
            height = _log_uniform(rng, _SHORTEST, max(1.1 * room_size[1], _SHORTEST))
            zoom, middle = height / max(anchor[3] - anchor[1], 1), (anchor[:2] + anchor[2:]) / 2
        else:
            zoom, middle = _log_uniform(rng, 0.4, 1.5), size * rng.random(2)
        zoom = np.clip(zoom, 2 * _NARROWEST_TILE / size.min(), _MOST_ZOOM)
        zooms = zoom * np.array([_log_uniform(rng, 0.8, 1.15), 1])
        tile = np.minimum(room_size, size * zooms).astype(int)
        span = np.rint(tile / zooms).clip(1, size).astype(int)
        x, y = start = (middle - span * rng.uniform(0.15, 0.85, 2)).clip(0, size - span).astype(int)
        part = cv2.resize(pixels[y : y + span[1], x : x + span[0]], tile.tolist(), interpolation=cv2.INTER_AREA)
        boxes = (boxes - np.tile(start, 2)) * np.tile(tile / span, 2)
        if rng.random() < 0.5:
            part, boxes = cv2.flip(part, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (tile[0], 0, tile[0], 0)
        left, top, right, bottom = place = room[0], room[1], room[0] + int(tile[0]), room[1] + int(tile[1])
        canvas[top:bottom, left:right] = part
        return place, boxes + place[:2] * 2


def _weights(boxes: np.ndarray) -> np.ndarray:
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    return (np.clip(heights / _SHARP, 0.01, 1) * np.clip(heights / widths.clip(min=1) / _STANDING, 0.4, 1)) ** 2


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _degraded(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Faded or grey, tinted, darker or lighter, blurred and compressed, each at random."""
    saturation = 0 if rng.random() < 0.12 else rng.uniform(0.5, 1.3)
    changed = cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) / 3)
    levels = np.linspace(0, 1, 256)[:, None] ** _log_uniform(rng, 0.6, 1.7) * rng.uniform(0.88, 1.12, 3)
    levels = levels * rng.uniform(0.55, 1.2) + rng.uniform(-0.03, 0.15)
    changed = cv2.LUT(changed, (255 * levels).clip(0, 255).astype(np.uint8)[None])
    if rng.random() < 0.3:
        changed = cv2.GaussianBlur(changed, (5, 5), sigmaX=rng.uniform(0.3, 1.5), sigmaY=rng.uniform(0.3, 1.0))
    if rng.random() < 0.3:
        jpeg = cv2.imencode(".jpg", changed, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))))[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return np.asarray(changed, np.uint8)
