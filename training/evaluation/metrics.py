"""Retrieval figures. A hit is any item of the query's person."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.runtime.base import Vectors

_SCORES_AT_ONCE = 1 << 22
SCOPE = 50
COUNTS = ("queries", "pictures", "people")


@dataclass(frozen=True)
class Ranking:
    """The first three have one value for each query."""

    first_hit: NDArray[np.int64]  # from 1
    average_precision: NDArray[np.float64]
    inverse_negative_penalty: NDArray[np.float64]  # hits over the rank of the last (Ye et al., 2021)
    precision_at: NDArray[np.float64]  # the mean share of hits among the best 1, 2, ... SCOPE
    pictures: int = 0  # that were ranked
    people: int = 0  # that they show

    def figures(self) -> dict[str, float]:
        """Percentages, then the COUNTS. With few people, any model gets close to 100."""
        shares = {f"rank{k}": self.first_hit <= k for k in (1, 5, 10)}
        means = shares | {"map": self.average_precision, "minp": self.inverse_negative_penalty}
        percentages = {name: round(100 * float(np.mean(values)), 2) for name, values in means.items()}
        return percentages | dict(zip(COUNTS, (len(self.first_hit), self.pictures, self.people), strict=True))


def score_rows(queries: Vectors, gallery: Vectors) -> Iterator[Vectors]:
    """Each query's cosines, without holding them all."""
    for block in np.array_split(queries, len(queries) * len(gallery) // _SCORES_AT_ONCE + 1):
        yield from block @ gallery.T


def rank(rows: Iterable[np.ndarray], query_people: Sequence[str], gallery_people: Sequence[str]) -> Ranking:
    """Rank the gallery by its row of scores, for each query whose person is in it."""
    _, codes = np.unique([*query_people, *gallery_people], return_inverse=True)
    asked, shown = codes[: len(query_people)], codes[len(query_people) :]
    results, precision_at = [], np.zeros(min(SCOPE, len(shown)))
    for scores, person in zip(rows, asked, strict=True):
        if len(hits := np.sort(scores[shown == person])[::-1]):
            others, found = np.sort(scores[shown != person]), np.arange(1, len(hits) + 1)
            # A tie counts against the model, so that equal vectors never look like a hit.
            ranks = found + len(others) - np.searchsorted(others, hits, side="left")
            results.append((ranks[0], np.mean(found / ranks), len(hits) / ranks[-1]))
            precision_at[ranks[ranks <= len(precision_at)] - 1] += 1
    first, precision, penalty = np.array(results).T
    scopes = np.arange(1, len(precision_at) + 1)
    precision_at = precision_at.cumsum() / scopes / len(results)
    return Ranking(first.astype(np.int64), precision, penalty, precision_at, len(shown), len(np.unique(shown)))
