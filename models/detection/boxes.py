"""Boxes around people."""

from collections.abc import Sequence
from typing import NamedTuple

Box = tuple[int, int, int, int]  # left, top, right, bottom
Size = tuple[int, int]  # width, height
# A box this near to an edge, as a share of the picture's longer side, may be cut by it.
_EDGE = 0.01


class Found(NamedTuple):
    box: Box
    confidence: float
    # The person may go on beyond the part of the picture that was searched.
    cut: bool = False
    # Only the light detector says so.
    unchecked: bool = False


def area(box: Sequence[float]) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def covered(box: Sequence[float], by: Sequence[float]) -> float:
    """The share of `box` that lies inside `by`."""
    return area((*map(max, box[:2], by[:2]), *map(min, box[2:], by[2:]))) / max(area(box), 1)


def overlap(one: Sequence[float], other: Sequence[float]) -> float:
    """Intersection over union."""
    shared = covered(one, other) * area(one)
    return shared / max(area(one) + area(other) - shared, 1)


def moved(box: Box, x: int, y: int) -> Box:
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def hull(one: Box, other: Box) -> Box:
    return min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])


def within(box: Sequence[float], size: Size) -> Box:
    """The part that lies in a picture, in whole pixels and at least one pixel large."""
    left, top = (min(max(round(edge), 0), side - 1) for edge, side in zip(box[:2], size, strict=True))
    return left, top, min(max(round(box[2]), left + 1), size[0]), min(max(round(box[3]), top + 1), size[1])


def rescaled(box: Sequence[float], size: Size, new_size: Size) -> Box:
    """The same box in another size of the picture."""
    return within([edge * new / old for edge, new, old in zip(box, new_size * 2, size * 2, strict=True)], new_size)


def edges_touched(box: Sequence[float], size: Size) -> int:
    return sum(gap < _EDGE * max(size) for gap in (box[0], box[1], size[0] - box[2], size[1] - box[3]))
