"""Exact search with FAISS, in memory."""

import threading
from collections.abc import Sequence

import faiss
import numpy as np

from index.items import Filter
from index.schema import microseconds
from index.vectors.base import Entries
from models.runtime.base import Vectors

_NO_TIME = np.iinfo(np.int64).min
_ROW = np.dtype([("id", np.int64), ("camera", np.int32), ("time", np.int64), ("alive", np.bool_)], align=True)


class FlatIndex:
    """Row `i` of `_rows` describes vector `i`. Removal only marks a row, since FAISS would move all after it."""

    def __init__(self) -> None:
        # FAISS allows no search during a change.
        self._lock = threading.Lock()
        self._faiss: faiss.IndexFlatIP | None = None
        self._store = np.empty(0, _ROW)
        self._rows = self._store
        self._cameras: dict[str | None, int] = {}
        self._removed = 0

    def __len__(self) -> int:
        with self._lock:
            return len(self._rows) - self._removed

    def add(self, entries: Entries) -> None:
        with self._lock:
            if self._faiss is None:
                self._faiss = faiss.IndexFlatIP(entries.vectors.shape[1])
            self._faiss.add(entries.vectors)
            start, stop = len(self._rows), self._faiss.ntotal
            if stop > len(self._store):
                self._store = np.resize(self._store, 2 * stop)
            self._rows = self._store[:stop]
            self._rows[start:] = [
                (item, self._cameras.setdefault(camera, len(self._cameras)), microseconds(at) if at else _NO_TIME, True)
                for item, camera, at in zip(entries.ids, entries.cameras, entries.times, strict=True)
            ]

    def remove(self, ids: Sequence[int]) -> None:
        with self._lock:
            if self._faiss is None:
                return
            self._rows["alive"][np.isin(self._rows["id"], ids)] = False
            dead = np.flatnonzero(~self._rows["alive"])
            self._removed = len(dead)
            if self._removed > len(self._rows) // 4:
                self._faiss.remove_ids(dead)
                self._rows = self._store = self._rows[self._rows["alive"]]
                self._removed = 0

    def search(self, query: Vectors, k: int, where: Filter) -> list[tuple[int, float]]:
        with self._lock:
            if self._faiss is None or not len(self._rows):
                return []
            parameters = None
            if where or self._removed:
                bitmap = np.packbits(self._passing(where), bitorder="little")
                parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
            (scores,), (rows,) = self._faiss.search(query[None], k, params=parameters)
            found = rows >= 0
            # Recorded vectors are of unit length only to half precision.
            return list(zip(self._rows["id"][rows[found]].tolist(), scores[found].clip(-1, 1).tolist(), strict=True))

    def _passing(self, where: Filter) -> np.ndarray:
        passing, times = self._rows["alive"].copy(), self._rows["time"]
        if where.cameras:
            passing &= np.isin(self._rows["camera"], [self._cameras.get(camera, -1) for camera in where.cameras])
        if where.since:
            passing &= times >= microseconds(where.since)
        if where.until:
            passing &= (times <= microseconds(where.until)) & (times != _NO_TIME)
        return passing
