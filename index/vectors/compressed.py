"""Search in a large gallery: codes find the candidates, and their recorded vectors give the scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import faiss
import numpy as np

from index.store.filters import Filter
from index.vectors.base import Entries, Hits, best, threads_for
from index.vectors.codebook import Codebook
from index.vectors.holders import Mask
from index.vectors.rows import Rows, selector
from models.runtime.base import Vectors, dot

# A search reads an eighth of the gallery's codes, and never fewer than this. A filter that leaves fewer loses nothing.
SCANNED = 1 << 17
_SPARE = 60


class CompressedIndex(Rows):
    """`recorded` gives those of some ids that still exist, and their vectors."""

    def __init__(self, codebook: Codebook, recorded: Callable[[Sequence[int]], tuple[list[int], Vectors]]) -> None:
        super().__init__()
        self._codebook, self._recorded, self._faiss = codebook, recorded, codebook.empty_index()

    def add_codes(self, entries: Entries) -> None:
        with self._lock:
            self._put(entries)

    def _as_held(self, entries: Entries) -> Entries:
        return replace(entries, values=self._codebook.encode(entries.values))

    def _put(self, entries: Entries) -> None:
        with threads_for(len(entries.ids)):
            self._faiss.add_sa_codes(entries.values, self._append(entries))

    def search(self, query: Vectors, k: int, where: Filter, holders: Mask | None = None) -> Hits:
        projected, wanted = self._codebook.project(query), 2 * k + _SPARE
        while True:
            candidates = self._candidates(projected, wanted, where, holders)
            ids, vectors = self._recorded(candidates)
            if len(ids) == len(candidates):
                return best(ids, dot(vectors, query), k) if ids else []
            # Erased a moment ago. Others must take their places.
            self.remove(list(set(candidates) - set(ids)))

    def _candidates(self, projected: Vectors, wanted: int, where: Filter, holders: Mask | None) -> list[int]:
        with self._lock, threads_for(1):
            passing = self._passing(where, holders) if where or self.removed else self._column("alive")
            if (count := np.count_nonzero(passing)) <= wanted:
                return self._column("id")[passing].tolist()
            lists = self._faiss.nlist
            chosen = {"sel": selector(passing)} if count < self.count else {}
            # A filter can leave the nearest lists empty, and then all are read.
            for probed in (min(lists, math.ceil(lists * max(SCANNED, len(self) / 8) / count)), lists):
                parameters = faiss.SearchParametersIVF(nprobe=probed, **chosen)
                _, (rows,) = self._faiss.search(projected[None], wanted, params=parameters)
                if rows[-1] >= 0:
                    break
            return self._column("id")[rows[rows >= 0]].tolist()
