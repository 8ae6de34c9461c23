"""Reads photos whose people are labelled in YOLO's format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.detection.detector import Pixels
from models.pictures import PictureError, decode
from training.data.sample import DataError

# Photos are held in memory, reduced as far as keeps their shorter side at this.
_SIDE = 400
_PERSON = 0


class Photo(NamedTuple):
    pixels: Pixels
    boxes: np.ndarray  # [people, 4] corners, in pixels


def read_photos(folders: Sequence[Path]) -> Iterator[Photo]:
    """Each picture under a folder's `images` has a .txt at the same place under `labels`, empty if it shows nobody."""
    for folder in folders:
        images = folder / "images"
        if not (paths := sorted(path for path in images.rglob("[!.]*") if path.is_file())):
            raise DataError(f"There are no pictures in {images}.")
        for path in paths:
            try:
                picture = decode(path.read_bytes(), _SIDE)
            except PictureError as error:
                raise DataError(f"{path}: {error}") from error
            middles, sizes = np.hsplit(_people(folder / "labels" / path.relative_to(images).with_suffix(".txt")), 2)
            yield Photo(np.asarray(picture), np.hstack([middles - sizes / 2, middles + sizes / 2]) * (picture.size * 2))


def _people(labels: Path) -> np.ndarray:
    """The middle and the size of each, as shares of the picture."""
    try:
        rows = [row for row in map(str.split, labels.read_text("utf-8-sig").splitlines()) if row]
        table = np.array(rows, float).reshape(len(rows), 5)
        if not (np.abs(table[:, 1:]) <= 1).all():
            raise ValueError("a number is not a share of the picture.")
    except (OSError, ValueError) as error:
        raise DataError(f"{labels} must have a line of class, x, y, width and height for each box: {error}") from error
    return table[table[:, 0] == _PERSON, 1:]
