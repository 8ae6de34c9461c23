"""What the gallery needs of a vector index, and the form in which vectors are recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import numpy as np

from index.items import Filter
from models.runtime.base import Vectors


@dataclass(frozen=True)
class Entries:
    """Ids ascend, within a call and from one call to the next."""

    ids: Sequence[int]
    vectors: Vectors
    cameras: Sequence[str | None]
    times: Sequence[datetime | None]


class VectorIndex(Protocol):
    """Any method may be called from any thread."""

    def add(self, entries: Entries) -> None: ...

    def remove(self, ids: Sequence[int]) -> None:
        """Ids that it does not hold are passed over."""

    def search(self, query: Vectors, k: int, where: Filter) -> list[tuple[int, float]]:
        """The best `k` of those that pass the filter, as id and cosine, best first."""

    def __len__(self) -> int: ...


def to_record(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def from_records(records: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(records), "<f2").reshape(len(records), -1).astype(np.float32)
