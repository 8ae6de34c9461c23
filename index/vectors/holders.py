"""Which items have some metadata, for the indexes in memory. It is read from the record, as filters ask for it."""

import threading
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from index.store.database import Database
from index.store.pairs import Metadata, pairs_of
from index.store.schema import corrections, items, metadata_pairs

# A pair that fewer items have is read anew in a millisecond. One that is kept takes a byte for each item ever added.
KEPT_FROM, MOST_KEPT = 2000, 64

_THE_PAIR = metadata_pairs.c.pair == sa.bindparam("pair")
_JOINED = metadata_pairs.c.recording == items.c.recording
# As one text, since a million rows take Python ten times as long.
_ALL = sa.select(sa.func.aggregate_strings(sa.cast(items.c.id, sa.Text), ",")).where(_THE_PAIR, _JOINED)
_WHETHER = sa.select(items.c.id, sa.exists().where(_THE_PAIR, _JOINED))
_ADDED = _WHETHER.where(items.c.id > sa.bindparam("after"))
_CORRECTED = _WHETHER.where(
    items.c.id.in_(sa.select(corrections.c.item_id).where(corrections.c.number > sa.bindparam("after")))
)
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _Known:
    mask: Mask
    last_correction: int

    @property
    def last_item(self) -> int:
        return len(self.mask) - 1


class Holders:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._kept: dict[int, _Known] = {}

    def of(self, metadata: Metadata, last_item: int, last_correction: int) -> Mask:
        """By id, up to `last_item`: whether the item has all these pairs. Erased items are the index's affair."""
        masks = [self._mask(pair, last_item, last_correction)[: last_item + 1] for pair in pairs_of(metadata)]
        return np.logical_and.reduce(masks)

    def _mask(self, pair: int, last_item: int, last_correction: int) -> Mask:
        known = self._kept.get(pair)
        if not known or last_item - known.last_item > last_item // 8:
            known = self._read(pair, last_item, last_correction)
        elif known.last_item < last_item or known.last_correction < last_correction:
            known = self._followed(pair, known, last_item, last_correction)
        with self._lock:
            # Taken out and put back, so that the one unused for longest comes first.
            self._kept.pop(pair, None)
            if np.count_nonzero(known.mask) >= KEPT_FROM:
                self._kept[pair] = known
            if len(self._kept) > MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return known.mask

    def _read(self, pair: int, last_item: int, last_correction: int) -> _Known:
        ids = np.fromstring(self._database.rows(_ALL, pair=pair)[0][0] or "", np.int64, sep=",")
        mask = np.zeros(last_item + 1, np.bool_)
        mask[ids[ids <= last_item]] = True
        return _Known(mask, last_correction)

    def _followed(self, pair: int, known: _Known, last_item: int, last_correction: int) -> _Known:
        mask = np.pad(known.mask, (0, max(0, last_item - known.last_item)))
        for query, after in ((_ADDED, known.last_item), (_CORRECTED, known.last_correction)):
            for item_id, holds in self._database.rows(query, pair=pair, after=after):
                if item_id < len(mask):
                    mask[item_id] = holds
        return _Known(mask, max(last_correction, known.last_correction))
