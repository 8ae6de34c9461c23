"""Which item each row of a FAISS index is, and whether it passes a filter."""

import threading
from collections.abc import Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from index.store.filters import Filter
from index.vectors.base import Entries, VectorIndex

_COLUMNS = {"id": np.int64, "camera": np.int32, "first": np.int64, "last": np.int64, "alive": np.bool_}


class Rows(VectorIndex):
    """The base of the indexes in memory. Removal only marks a row: FAISS would move all after it, or cannot remove."""

    def __init__(self) -> None:
        # FAISS allows no search during a change, and on a GPU no two searches.
        self._lock = threading.Lock()
        self._store: dict[str, np.ndarray] = {name: np.empty(0, kind) for name, kind in _COLUMNS.items()}
        self._cameras: dict[str | None, int] = {}
        self.count = self.removed = 0

    def __len__(self) -> int:
        return self.count - self.removed

    def remove(self, ids: Sequence[int]) -> None:
        with self._lock:
            if self.count:
                rows = np.searchsorted(self._column("id"), wanted := np.unique(ids)).clip(max=self.count - 1)
                rows = rows[(self._column("id")[rows] == wanted) & self._column("alive")[rows]]
                self._column("alive")[rows] = False
                self.removed += len(rows)

    def correct(self, entries: Entries) -> None:
        with self._lock:
            if self.count:
                rows = np.searchsorted(self._column("id"), entries.ids).clip(max=self.count - 1)
                held = self._column("id")[rows] == entries.ids
                for name, values in zip(
                    ("camera", "first", "last"), (self._numbered(entries), *entries.times.T), strict=True
                ):
                    self._column(name)[rows[held]] = values[held]

    def _numbered(self, entries: Entries) -> NDArray[np.int32]:
        """Each entry's camera, by this index's own number for it."""
        numbers = [self._cameras.setdefault(name, len(self._cameras)) for name in entries.names]
        return np.array(numbers, np.int32)[entries.cameras]

    def _column(self, name: str) -> np.ndarray:
        return self._store[name][: self.count]

    def _append(self, entries: Entries) -> NDArray[np.int64]:
        """Gives their rows."""
        start, stop = self.count, self.count + len(entries.ids)
        if stop > len(self._store["id"]):
            self._store = {name: np.resize(column, stop * 3 // 2) for name, column in self._store.items()}
        for name, values in zip(_COLUMNS, (entries.ids, self._numbered(entries), *entries.times.T, True), strict=True):
            self._store[name][start:stop] = values
        self.count = stop
        return np.arange(start, stop)

    def _passing(self, where: Filter) -> NDArray[np.bool_]:
        passing = self._column("alive").copy()
        if where.cameras is not None:
            wanted, cameras = {self._cameras.get(name, -1) for name in where.cameras}, self._column("camera")
            passing &= np.isin(cameras, list(wanted), kind="sort" if len(wanted) < 10 else "table")
        for field, low, high in where.ranges():
            passing &= (self._column(field) >= low) & (self._column(field) <= high)
        return passing


def selector(passing: NDArray[np.bool_]) -> faiss.IDSelector:
    return faiss.IDSelectorBitmap(np.packbits(passing, bitorder="little"))
