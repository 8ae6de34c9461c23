"""Finds what moves between grey frames."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from index.ingest.saved import Array, Saved
from models.detection.boxes import Box, within
from models.detection.detector import Pixels
from models.detection.regions import size_of

# A pixel has changed if it differs by this many grey levels, and by this many times the frame's noise.
_LEVELS, _TIMES_NOISE = 12, 4
_SPECK, _JOIN = np.ones((2, 2), np.uint8), np.ones((9, 5), np.uint8)
_SOLID = np.ones((5, 3), np.uint8)
_BLUR, _FEWEST_PIXELS = (3, 3), 24
# The height of a line of text, and of the bands in which cameras put it, as shares of the frame.
_TEXT_HEIGHT, _TEXT_BAND = 0.05, 0.15
# What is this many times as tall as wide may be a distant person and no digit, unless it is lower than that share.
_TEXT_SHAPE, _SURELY_TEXT = 1.8, 0.035
# A box is still if less than this share of it has changed.
_STILL_SHARE = 0.04
# Optical flow: its window, the halvings of the frame, and the points of a box that are followed, as shares of it.
_WINDOW, _PERSON_LEVELS, _CAMERA_LEVELS = (11, 11), 2, 3
_TORSO = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.12, 0.25, 0.38, 0.5, 0.62)])
_GRID = np.array([(x, y) for x in np.linspace(0.05, 0.95, 10) for y in np.linspace(0.05, 0.95, 8)])
# The camera's motion is told from at least this many points. A larger change of size between frames is a cut.
_FEWEST_CAMERA_POINTS, _MOST_ZOOM, STILL_CAMERA = 8, 0.5, np.eye(2, 3)
# Half of the points must end this near to their median, as a share of the height that they span.
_FEWEST_POINTS, _SCATTER = 4, 0.25
# In a time-lapse, at least this share of what changes is a solid shape that was in neither neighbouring frame.
# So it is, more and more, in an ordinary video with few frames a second: this much for each second between them.
_JUMPED_SHARE, _JUMPED_A_SECOND, _FEWEST_TO_JUDGE = 0.1, 0.7, 150


class Change(NamedTuple):
    mask: np.ndarray
    blobs: list[Box]

    def is_still(self, box: Sequence[float]) -> bool:
        left, top, right, bottom = within(box, size_of(self.mask))
        return bool(self.mask[top:bottom, left:right].mean() < _STILL_SHARE)


class Motion(Saved):
    previous: Array | None = None
    background: Array | None = None

    def change(self, grey: Pixels) -> Change:
        """Since the last call. The blobs are where things are now, and not the places that they have left."""
        smooth = cv2.blur(grey, _BLUR)
        if self.previous is None or self.background is None:
            self.previous = self.background = smooth
            return Change(np.ones_like(grey), [])
        changed, foreign = _differing(smooth, self.previous), _differing(smooth, self.background)
        self.previous, self.background = smooth, np.where(cv2.dilate(changed, _JOIN), self.background, smooth)
        return Change(changed, _blobs(changed & foreign))


def looks_the_same(one: Pixels, other: Pixels) -> bool:
    """Apart from a line of text, such as a clock, at the top or the bottom."""
    if one.shape != other.shape:
        return False
    height = len(one)
    return all(
        bottom - top < min(_TEXT_HEIGHT * height, max(_TEXT_SHAPE * (right - left), _SURELY_TEXT * height))
        and min(bottom, height - top) < _TEXT_BAND * height
        for left, top, right, bottom in _blobs(_differing(cv2.blur(one, _BLUR), cv2.blur(other, _BLUR)))
    )


def jumps(first: Pixels, second: Pixels, third: Pixels, interval: float) -> bool | None:
    """Whether things move by their own width from frame to frame, as in a time-lapse. None if nothing moves."""
    if not first.shape == second.shape == third.shape:
        return None
    arrived, left = _differing(second, first), _differing(second, third)
    if (moved := np.count_nonzero(arrived)) < _FEWEST_TO_JUDGE:
        return None
    only_here = arrived & left & (1 - _differing(first, third))
    jumped = np.count_nonzero(cv2.morphologyEx(only_here, cv2.MORPH_OPEN, _SOLID))
    return bool(jumped > (_JUMPED_SHARE + _JUMPED_A_SECOND * interval) * moved)


def camera_motion(before: Pixels, after: Pixels) -> np.ndarray:
    """The shift, zoom and roll that most of the view agrees on, as a `[2, 3]` matrix."""
    starts = (_GRID * size_of(before)).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, None, winSize=_WINDOW, maxLevel=_CAMERA_LEVELS)
    if (kept := found.ravel() > 0).sum() < _FEWEST_CAMERA_POINTS:
        return STILL_CAMERA
    motion, _ = cv2.estimateAffinePartial2D(starts[kept], ends[kept], method=cv2.LMEDS)
    return motion if motion is not None and abs(zoom_of(motion) - 1) < _MOST_ZOOM else STILL_CAMERA


def explains(motion: np.ndarray, before: Pixels, after: Pixels) -> bool:
    """Whether less differs once the motion is allowed for. People who fill a fixed camera's view fail this."""
    before, after = cv2.blur(before, _BLUR), cv2.blur(after, _BLUR)
    moved = cv2.warpAffine(before, motion, size_of(before), borderMode=cv2.BORDER_REPLICATE)
    with_it, without = (np.count_nonzero(cv2.absdiff(frame, after) > _LEVELS) for frame in (moved, before))
    return bool(with_it < without)


def zoom_of(motion: np.ndarray) -> float:
    return float(np.hypot(*motion[0, :2]))


def carried(box: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Where the box of something that stands still is after the camera's motion."""
    middle, reach = motion @ [*(box[:2] + box[2:]) / 2, 1], (box[2:] - box[:2]) / 2 * zoom_of(motion)
    return np.concatenate([middle - reach, middle + reach])


def box_shifts(before: Pixels, after: Pixels, boxes: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """How far the person in each of `[n, 4]` boxes has moved, `[n, 2]`, or NaN where that cannot be told."""
    points = boxes[:, None, :2] + _TORSO * (boxes[:, None, 2:] - boxes[:, None, :2])
    starts, ends = (both.reshape(-1, 2).astype(np.float32) for both in (points, points + guesses[:, None]))
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, starts, ends, winSize=_WINDOW, maxLevel=_PERSON_LEVELS, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    groups = zip((ends - starts).reshape(points.shape), found.reshape(points.shape[:2]) > 0, strict=True)
    extents = np.ptp(points[..., 1], axis=1)
    return np.array([_agreed(shifts[kept], extent) for (shifts, kept), extent in zip(groups, extents, strict=True)])


def _agreed(shifts: np.ndarray, extent: float) -> np.ndarray:
    """Points that have lost what they were following scatter."""
    if len(shifts) >= _FEWEST_POINTS:
        shift = np.median(shifts, axis=0)
        if 2 * np.count_nonzero(np.hypot(*(shifts - shift).T) <= _SCATTER * extent) >= len(shifts):
            return shift
    return np.full(2, np.nan)


def _blobs(mask: np.ndarray) -> list[Box]:
    outlines, _ = cv2.findContours(
        cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines) if w * h >= _FEWEST_PIXELS]


def _differing(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    difference = cv2.absdiff(one, other)
    # The lower quartile is of the still parts even in a busy frame. For noise, it is about half of the median.
    noise = 2 * np.quantile(difference[::8, ::8], 0.25)
    return cv2.morphologyEx((difference > max(_LEVELS, _TIMES_NOISE * noise)).view(np.uint8), cv2.MORPH_OPEN, _SPECK)
