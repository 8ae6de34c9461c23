"""Cuts real sequences into sightings whose person is known, as if each had passed several times."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from numpy.typing import NDArray

from benchmarks.tracks import TALL, read_tracks
from benchmarks.witness import Searcher
from index.ingest import renditions
from index.ingest.passages import BEST_CROPS
from index.search.trails import stand_apart
from models.detection.boxes import covered
from models.runtime.base import Vectors, unit
from training.data.sample import Sample

# For each sequence: the seconds that a sighting lasts, and from the start of one to the start of the next.
PIECES = {"PETS09-S2L1-a": (2.0, 6.0), "TUD-Stadtmitte": (0.6, 3.0)}
# The true tracks number someone anew when they come back. These pairs are model-labelled, from the crops.
CAME_BACK = {"PETS09-S2L1-a": {1: 19, 14: 15}}
# A box that others cover more of shows them rather than its own person.
MOST_COVERED = 0.5


@dataclass(frozen=True)
class Sightings:
    name: str
    vectors: Vectors
    people: NDArray[np.int64]
    # For each, the others that stand apart from it in the frame of its middle crop.
    companions: list[NDArray[np.int64]]


def sightings(searcher: Searcher, folder: Path, name: str) -> Sightings:
    """Like a stored item, each has the mean vector of three crops: here its first, middle and last true box."""
    with av.open(folder / f"{name}.mp4") as video, TemporaryDirectory() as scratch:
        rate = float(video.streams.video[0].average_rate or 1)
        truth = read_tracks(folder / f"{name}.txt")
        pieces = _pieces(truth, *(round(rate * seconds) for seconds in PIECES[name]))
        boxes = pieces.reshape(-1, pieces.shape[-1]).astype(int)
        samples = [Sample(Path(scratch, f"{at}.jpg"), "", ()) for at in range(len(boxes))]
        for number, frame in enumerate(video.decode(video=0)):
            for at in np.flatnonzero(boxes[:, 0] == number):
                box = boxes[at, 2:6].clip(0, (frame.width, frame.height) * 2)
                samples[at].path.write_bytes(renditions.crop(frame.to_image(), tuple(box.tolist())))
        vectors = searcher.features(name, samples).vectors
    people = [CAME_BACK.get(name, {}).get(person, person) for person in pieces[:, 0, 1].astype(int)]
    means = unit(vectors.reshape(len(pieces), BEST_CROPS, -1).sum(axis=1))
    return Sightings(name, means, np.array(people), [_companions(piece, pieces, truth) for piece in pieces])


def _companions(piece: np.ndarray, pieces: np.ndarray, truth: np.ndarray) -> NDArray[np.int64]:
    middle = piece[BEST_CROPS // 2]
    apart = [row[1] for row in truth[truth[:, 0] == middle[0]] if stand_apart(middle[2:6], row[2:6])]
    at_that_time = (pieces[:, 0, 0] <= middle[0]) & (middle[0] <= pieces[:, -1, 0])
    return np.flatnonzero(at_that_time & np.isin(pieces[:, 0, 1], apart))


def _pieces(truth: np.ndarray, frames: int, period: int) -> np.ndarray:
    """`[sightings, crops, columns of the truth]`."""

    def is_clear(row: np.ndarray) -> bool:
        others = truth[(truth[:, 0] == row[0]) & (truth[:, 1] != row[1])]
        return all(covered(row[2:6].tolist(), other[2:6]) <= MOST_COVERED for other in others)

    rows = truth[(truth[:, 0] % period < frames) & (truth[:, 5] - truth[:, 3] >= TALL) & (truth[:, 6] != 0)]
    rows = rows[[is_clear(row) for row in rows]]
    _, piece = np.unique(np.column_stack([rows[:, 0] // period, rows[:, 1]]), axis=0, return_inverse=True)
    groups = [rows[piece == number] for number in range(piece.max() + 1)]
    return np.stack(
        [group[np.linspace(0, len(group) - 1, BEST_CROPS).astype(int)] for group in groups if len(group) >= BEST_CROPS]
    )
