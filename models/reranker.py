"""Scores a description against the stored regions of a few pictures, and says which word matched where."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.config import REGION_GRID, Blend, Reranking
from models.runtime.base import Runtime, Vectors
from models.text import Reading, pad

CANDIDATES = 50
# `[pictures, regions, d]`. Only a region's direction counts, so no scale is kept.
Regions = NDArray[np.int8]


class WordMatch(NamedTuple):
    word: str
    weights: Vectors  # [rows, columns], summing to 1


class Evidence(NamedTuple):
    """About each candidate."""

    imram: Vectors
    # How well it matches descriptions of anyone. Such a picture crowds out the right one.
    hubness: Vectors
    # The candidate most like it, which is often another picture of the same person.
    neighbour: NDArray[np.int64]


def blended(cosines: Vectors, evidence: Evidence, blend: Blend) -> Vectors:
    own = cosines + blend.imram * evidence.imram - blend.hubness * evidence.hubness
    return (own + blend.neighbour * np.take_along_axis(own, evidence.neighbour, axis=-1)) / (1 + blend.neighbour)


def regions_from(records: list[bytes]) -> Regions:
    return np.frombuffer(b"".join(records), np.int8).reshape(len(records), REGION_GRID[0] * REGION_GRID[1], -1)


class Reranker:
    def __init__(self, settings: Reranking, runtime: Runtime) -> None:
        self.settings, self._runtime = settings, runtime

    def regions(self, stem: Vectors) -> Regions:
        (regions,) = self._runtime.run("regions", stem)
        return np.rint(127 * regions / np.abs(regions).max(axis=-1, keepdims=True)).astype(np.int8)

    def weigh(self, reading: Reading, regions: Regions, vectors: Vectors) -> Evidence:
        """The evidence is weighted by the share of the text's words that training saw."""
        batches = (regions[start : start + CANDIDATES] for start in range(0, len(regions), CANDIDATES))
        imram = np.concatenate([self._run(reading, batch)[0] for batch in batches])
        hubness, alike = self._runtime.run("compare", vectors)
        np.fill_diagonal(alike, -2)
        known = 1 - reading.unfamiliar
        return Evidence(known * imram, known * (hubness - hubness.mean()), alike.argmax(axis=1))

    def explain(self, reading: Reading, regions: Regions) -> list[WordMatch]:
        """For the one picture in `regions`. A word of several tokens gets their mean."""
        attention = self._run(reading, regions)[1][0]
        return [
            WordMatch(word, attention[tokens].mean(axis=0).reshape(REGION_GRID)) for word, tokens in reading.words()
        ]

    def _run(self, reading: Reading, regions: Regions) -> tuple[Vectors, ...]:
        ids, mask = pad([reading.ids], len(reading.ids))
        return tuple(self._runtime.run("rerank", regions.astype(np.float32), self._runtime.words(ids), mask))
