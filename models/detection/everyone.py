"""Looks for anything that may be a person, however small or doubtful. In masking, a miss is the worse mistake."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from models.detection.boxes import Box, Found, Size, covered
from models.detection.detector import FAINT, LIKELY, POSSIBLE, SURE, Detector, Pixels
from models.detection.regions import FRAME_PIXELS, Region, search, size_of, whole

# For small people, a picture is enlarged towards this many pixels, at most so much. It is never reduced.
_FINE_PIXELS, _MOST_ZOOM = 1920 * 1080, 2.0
# It is then searched in tiles with at most this side. Whoever is larger than their overlap is found in the whole.
_TILE_SIDE, _OVERLAP = 700, 64
# The longer sides of tiny and of small guesses, in a tile's pixels.
_TINY, _SMALL = 64, 256
# A guess is a part of someone if this share of it lies in their box: when a tile's edge cuts it, or it is as tall.
_CUT_PART, _PART = 0.6, 0.9
# The longer side at which a picture of one person is searched.
_CROP_SIDE = 160


def everyone_in_scene(detector: Detector, scene: Pixels) -> list[Found]:
    size = size_of(scene)
    tiles = list(_tiles(size))
    (large,) = search(detector, [scene], [whole(0, size, FRAME_PIXELS)], POSSIBLE, smallest=0)
    (small,) = search(detector, [scene], tiles, FAINT, smallest=0)
    sure = [person.box for person in large if person.confidence >= SURE]
    small = [guess for guess in small if guess.confidence >= _needed(guess, tiles[0].scale)]
    return [*large, *(p for p in small if not any(_is_part(p, box) for box in sure))]


def everyone_in_crops(detector: Detector, crops: Sequence[Pixels]) -> list[list[Found]]:
    """Many crops share one input."""
    sizes = enumerate(map(size_of, crops))
    regions = [Region(number, (0, 0, *size), _CROP_SIDE / max(size)) for number, size in sizes]
    return search(detector, crops, regions, POSSIBLE, smallest=0)


def _is_part(guess: Found, person: Box) -> bool:
    """A tile may hold only a part of someone whom the whole scene shows. That part must not pass for a bystander."""
    if guess.cut:
        return covered(guess.box, person) > _CUT_PART
    return min(covered(guess.box, person), (guess.box[3] - guess.box[1]) / (person[3] - person[1])) > _PART


def _needed(guess: Found, zoom: float) -> float:
    """The smaller a guess is, the less sure the detector can be, and the less is lost by masking it in vain."""
    left, top, right, bottom = guess.box
    side = zoom * max(right - left, bottom - top)
    return FAINT if side < _TINY else POSSIBLE if side < _SMALL and not guess.cut else LIKELY


def _tiles(size: Size) -> Iterator[Region]:
    zoom = min(max(math.sqrt(_FINE_PIXELS / (size[0] * size[1])), 1), _MOST_ZOOM)
    for (left, right), (top, bottom) in product(*(_spans(side, zoom) for side in size)):
        yield Region(0, (left, top, right, bottom), zoom)


def _spans(side: int, zoom: float) -> list[tuple[int, int]]:
    count, reach = math.ceil(side * zoom / _TILE_SIDE), round(_OVERLAP / zoom / 2)
    return [(max(side * n // count - reach, 0), min(side * (n + 1) // count + reach, side)) for n in range(count)]
