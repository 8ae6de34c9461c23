"""An index in this process's memory that follows the record, in the form that suits the gallery's size."""

import threading
from dataclasses import dataclass
from typing import Protocol

from index.store.database import Row
from index.store.filters import Filter
from index.store.items import count_in
from index.vectors.base import Hits
from index.vectors.codes import Codes
from index.vectors.compressed import CompressedIndex
from index.vectors.feed import Feed
from index.vectors.flat import FlatIndex
from index.vectors.gpu import GpuIndex, has_gpu, on_gpu
from index.vectors.holders import Holders
from models.runtime.base import Vectors

EXACT_UP_TO = 20_000


class Follower(Protocol):
    """One model's index. A `state` is the database's, at a moment when every item had a vector of that model."""

    def catch_up(self, state: Row) -> None: ...

    def search(self, query: Vectors, k: int, where: Filter) -> Hits: ...

    def prepare(self, state: Row) -> None:
        """Do ahead whatever makes the first `catch_up` of any process quick."""

    def maintain(self, state: Row) -> None:
        """Slow work, for a background thread. Searches go on meanwhile."""


@dataclass
class _Built:
    index: FlatIndex | CompressedIndex
    codes: Codes | None
    last_item: int
    last_deletion: int
    last_correction: int


class LocalIndex:
    def __init__(self, feed: Feed, device: str) -> None:
        self._feed, self._gpu = feed, on_gpu(device) if has_gpu(device) else None
        self._built: _Built | None = None
        self._holders = Holders(feed.database)
        self._following = threading.Lock()

    def catch_up(self, state: Row) -> None:
        with self._following:
            self._built = self._follow(self._built or self._build(state, self._codes(state)), state)

    def search(self, query: Vectors, k: int, where: Filter) -> Hits:
        built = self._built
        assert built
        holders = self._holders.of(where.metadata, built.last_item, built.last_correction) if where.metadata else None
        return built.index.search(query, k, where, holders)

    def prepare(self, state: Row) -> None:
        self._codes(state)

    def maintain(self, state: Row) -> None:
        if not (built := self._built):
            return
        codes = self._codes(state, renew=True)
        if (codes and codes.name) != (
            built.codes and built.codes.name
        ) or built.index.removed > built.index.count / 4 + 100:
            fresh = self._follow(self._build(state, codes), state)
            with self._following:
                self._built = self._follow(fresh, built)

    def _codes(self, state: Row, renew: bool = False) -> Codes | None:
        held = self._built.codes if self._built else None
        # Halved for one that is compressed already, so that a gallery at the limit does not change form back and forth.
        if self._gpu or count_in(state) <= (EXACT_UP_TO / 2 if held else EXACT_UP_TO):
            return None
        codes = Codes.open(self._feed, held)
        if codes is None or (renew and state.last_item > codes.good_until):
            codes = Codes.train(self._feed, state)
        codes.save_blocks(state)
        return codes

    def _build(self, state: Row, codes: Codes | None) -> _Built:
        if not codes:
            return _Built(
                GpuIndex(self._gpu) if self._gpu else FlatIndex(), None, 0, state.last_deletion, state.last_correction
            )
        index = CompressedIndex(codes.codebook, self._feed.vectors)
        for block in codes.blocks(state.last_item):
            index.add_codes(block)
        return _Built(index, codes, state.last_item, state.last_deletion, state.last_correction)

    def _follow(self, built: _Built, until: Row | _Built) -> _Built:
        for entries in self._feed.added(built.last_item, until.last_item):
            built.index.add(entries)
            built.last_item = int(entries.ids[-1])
        if deleted := self._feed.deleted(built.last_deletion, until.last_deletion):
            built.index.remove(deleted)
        for entries in self._feed.corrected(built.last_correction, until.last_correction):
            built.index.correct(entries)
        built.last_correction = max(built.last_correction, until.last_correction)
        built.last_item = max(built.last_item, until.last_item)
        built.last_deletion = max(built.last_deletion, until.last_deletion)
        return built
