"""Searches parts of pictures for people: small parts are packed into one input, and crowded ones are split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from models.detection.boxes import Box, Found, Size, area, covered, hull, within
from models.detection.detector import LIKELY, POSSIBLE, SURE, Detector, Pixels

# A whole picture is scaled to this many pixels. The first is what DETR was trained near, and the second is for video.
STILL_PIXELS, FRAME_PIXELS, _FEWEST_PIXELS = 1066 * 800, 768 * 576, 640 * 360
# Below this height in pixels, nothing can be told of what a person wears.
SMALLEST = 24
STRIDE, _LONGEST_SIDE = 32, 4096
# DETR misplaces its boxes in an input with a side shorter than this.
_SHORTEST_SIDE = 256
_MOSAIC_WIDTH, _MOSAIC_TILES, _GAP = 640, 16, 4
_TILE_PIXELS = _FEWEST_PIXELS // 2
# DETR grows unsure of everyone once its confidences add up to more than this, and finds nobody at about 25.
_CROWDED = 20
# It is asked again only if the confidences of its unsure guesses add up to this much, and only in the quarters where
# they add up to that. Guesses count from this many times the smallest height.
_DOUBT, _DOUBT_IN_A_QUARTER, _TALL_ENOUGH = 5, 1.5, 1.5
_MOST_SPLITS, _SPLIT_ZOOM = 3, 1.3
# Two boxes that each cover this much of the other are one person.
_SAME = 0.72
# How much of a box must lie in one tile, and how near to its edge, in the mosaic's pixels, the box counts as cut.
_IN_TILE, _AT_EDGE = 0.75, 2


class Region(NamedTuple):
    """`box` of picture number `picture`, to be shown to the detector at `scale` times its size."""

    picture: int
    box: Box
    scale: float
    splits: int = 0

    @property
    def size(self) -> Size:
        left, top, right, bottom = self.box
        return max(round((right - left) * self.scale), 1), max(round((bottom - top) * self.scale), 1)


class _Mosaic(NamedTuple):
    size: Size
    tiles: list[tuple[Region, Box]]


def whole(number: int, size: Size, most_pixels: int) -> Region:
    pixels = size[0] * size[1]
    return Region(number, (0, 0, *size), (min(max(pixels, _FEWEST_PIXELS), most_pixels) / pixels) ** 0.5)


def find_people(detector: Detector, picture: Pixels) -> list[Found]:
    """Everyone in a still, from left to right."""
    (found,) = search(detector, [picture], [whole(0, size_of(picture), STILL_PIXELS)])
    return sorted(person for person in found if person.confidence >= SURE)


def search(
    detector: Detector,
    pictures: Sequence[Pixels],
    regions: Sequence[Region],
    least: float = LIKELY,
    smallest: int = SMALLEST,
) -> list[list[Found]]:
    """The people in each picture's regions, in that picture's pixels, down to a confidence and a height."""
    found, mosaics = defaultdict[int, list[Found]](list), list(_packed(regions))
    while mosaics:
        again: list[_Mosaic] = []
        inputs = [_painted(mosaic, pictures) for mosaic in mosaics]
        for mosaic, guesses in zip(mosaics, detector.detect(inputs), strict=True):
            crowded = sum(guess.confidence for guess in guesses if guess.confidence >= POSSIBLE) > _CROWDED
            wanted = [guess for guess in guesses if guess.confidence >= (min(POSSIBLE, least) if crowded else least)]
            placed = [(region, list(_in_picture(wanted, region, tile, pictures))) for region, tile in mosaic.tiles]
            finer = _split([(region, _doubtful(people, smallest)) for region, people in placed]) if crowded else []
            again += finer
            for region, people in placed:
                repeated = [part.box for each in finer for part, _ in each.tiles if part.picture == region.picture]
                found[region.picture] += [
                    person
                    for person in people
                    if person.confidence >= (SURE if any(covered(person.box, box) == 1 for box in repeated) else least)
                ]
        mosaics = again
    return [_distinct(found[number], smallest) for number in range(len(pictures))]


def size_of(picture: Pixels) -> Size:
    return picture.shape[1], picture.shape[0]


def resized(picture: Pixels, size: Size) -> Pixels:
    """Halved as often as fits first, which averages the pixels at a tenth of the cost of OpenCV's area method."""
    while (height := len(picture) // 2) >= size[1] and (width := picture.shape[1] // 2) >= size[0]:
        picture = np.asarray(cv2.resize(picture[: 2 * height, : 2 * width], (width, height)))
    return np.asarray(cv2.resize(picture, size))


def _packed(regions: Sequence[Region]) -> Iterator[_Mosaic]:
    small = []
    for region in regions:
        width, height = region.size
        if width * height > _TILE_PIXELS or width > _MOSAIC_WIDTH:
            # Bounded, so that a strip one pixel high costs no more than a panorama.
            width, height = (min(max(round(side / STRIDE), 2) * STRIDE, _LONGEST_SIDE) for side in region.size)
            yield _Mosaic((width, height), [(region, (0, 0, width, height))])
        else:
            small.append(region)
    small.sort(key=lambda region: -region.size[1])
    count = -(-len(small) // _MOSAIC_TILES)
    for number in range(count):
        group = small[number * len(small) // count : (number + 1) * len(small) // count]
        widest = max(region.size[0] for region in group)
        layouts = (
            _in_rows(group, width) for width in range(_MOSAIC_WIDTH, max(widest, _MOSAIC_WIDTH // 2) - 1, -STRIDE)
        )
        yield min(layouts, key=lambda mosaic: mosaic.size[0] * mosaic.size[1])


def _in_rows(regions: Sequence[Region], width: int) -> _Mosaic:
    """The regions come tallest first, and each goes into the first row that has room."""
    rows: list[list[int]] = []  # the left of the free part, and the top
    tiles, bottom = [], -_GAP
    for region in regions:
        across, down = region.size
        if not (row := next((row for row in rows if row[0] + across <= width), None)):
            rows.append(row := [0, bottom + _GAP])
            bottom += _GAP + down
        tiles.append((region, (row[0], row[1], row[0] + across, row[1] + down)))
        row[0] += across + _GAP
    return _Mosaic((width, max(-(-bottom // STRIDE) * STRIDE, _SHORTEST_SIDE)), tiles)


def _painted(mosaic: _Mosaic, pictures: Sequence[Pixels]) -> Pixels:
    # Black, since DETR takes grey for the padding of its training batches and stretches its boxes to make up for it.
    canvas = np.zeros((max(mosaic.size[1], _SHORTEST_SIDE), max(mosaic.size[0], _SHORTEST_SIDE), 3), np.uint8)
    for region, (left, top, right, bottom) in mosaic.tiles:
        part = pictures[region.picture][region.box[1] : region.box[3], region.box[0] : region.box[2]]
        method = cv2.INTER_AREA if region.scale < 1 else cv2.INTER_LINEAR
        canvas[top:bottom, left:right] = cv2.resize(part, (right - left, bottom - top), interpolation=method)
    return canvas


def _in_picture(guesses: Sequence[Found], region: Region, tile: Box, pictures: Sequence[Pixels]) -> Iterator[Found]:
    size, place, source = size_of(pictures[region.picture]), np.array(tile), np.array(region.box)
    stretch = np.tile((source[2:] - source[:2]) / (place[2:] - place[:2]), 2)
    inner_edges = source != (0, 0, *size)
    for guess in guesses:
        if covered(guess.box, tile) >= _IN_TILE:
            box = np.clip(guess.box, np.tile(place[:2], 2), np.tile(place[2:], 2))
            cut = bool((inner_edges & (np.abs(box - place) <= _AT_EDGE)).any())
            placed = (box - np.tile(place[:2], 2)) * stretch + np.tile(source[:2], 2)
            yield guess._replace(box=within(placed.tolist(), size), cut=cut)


def _doubtful(people: Sequence[Found], smallest: int) -> list[Found]:
    return [p for p in people if POSSIBLE <= p.confidence < SURE and p.box[3] - p.box[1] >= _TALL_ENOUGH * smallest]


def _split(doubts: Sequence[tuple[Region, list[Found]]]) -> list[_Mosaic]:
    """A crowded mosaic as two with half of its tiles each, or a crowded region as up to four that overlap."""
    if sum(guess.confidence for _, guesses in doubts for guess in guesses) < _DOUBT:
        return []
    if len(doubts) > 1:
        return [mosaic for half in (0, 1) for mosaic in _packed([region for region, _ in doubts[half::2]])]
    ((region, guesses),) = doubts
    if region.splits == _MOST_SPLITS:
        return []
    # They overlap by more than a person's height, so that everyone is whole in one of them.
    reach = round(0.7 * median(guess.box[3] - guess.box[1] for guess in guesses))
    columns, rows = _halves(region.box[0], region.box[2], reach // 2), _halves(region.box[1], region.box[3], reach)
    quarters = [(left, top, right, bottom) for left, right in columns for top, bottom in rows]
    zoom = min(_SPLIT_ZOOM, (area(region.box) / area(quarters[0])) ** 0.5)
    finer: list[_Mosaic] = []
    for quarter in quarters:
        inside = [guess for guess in guesses if covered(guess.box, quarter) > _IN_TILE]
        guesses = [guess for guess in guesses if covered(guess.box, quarter) < 1]
        if sum(guess.confidence for guess in inside) >= _DOUBT_IN_A_QUARTER:
            around = np.add(reduce(hull, (guess.box for guess in inside)), (-reach, -reach, reach, reach))
            left, top, right, bottom = np.clip(around, quarter[:2] * 2, quarter[2:] * 2).tolist()
            finer += _packed(
                [Region(region.picture, (left, top, right, bottom), region.scale * zoom, region.splits + 1)]
            )
    return finer


def _halves(start: int, end: int, overlap: int) -> list[tuple[int, int]]:
    middle = (start + end) // 2
    return [(start, middle + overlap), (middle - overlap, end)] if 4 * overlap < end - start else [(start, end)]


def _distinct(found: Sequence[Found], smallest: int) -> list[Found]:
    """Whole boxes win over cut ones, and then sure ones over unsure ones."""
    kept: list[Found] = []
    for person in sorted(found, key=lambda person: (person.cut, -person.confidence)):
        left, top, right, bottom = person.box
        twin = any(
            covered(person.box, other.box) > _SAME and (person.cut or covered(other.box, person.box) > _SAME)
            for other in kept
        )
        if bottom - top >= smallest and right - left >= smallest // 4 and not twin:
            kept.append(person)
    return kept
