"""Exact search on a GPU. Its FAISS indexes ignore selectors and cannot remove, so both are done around it."""

from collections.abc import Callable

import faiss
import numpy as np

from index.store.items import Filter
from index.vectors.base import Hits, best, dot
from index.vectors.flat import FlatIndex
from models.runtime.base import Vectors

# The most results that FAISS gives on a GPU.
MOST_RESULTS = 2048
_ROWS_AT_ONCE = 8192


def has_gpu(device: str) -> bool:
    return device != "cpu" and faiss.get_num_gpus() > 0


def on_gpu(device: str) -> Callable[[int], faiss.Index]:
    def make(dimension: int) -> faiss.Index:
        config = faiss.GpuIndexFlatConfig()
        # The record holds half precision, so nothing is lost.
        config.device, config.useFloat16 = int(device.partition(":")[2] or 0), True
        return faiss.GpuIndexFlatIP(faiss.StandardGpuResources(), dimension, config)

    return make


class GpuIndex(FlatIndex):
    def search(self, query: Vectors, k: int, where: Filter) -> Hits:
        with self._lock:
            passing = self._passing(where)
            if not (count := int(np.count_nonzero(passing))):
                return []
            (scores,), (rows,) = self._faiss.search(
                query[None], min(k if count == self.count else MOST_RESULTS, self.count)
            )
            scores, rows = scores[passing[rows]], rows[passing[rows]]
            if len(rows) < min(k, count):
                # Too few of the best passed, so those that do pass are all scored.
                rows = np.flatnonzero(passing)
                blocks = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
                scores = np.concatenate([dot(self._faiss.reconstruct_batch(block), query) for block in blocks])
            return best(self._column("id")[rows], scores, k)
