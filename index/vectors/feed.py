"""Reads one model's vectors from the record, for an index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from index.store.database import Database, Row, chunks
from index.store.embeddings import from_records, read_vectors
from index.store.filters import NO_TIME
from index.store.pairs import pairs_of
from index.store.schema import corrections, deletions, items, vectors
from index.vectors.base import Entries
from models.runtime.base import Vectors

ROWS_AT_ONCE = 4096


def _microseconds(*columns: sa.Column) -> sa.ColumnElement[int]:
    return sa.func.coalesce(
        *(sa.type_coerce(column, sa.BigInteger) for column in columns), sa.literal(NO_TIME, sa.BigInteger)
    )


_ENTRIES = (
    sa.select(items.c.id, vectors.c.vector, items.c.camera)
    .add_columns(_microseconds(items.c.captured_at), _microseconds(items.c.last_seen_at, items.c.captured_at))
    .join(vectors)
    .where(vectors.c.fingerprint == sa.bindparam("of"))
    .order_by(items.c.id)
)
_ADDED = _ENTRIES.where(items.c.id > sa.bindparam("after"), items.c.id <= sa.bindparam("last")).limit(ROWS_AT_ONCE)
_CHOSEN = _ENTRIES.where(items.c.id.in_(sa.bindparam("ids", expanding=True)))
_CORRECTED = sa.select(corrections.c.item_id).where(corrections.c.number > sa.bindparam("after"))
_DELETED = sa.select(deletions.c.item_id).where(deletions.c.number.between(sa.bindparam("first"), sa.bindparam("last")))


def _entries(rows: Sequence[Row]) -> Entries:
    ids, records, cameras, *times = zip(*rows, strict=True)
    return Entries.of(ids, from_records(records), cameras, list(zip(*times, strict=True)))


@dataclass(frozen=True)
class Feed:
    database: Database
    fingerprint: str

    def added(self, after: int, last: int) -> Iterator[Entries]:
        while after < last and (rows := self.database.rows(_ADDED, of=self.fingerprint, after=after, last=last)):
            yield _entries(rows)
            after = rows[-1].id if len(rows) == ROWS_AT_ONCE else last

    def corrected(self, after: int, last: int) -> Iterator[Entries]:
        """It gives later corrections too, since one of them may have replaced an earlier one of the same item."""
        ids = sorted(row[0] for row in self.database.rows(_CORRECTED, after=after)) if after < last else []
        for some in chunks(ids, ROWS_AT_ONCE):
            if rows := self.database.rows(_CHOSEN, of=self.fingerprint, ids=some):
                yield _entries(rows)

    def deleted(self, after: int, last: int) -> list[int]:
        return [row[0] for row in self.database.rows(_DELETED, first=after + 1, last=last)] if after < last else []

    def vectors(self, ids: Sequence[int]) -> tuple[list[int], Vectors]:
        return read_vectors(self.database, self.fingerprint, ids)

    def pairs(self, ids: Sequence[int]) -> dict[int, list[int]]:
        """Those of each item's metadata."""
        rows = self.database.rows(sa.select(items.c.id, items.c.metadata).where(items.c.id.in_(ids)))
        return {row.id: pairs_of(row.metadata) for row in rows}

    def sample(self, count: int, among: int) -> Vectors:
        """About `count` vectors, scattered over the `among` that there are."""
        scattered = (items.c.id * 48_271) % 65_537 < 65_537 * count // among
        ids = [row[0] for row in self.database.rows(sa.select(items.c.id).where(scattered))]
        return np.concatenate([found for _, found in map(self.vectors, chunks(ids)) if len(found)])
