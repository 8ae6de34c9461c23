"""What the gallery needs of a vector index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from index.store.filters import Filter
from models.runtime.base import Vectors

# As many as uploads bring between two searches.
_FEW = 128
Hits = list[tuple[int, float]]


@dataclass(frozen=True)
class Entries:
    """Items as an index holds them. Ids ascend, within a call and from one call to the next."""

    ids: NDArray[np.int64]
    values: np.ndarray  # vectors, or their codes
    cameras: NDArray[np.int64]  # places in `names`
    names: Sequence[str | None]
    times: NDArray[np.int64]  # `[n, 2]`: first and last seen in microseconds, or NO_TIME

    @classmethod
    def of(cls, ids: Sequence[int], vectors: Vectors, cameras: Sequence[str | None], times: Sequence[object]) -> Self:
        names = {name: place for place, name in enumerate(dict.fromkeys(cameras))}
        return cls(np.array(ids), vectors, np.array([names[name] for name in cameras]), list(names), np.array(times))

    def only(self, kept: NDArray[np.bool_]) -> "Entries":
        used, cameras = np.unique(self.cameras[kept], return_inverse=True)
        return Entries(self.ids[kept], self.values[kept], cameras, [self.names[i] for i in used], self.times[kept])


class VectorIndex(Protocol):
    """Any method may be called from any thread."""

    def add(self, entries: Entries) -> None: ...

    def remove(self, ids: Sequence[int]) -> None:
        """Ids that it does not hold are passed over."""

    def correct(self, entries: Entries) -> None:
        """Take the vectors, cameras and times of these items anew."""

    def search(self, query: Vectors, k: int, where: Filter) -> Hits:
        """The best `k` of those that pass the filter, as id and cosine, best first."""


def best(ids: Sequence[int] | np.ndarray, scores: np.ndarray, k: int) -> Hits:
    """Equal scores go by id. Recorded vectors are of unit length only to half precision, hence the clip."""
    order = np.lexsort((np.asarray(ids), -scores))[:k]
    return list(zip(np.asarray(ids)[order].tolist(), scores[order].clip(-1, 1).tolist(), strict=True))


@contextmanager
def threads_for(count: int) -> Iterator[None]:
    """Keeps FAISS to the calling thread for a few vectors. Its others would wait for a busy core, then spin on it."""
    usual = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(usual if count > _FEW else 1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(usual)
