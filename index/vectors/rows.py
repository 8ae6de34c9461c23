"""Which item each row of a FAISS index is, and whether it passes a filter."""

import threading
from collections.abc import Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from index.store.filters import Filter
from index.vectors.base import Entries, VectorIndex
from index.vectors.holders import Mask

_COLUMNS = {"id": np.int64, "camera": np.int32, "first": np.int64, "last": np.int64, "alive": np.bool_}
# An item whose vector changes gets another row. `highest` is the highest id so far, by which its first row is found,
# and that row's `latest` leads to its present one. `tail` tells whether a vector has changed.
_COLUMNS |= {"highest": np.int64, "latest": np.int32, "tail": np.int64}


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

    def add(self, entries: Entries) -> None:
        entries = self._as_held(entries)
        with self._lock:
            self._put(entries)

    def remove(self, ids: Sequence[int]) -> None:
        with self._lock:
            if self.count:
                _, rows, held = self._find(np.unique(ids))
                self._drop(rows[held])

    def correct(self, entries: Entries) -> None:
        entries = self._as_held(entries)
        with self._lock:
            if self.count:
                first_rows, rows, held = self._find(entries.ids)
                for name, values in zip(
                    ("camera", "first", "last"), (self._numbered(entries), *entries.times.T), strict=True
                ):
                    self._column(name)[rows[held]] = values[held]
                if (changed := held & (self._column("tail")[rows] != _tails(entries))).any():
                    self._drop(rows[changed])
                    start = self.count
                    self._put(entries.only(changed))
                    self._column("latest")[first_rows[changed]] = np.arange(start, self.count)

    def _as_held(self, entries: Entries) -> Entries:
        """With their vectors in the form that this index keeps."""
        return entries

    def _put(self, entries: Entries) -> None:
        """Give them to FAISS and to `_append`. The lock is held."""
        raise NotImplementedError

    def _find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, NDArray[np.bool_]]:
        """Each id's first row and its present one, and whether the item is held at all."""
        first_rows = np.searchsorted(self._column("highest"), ids).clip(max=self.count - 1)
        rows = self._column("latest")[first_rows]
        return first_rows, rows, (self._column("id")[rows] == ids) & self._column("alive")[rows]

    def _drop(self, rows: np.ndarray) -> None:
        self._column("alive")[rows] = False
        self.removed += len(rows)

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
        rows, highest = (
            np.arange(start, stop),
            np.maximum(entries.ids, self._store["highest"][start - 1] if start else 0),
        )
        new = (entries.ids, self._numbered(entries), *entries.times.T, True, highest, rows, _tails(entries))
        for name, values in zip(_COLUMNS, new, strict=True):
            self._store[name][start:stop] = values
        self.count = stop
        return rows

    def _passing(self, where: Filter, holders: Mask | None) -> Mask:
        """`holders` says by id which items have the filter's metadata."""
        passing = self._column("alive").copy()
        if where.metadata:
            assert holders is not None
            # An item that arrived after they were looked up is left out, as it would have been a moment earlier.
            passing &= np.append(holders, False).take(self._column("id"), mode="clip")
        if where.cameras is not None:
            wanted, cameras = {self._cameras.get(name, -1) for name in where.cameras}, self._column("camera")
            passing &= np.isin(cameras, list(wanted), kind="sort" if len(wanted) < 10 else "table")
        for field, low, high in where.ranges():
            passing &= (self._column(field) >= low) & (self._column(field) <= high)
        return passing


def _tails(entries: Entries) -> NDArray[np.int64]:
    """The last eight bytes of each vector or code. Those of two pictures all but never agree."""
    return np.ascontiguousarray(entries.values.view(np.uint8)[:, -8:]).view(np.int64)[:, 0]


def selector(passing: NDArray[np.bool_]) -> faiss.IDSelector:
    return faiss.IDSelectorBitmap(np.packbits(passing, bitorder="little"))
