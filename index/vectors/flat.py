"""Exact search with FAISS, for a small gallery."""

from collections.abc import Callable

import faiss

from index.store.filters import Filter
from index.vectors.base import Entries, Hits, best
from index.vectors.holders import Mask
from index.vectors.rows import Rows, selector
from models.runtime.base import Vectors


class FlatIndex(Rows):
    def __init__(self, make: Callable[[int], faiss.Index] = faiss.IndexFlatIP) -> None:
        """`make` gives an empty flat index of a dimension."""
        super().__init__()
        self._make = make

    def _put(self, entries: Entries) -> None:
        if not self.count:
            self._faiss = self._make(entries.values.shape[1])
        self._faiss.add(entries.values)
        self._append(entries)

    def search(self, query: Vectors, k: int, where: Filter, holders: Mask | None = None) -> Hits:
        with self._lock:
            if not self.count:
                return []
            parameters = (
                faiss.SearchParameters(sel=selector(self._passing(where, holders))) if where or self.removed else None
            )
            (scores,), (rows,) = self._faiss.search(query[None], k, params=parameters)
            return best(self._column("id")[rows[rows >= 0]], scores[rows >= 0], k)
