"""Reads the watches, and keeps their marks and hits in line with what happens to items."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

import sqlalchemy as sa

from index.caller import Caller, Role, fold
from index.store import audit
from index.store.database import Row, chunks
from index.store.schema import hits, items, keys, now, state, watch_marks, watches
from models.wording.understanding import Ignored, Understood

State = Literal["active", "paused", "ended"]
# How far from a marked picture a watch follows its person, so that it links nobody across days.
DAY = timedelta(days=1)
MARK_GONE = "A marked picture is no longer there, so the watch has ended, and its words and hits are erased."
# All that decides whether an item is a watch's concern.
PLACE_AND_TIMES = (items.c.id, items.c.camera, items.c.captured_at, items.c.last_seen_at, items.c.added_at)
_WATCHES = sa.select(watches, keys.c.revoked_at).outerjoin(keys, keys.c.id == watches.c.key_id)


@dataclass(frozen=True)
class Watch:
    # Its columns, and `revoked_at` of the key that made it.
    row: Row
    marks: Sequence[Row]

    @property
    def id(self) -> int:
        return self.row.id

    @property
    def ends_at(self) -> datetime:
        return min(self.row.expires_at, self.row.revoked_at or self.row.expires_at)

    @property
    def state(self) -> State:
        if self.row.finished or self.ends_at <= now():
            return "ended"
        return "paused" if self.row.problem else "active"

    @property
    def understood(self) -> Understood | None:
        if not (stored := self.row.understood):
            return None
        ignored = tuple(Ignored(**phrase) for phrase in stored["ignored"])
        return Understood(stored["description"], tuple(stored["excluded"]), ignored)

    @cached_property
    def owner(self) -> Caller:
        cameras = self.row.owner_cameras
        return Caller(self.row.owner, Role.viewer, None if cameras is None else frozenset(cameras))

    def looks_at(self, camera: str | None) -> bool:
        chosen = self.row.cameras is None or (camera is not None and fold(camera) in map(fold, self.row.cameras))
        return chosen and self.owner.sees(camera)

    def reaches(self, item: Row) -> bool:
        """Whether the item's camera and time allow it to be a hit."""
        return self.looks_at(item.camera) and all(
            item.id != mark.id and apart(item, mark) <= DAY for mark in self.marks
        )

    def was_on_for(self, item: Row) -> bool:
        """Whether the item arrived during the watch, or shows someone who was still in view when it began."""
        in_view = item.last_seen_at is not None and item.last_seen_at >= self.row.created_at
        return (item.id > self.row.after_item or in_view) and item.added_at <= self.ends_at


def seen_at(item: Row) -> datetime:
    """An item with no capture time counts as seen when it was added."""
    return item.captured_at or item.added_at


def apart(one: Row, other: Row) -> timedelta:
    return abs(seen_at(one) - seen_at(other))


def read(connection: sa.Connection, which: sa.ColumnElement[bool], limit: int | None = None) -> list[Watch]:
    """Newest first."""
    rows = connection.execute(_WATCHES.where(which).order_by(watches.c.id.desc()).limit(limit)).all()
    marks, marked = defaultdict(list), sa.select(watch_marks.c.watch_id, *PLACE_AND_TIMES).join(items)
    for some in chunks([row.id for row in rows]):
        for mark in connection.execute(marked.where(watch_marks.c.watch_id.in_(some)).order_by(items.c.id)):
            marks[mark.watch_id].append(mark)
    return [Watch(row, marks[row.id]) for row in rows]


def new_events(connection: sa.Connection, count: int) -> range:
    """Numbers for hits and problems. They rise in the order of commits, so a reader who keeps the last misses none."""
    counting = state.update().values(last_event=state.c.last_event + count)
    last = connection.execute(counting.returning(state.c.last_event)).scalar_one()
    return range(last - count + 1, last + 1)


def before_erasing(connection: sa.Connection, item_ids: Sequence[int], actor: str) -> None:
    """An item's own hits follow it by cascade. A watch that marks it describes that person, and so is emptied."""
    for watch in read(connection, _holding(watch_marks, item_ids)):
        _empty(connection, watch, actor)


def after_correcting(connection: sa.Connection, item_ids: Sequence[int], actor: str) -> None:
    """Drops what a new camera or time has put out of a watch's reach. `Lookout` finds what has come into it."""
    concerned: dict[int, Watch] = {}
    for some in chunks(item_ids):
        concerned |= {one.id: one for one in read(connection, _holding(watch_marks, some) | _holding(hits, some))}
    for watch in concerned.values():
        # To its owner, a mark that has moved to another's camera is like an erased one.
        if not all(watch.owner.sees(mark.camera) for mark in watch.marks):
            _empty(connection, watch, actor)
        for some in chunks(hits_out_of_reach(connection, watch)):
            connection.execute(hits.delete().where(hits.c.watch_id == watch.id, hits.c.item_id.in_(some)))


def hits_out_of_reach(connection: sa.Connection, watch: Watch) -> list[int]:
    found = connection.execute(sa.select(*PLACE_AND_TIMES).join(hits).where(hits.c.watch_id == watch.id))
    return [item.id for item in found if not watch.reaches(item)]


def carry_over(connection: sa.Connection, old_id: int, new_id: int) -> None:
    """Two items have turned out to be one passer-by. Call this before the old one is deleted."""
    for table in (hits, watch_marks):
        has_new = table.c.watch_id.in_(sa.select(table.c.watch_id).filter_by(item_id=new_id).correlate(None))
        connection.execute(table.update().where(table.c.item_id == old_id, ~has_new).values(item_id=new_id))
        connection.execute(table.delete().filter_by(item_id=old_id))
    marking = sa.select(watch_marks.c.watch_id).filter_by(item_id=new_id)
    connection.execute(hits.delete().where(hits.c.item_id == new_id, hits.c.watch_id.in_(marking)))


def delete(connection: sa.Connection, which: sa.ColumnElement[bool], actor: str) -> None:
    """With their marks and hits."""
    for watch_id in connection.scalars(watches.delete().where(which).returning(watches.c.id)).all():
        audit.record(connection, actor, "delete_watch", watch_id=watch_id)


def _holding(table: sa.Table, item_ids: Sequence[int]) -> sa.ColumnElement[bool]:
    return watches.c.id.in_(sa.select(table.c.watch_id).where(table.c.item_id.in_(item_ids)))


def _empty(connection: sa.Connection, watch: Watch, actor: str) -> None:
    """It stays listed, so that nobody goes on relying on it."""
    for table in (hits, watch_marks):
        connection.execute(table.delete().filter_by(watch_id=watch.id))
    event = None if watch.state == "ended" else new_events(connection, 1)[0]
    ending = {"finished": True, "expires_at": min(watch.ends_at, now()), "problem": MARK_GONE, "problem_event": event}
    words = dict.fromkeys(("reason", "description", "exclude", "understood"))
    connection.execute(watches.update().filter_by(id=watch.id).values(ending | words))
    audit.record(connection, actor, "end_watch", watch_id=watch.id)
