"""Decides which pixels of a picture show someone other than its subject.

A bystander's whole box is masked. Where it overlaps the subject's, the two are told apart by the usual outline of a
person in a box, and by who stands in front.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from index.ingest.scenes import PAINT, with_margin
from models.detection.boxes import Box, Found, Size, covered
from models.detection.detector import LIKELY, SURE, Pixels

Mask = NDArray[np.uint8]  # [height, width], 1 where masked
LINE_COLOUR, _THINNEST_LINE, _LINE_SHARE = (255, 214, 0), 2, 1 / 300
# Half the width of a person at shares of their height from the top, in heights: of nearly everyone, and of the part
# that is surely theirs.
_LEVELS = (0, 0.13, 0.19, 0.5, 1)
_BODY, _CORE = (0.075, 0.085, 0.15, 0.15, 0.17), (0.04, 0.05, 0.09, 0.09, 0.06)
_HEAD_HEIGHT = 0.17
# Two boxes that each cover this much of the other are one person. A doubtful one this far inside is a limb.
_SAME, _INSIDE = 0.75, 0.85
# Someone is in front if their feet are lower in the picture by this share of the subject's height.
_NEARER = 0.02


def bystanders(subject: Box, found: Iterable[Found]) -> list[Found]:
    """Leaves out the guesses that are the subject once more, or a part of them."""

    def is_subject(guess: Found) -> bool:
        if min(covered(guess.box, subject), covered(subject, guess.box)) > _SAME:
            return True
        return covered(guess.box, subject) > _INSIDE and (guess.cut or guess.confidence < LIKELY)

    return [guess for guess in found if not is_subject(guess)]


def mask_of(others: Sequence[Found], subject: Box, size: Size) -> Mask:
    mask = np.zeros(size[::-1], np.uint8)
    for other in others:
        fill(mask, with_margin(other.box), 1)
    spared = _shape(subject, _BODY, size)
    for other in (other for other in others if other.confidence >= SURE and covered(other.box, subject)):
        theirs, (_, top, _, bottom) = _shape(other.box, _BODY, size), other.box
        if bottom < subject[3] + _NEARER * (subject[3] - subject[1]):
            # They stand behind, so only their head is taken from the subject's outline.
            theirs[top + round(_HEAD_HEIGHT * (bottom - top)) :] = 0
            theirs &= 1 - _shape(subject, _CORE, size)
        spared &= 1 - theirs
    return mask & (1 - spared)


def masked(pixels: Pixels, mask: Mask) -> Pixels:
    """One flat colour, since a blur or a mosaic can be partly undone."""
    return np.where(mask[..., None], np.array(PAINT, np.uint8), pixels)


def boxed(pixels: Pixels, subject: Box) -> Pixels:
    """The line runs just outside the subject, so that it hides nothing of them."""
    width = max(_THINNEST_LINE, round(max(pixels.shape) * _LINE_SHARE))
    # On even pixels, since a video keeps one colour for each two.
    left, top, right, bottom = (edge + step * (edge % 2) for edge, step in zip(subject, (-1, -1, 1, 1), strict=True))
    line = np.zeros(pixels.shape[:2], np.uint8)
    fill(line, (left - width, top - width, right + width, bottom + width), 1)
    fill(line, (left, top, right, bottom), 0)
    return np.where(line[..., None], np.array(LINE_COLOUR, np.uint8), pixels)


def fill(mask: Mask, box: Box, value: int) -> None:
    left, top, right, bottom = (max(edge, 0) for edge in box)
    mask[top:bottom, left:right] = value


def _shape(box: Box, half_widths: Sequence[float], size: Size) -> Mask:
    left, top, right, bottom = box
    rows = top + np.multiply(_LEVELS, bottom - top)
    reach = np.minimum(np.multiply(half_widths, bottom - top), (right - left) / 2)
    sides = [np.stack([(left + right) / 2 + side * reach, rows], axis=1)[::side] for side in (1, -1)]
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [np.rint(np.vstack(sides)).astype(np.int32)], (1,))
