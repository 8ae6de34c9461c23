"""Retrieval figures. A hit is any item of the query's person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.runtime.base import Vectors

_SCORES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Ranking:
    """One value for each query."""

    first_hit: NDArray[np.int64]  # from 1
    average_precision: NDArray[np.float64]
    inverse_negative_penalty: NDArray[np.float64]  # hits over the rank of the last (Ye et al., 2021)

    def figures(self) -> dict[str, float]:
        """Percentages."""
        shares = {f"rank{k}": self.first_hit <= k for k in (1, 5, 10)}
        means = shares | {"map": self.average_precision, "minp": self.inverse_negative_penalty}
        return {name: round(100 * float(np.mean(values)), 2) for name, values in means.items()}


def rank(queries: Vectors, query_people: Sequence[str], gallery: Vectors, gallery_people: Sequence[str]) -> Ranking:
    """Rank the gallery by cosine for each query whose person is in it."""
    _, codes = np.unique([*query_people, *gallery_people], return_inverse=True)
    asked, shown = codes[: len(queries)], codes[len(queries) :]
    answerable = np.flatnonzero(np.isin(asked, shown))
    results = []
    for rows in np.array_split(answerable, len(answerable) * len(gallery) // _SCORES_AT_ONCE + 1):
        for scores, person in zip(queries[rows] @ gallery.T, asked[rows], strict=True):
            hits, others = np.sort(scores[shown == person])[::-1], np.sort(scores[shown != person])
            found = np.arange(1, len(hits) + 1)
            # A tie counts against the model, so that equal vectors never look like a hit.
            ranks = found + len(others) - np.searchsorted(others, hits, side="left")
            results.append((ranks[0], np.mean(found / ranks), len(hits) / ranks[-1]))
    first, precision, penalty = np.array(results).T
    return Ranking(first.astype(np.int64), precision, penalty)
