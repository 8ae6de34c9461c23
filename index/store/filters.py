"""Which items a search, a listing or a change is about. SQL and each vector index read the rules from here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from index.store.pairs import Metadata, pairs_of
from index.store.schema import items, metadata_pairs, microseconds, recordings

# What an index holds for an item that has no time. It lies below every range, and so passes none.
NO_TIME = -(2**63)
_EARLIEST, _LATEST = -(2**62), 2**62
_COUNTED_UP_TO = 10_000
# An item was last seen at the later of its two times, and only someone in a video has the second.
_COLUMNS = {"first": (items.c.captured_at,), "last": (items.c.captured_at, items.c.last_seen_at)}


def _within(time: sa.ColumnElement[int], low: int, high: int) -> sa.ColumnElement[bool]:
    """Without the open end, which would mislead the planner. In SQL, a missing time passes no comparison."""
    return time >= low if high == _LATEST else time <= high


def _rarest(pairs: list[int]) -> sa.ColumnElement[int] | int:
    """The planner cannot tell an id from a value that half the files have, so each is counted, up to a limit."""

    def counted(pair: int) -> sa.Select:
        some = sa.select(metadata_pairs.c.recording).filter_by(pair=pair).limit(_COUNTED_UP_TO).subquery()
        return sa.select(sa.literal(pair, sa.BigInteger).label("pair"), sa.func.count().label("files")).select_from(
            some
        )

    if len(pairs) == 1:
        return pairs[0]
    counts = sa.union_all(*map(counted, pairs)).subquery()
    return sa.select(counts.c.pair).order_by(counts.c.files).limit(1).scalar_subquery()


@dataclass(frozen=True)
class Filter:
    """Both times are inclusive. An item with no time passes no time filter; one from a video passes while seen."""

    # None lets every camera pass. An empty collection lets nothing pass.
    cameras: Collection[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    # Each of its keys must have exactly this value in the file's metadata. It is never empty.
    metadata: Metadata | None = None

    def __bool__(self) -> bool:
        """Whether it can leave anything out."""
        return any(value is not None for value in vars(self).values())

    def ranges(self) -> Iterator[tuple[Literal["first", "last"], int, int]]:
        """The microseconds, both ends included, within which an item must have been first or last seen."""
        if self.since:
            yield "last", microseconds(self.since), _LATEST
        if self.until:
            yield "first", _EARLIEST, microseconds(self.until)

    def condition(self) -> sa.ColumnElement[bool]:
        conditions = self._at_cameras(items.c.camera)
        for field, low, high in self.ranges():
            columns = (sa.type_coerce(column, sa.BigInteger) for column in _COLUMNS[field])
            conditions.append(sa.or_(*(_within(column, low, high) for column in columns)))
        return sa.and_(sa.true(), *conditions, *self._has_metadata(items.c.recording))

    def recordings_condition(self) -> sa.ColumnElement[bool]:
        """A recording passes by its camera, its start and its metadata."""
        conditions = self._at_cameras(recordings.c.camera)
        start = sa.type_coerce(recordings.c.captured_at, sa.BigInteger)
        conditions += [_within(start, low, high) for _, low, high in self.ranges()]
        return sa.and_(sa.true(), *conditions, *self._has_metadata(recordings.c.id))

    def _at_cameras(self, camera: sa.Column[str]) -> list[sa.ColumnElement[bool]]:
        # An expression has no index, so SQLite starts from the metadata, which usually leaves far fewer.
        return [] if self.cameras is None else [(camera + "" if self.metadata else camera).in_(self.cameras)]

    def _has_metadata(self, recording: sa.Column[int]) -> Iterator[sa.ColumnElement[bool]]:
        """The rarest pair gives the candidates, and the others are looked up for each."""
        if pairs := pairs_of(self.metadata):
            yield recording.in_(sa.select(metadata_pairs.c.recording).filter_by(pair=_rarest(pairs)))
        for pair in pairs if len(pairs) > 1 else ():
            yield sa.exists().where(metadata_pairs.c.pair == pair, metadata_pairs.c.recording == recording)


@dataclass(frozen=True)
class Selection(Filter):
    """A filter that can also name items. Only the record answers it, so it is for listings and changes."""

    ids: Collection[int] | None = None
    # Ids only grow, so this leaves out whatever arrived after a listing was shown.
    max_id: int | None = None
    recording: int | None = None

    def condition(self) -> sa.ColumnElement[bool]:
        condition = super().condition()
        if self.ids is not None:
            condition &= items.c.id.in_(self.ids)
        if self.max_id is not None:
            condition &= items.c.id <= self.max_id
        if self.recording is not None:
            condition &= items.c.recording == self.recording
        return condition

    def recordings_condition(self) -> sa.ColumnElement[bool]:
        condition = super().recordings_condition() if self.ids is None else sa.false()
        if self.max_id is not None:
            # It may have arrived after the listing, and be about to give its first people.
            condition &= recordings.c.status != "unfinished"
        return condition if self.recording is None else condition & (recordings.c.id == self.recording)
