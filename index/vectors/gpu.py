"""Exact search on a GPU. Its FAISS indexes ignore selectors and cannot remove, so both are done around it."""

import logging
import subprocess
import sys
from collections.abc import Callable
from functools import cache

import faiss
import numpy as np

from index.store.filters import Filter
from index.vectors.base import Hits, best
from index.vectors.flat import FlatIndex
from index.vectors.holders import Mask
from models.runtime.base import Vectors, dot

# The most results that FAISS gives on a GPU.
MOST_RESULTS = 2048
_ROWS_AT_ONCE = 8192
log = logging.getLogger(__name__)


@cache
def has_gpu(device: str) -> bool:
    """Whether FAISS can search on this device. On a GPU that is too old it aborts, so a child process tries first."""
    if device == "cpu" or not faiss.get_num_gpus():
        return False
    trial = subprocess.run([sys.executable, "-P", "-m", __name__, device], capture_output=True, text=True, check=False)
    if trial.returncode:
        log.warning("The index stays on the CPU, since FAISS cannot run on the GPU: %s", trial.stderr.strip()[-300:])
    return not trial.returncode


def on_gpu(device: str) -> Callable[[int], faiss.Index]:
    def make(dimension: int) -> faiss.Index:
        config = faiss.GpuIndexFlatConfig()
        # The record holds half precision, so nothing is lost.
        config.device, config.useFloat16 = int(device.partition(":")[2] or 0), True
        return faiss.GpuIndexFlatIP(faiss.StandardGpuResources(), dimension, config)

    return make


class GpuIndex(FlatIndex):
    def search(self, query: Vectors, k: int, where: Filter, holders: Mask | None = None) -> Hits:
        with self._lock:
            passing = self._passing(where, holders)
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


def _try_a_search(device: str) -> None:
    vectors = np.eye(8, dtype=np.float32)
    index = on_gpu(device)(len(vectors))
    index.add(vectors)
    index.search(vectors, 1)


if __name__ == "__main__":
    _try_a_search(sys.argv[1])
