"""Places the boxes of the caller's own detector in a scene."""

from collections.abc import Sequence
from math import ceil, floor

from models.detection.boxes import Box, Size
from models.support.errors import PasserbyError

# Each is left, top, right and bottom in the picture as a viewer shows it: in pixels, or in shares of its sides.
Boxes = Sequence[Sequence[float]]
# Detectors let a box reach a little past the edge, and a box in pixels that ends before this could show nobody.
_LARGEST_SHARE = 1.5


def in_pixels(boxes: Boxes, size: Size, rotate: int = 0) -> list[Box]:
    """Cut to the picture, and turned with it by `rotate` degrees clockwise."""
    sides, placed = size * 2, []
    are_shares = all(edge <= _LARGEST_SHARE for box in boxes for edge in box)
    for box in boxes:
        scaled = (min(edge, 1) * side if are_shares else min(edge, side) for edge, side in zip(box, sides, strict=True))
        left, top, right, bottom = (round(max(edge, 0)) for edge in scaled)
        if left >= right or top >= bottom:
            raise PasserbyError(f"The box {list(box)} has no pixel in the picture, which is {size[0]} by {size[1]}.")
        width, height = size
        for _ in range(rotate // 90):
            left, top, right, bottom, width, height = height - bottom, left, height - top, right, height, width
        placed.append((left, top, right, bottom))
    return placed


def turned_size(size: Size, rotate: int) -> Size:
    return (size[1], size[0]) if rotate % 180 else size


def reduced(box: Box, size: Size, smaller: Size) -> Box:
    """The box that covers it in a smaller copy of the picture."""
    left, top, right, bottom = (
        edge * part / whole for edge, part, whole in zip(box, smaller * 2, size * 2, strict=True)
    )
    return floor(left), floor(top), ceil(right), ceil(bottom)
