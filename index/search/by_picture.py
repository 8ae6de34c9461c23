"""Cuts the person to search by out of a picture."""

from collections.abc import Callable, Sequence
from math import ceil, floor
from typing import NamedTuple

from PIL import Image

from index.ingest.scenes import SCENE_SIDE, person_boxes, taken_whole
from models.config import Detect
from models.detection.boxes import area
from models.detection.detector import Detector
from models.pictures import decode
from models.support.errors import PasserbyError

# Left, top, right and bottom, as shares of the upright picture.
Shares = Sequence[float]


class Sought(NamedTuple):
    picture: Image.Image
    # Everyone who was found, largest first. Empty if nobody was looked for.
    people: Sequence[Shares] = ()


def person_in(content: bytes, detector: Callable[[], Detector], detect: Detect, box: Shares | None = None) -> Sought:
    """The part that was pointed at, or else the file itself, or the largest person in it."""
    if not box and taken_whole(content, detect):
        return Sought(decode(content))
    picture = decode(content, SCENE_SIDE)
    sides = picture.size * 2
    if box:
        # A share that `people` gave must come back to the same pixel.
        left, top, right, bottom = (round(share * side, 3) for share, side in zip(box, sides, strict=True))
        corner = min(floor(left), picture.width - 1), min(floor(top), picture.height - 1)
        return Sought(picture.crop((*corner, max(ceil(right), corner[0] + 1), max(ceil(bottom), corner[1] + 1))))
    if not (boxes := sorted(person_boxes(picture, detector), key=area, reverse=True)):
        raise PasserbyError(
            "Nobody was found in this picture. If it shows just one person, send it with detect=never.",
            code="nobody_found",
        )
    people = [[edge / side for edge, side in zip(found, sides, strict=True)] for found in boxes]
    return Sought(picture.crop(boxes[0]), people)
