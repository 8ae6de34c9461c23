"""Watches and their hits. Each is its maker's own, and only an admin of the whole site sees those of others."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from index.caller import Caller, Role, fold
from index.door.cameras import Cameras
from index.door.scope import require_items, scoped
from index.parts import Parts
from index.search.lookout import Lookout
from index.search.watches import NewWatch, change, create, no_watch
from index.store import schema as tables
from index.store import watches
from index.store.database import Page, Row
from index.store.filters import Filter
from index.store.moments import around, local_time
from index.store.schema import hits, items, now
from index.store.watches import DAY, Watch, seen_at
from models.support.errors import UnavailableError

# How long a reader waits for the watches to catch up with the gallery.
PATIENCE_SECONDS = 3
# A marked picture is always a little older than its watch, which is not worth a notice.
_NOTICEABLE = timedelta(hours=1)
_HITS = sa.select(items, *(column for column in hits.c if column is not hits.c.item_id)).join_from(hits, items)


class Described(NamedTuple):
    watch: Watch
    notice: str | None
    # With marks: the capture times that can hit.
    since: datetime | None
    until: datetime | None
    hits: int
    last_hit_at: datetime | None
    up_to_date: bool
    unknown_cameras: Sequence[str]


class Watches:
    """A hit is a row with its item's columns and its own."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._lookout = parts, Lookout(parts)

    def create(self, caller: Caller, asked: NewWatch) -> Described:
        caller.require(Role.viewer)
        require_items(self._parts, caller, asked.like)
        if asked.cameras is not None:
            for name in asked.cameras:
                caller.require_camera(name)
            spelt = scoped(self._parts, caller, Filter(asked.cameras)).cameras or ()
            asked = replace(asked, cameras=list({fold(name): name for name in spelt}.values()))
        return self._describe_one(caller, create(self._parts, asked, caller, Cameras(self._parts).names(caller)))

    def page(self, caller: Caller, ended: bool, limit: int, cursor: int | None) -> tuple[list[Described], str | None]:
        """Newest first. `ended` says whether to list those too."""
        caller.require(Role.viewer)
        self._catch_up()
        table, which = tables.watches, _own(caller)
        if cursor is not None:
            which &= table.c.id < cursor
        if not ended:
            which &= (table.c.expires_at > now()) & tables.keys.c.revoked_at.is_(None)
        with self._parts.database.engine.connect() as connection:
            found = watches.read(connection, which, limit + 1)
        return self._describe(caller, found[:limit]), str(found[limit - 1].id) if len(found) > limit else None

    def get(self, caller: Caller, watch_id: int) -> Described:
        caller.require(Role.viewer)
        self._catch_up()
        return self._describe_one(caller, watch_id)

    def change(self, caller: Caller, watch_id: int, expires_at: datetime | None, min_match: float | None) -> Described:
        caller.require(Role.viewer)
        self._get(caller, watch_id)
        # What has arrived already is judged as the watch then was.
        self._catch_up()
        change(self._parts, watch_id, expires_at, min_match, caller)
        return self._describe_one(caller, watch_id)

    def delete(self, caller: Caller, watch_id: int) -> None:
        caller.require(Role.viewer)
        self._get(caller, watch_id)
        with self._parts.database.write() as (connection, _):
            watches.delete(connection, tables.watches.c.id == watch_id, caller.name)

    def hits(self, caller: Caller, watch_id: int, limit: int, cursor: int | None) -> Page:
        """Newest first."""
        caller.require(Role.viewer)
        self._get(caller, watch_id)
        self._catch_up()
        query = _HITS.where(hits.c.watch_id == watch_id).order_by(hits.c.number.desc()).limit(limit + 1)
        rows = self._parts.database.rows(query if cursor is None else query.where(hits.c.number < cursor))
        self._note(caller, rows[:limit])
        return Page(rows[:limit], str(rows[limit - 1].number) if len(rows) > limit else None)

    def new_hits(self, caller: Caller, after: int | None, limit: int) -> tuple[Sequence[Row], int]:
        """Of all the caller's watches, oldest first, and what to ask after next time. It waits for nothing."""
        caller.require(Role.viewer)
        database, theirs = self._parts.database, sa.select(tables.watches.c.id).where(_own(caller))
        if after is None:
            last = sa.select(sa.func.max(hits.c.number)).where(hits.c.watch_id == tables.watches.c.id).scalar_subquery()
            return [], database.rows(theirs.with_only_columns(sa.func.max(last)).select_from(tables.watches))[0][0] or 0
        query = _HITS.where(hits.c.number > after).order_by(hits.c.number).limit(limit)
        rows = database.rows(query if _sees_all(caller) else query.where(hits.c.watch_id.in_(theirs)))
        self._note(caller, rows)
        return rows, rows[-1].number if rows else after

    def look(self, seconds: float = math.inf) -> None:
        """For the service itself: compare what has arrived with the watches."""
        self._lookout.catch_up(seconds)

    def _catch_up(self) -> None:
        # On a full disk, or without its model, a watch still shows what it has found, and that it is not up to date.
        with suppress(UnavailableError, sa.exc.OperationalError):
            self.look(PATIENCE_SECONDS)

    def _get(self, caller: Caller, watch_id: int) -> Watch:
        with self._parts.database.engine.connect() as connection:
            for watch in watches.read(connection, _own(caller) & (tables.watches.c.id == watch_id)):
                return watch
        raise no_watch(watch_id)

    def _note(self, caller: Caller, shown: Sequence[Row]) -> None:
        if shown:
            watch_ids = sorted({hit.watch_id for hit in shown})
            self._parts.audit.note(caller.name, "view_hits", watch_ids=watch_ids, results=len(shown))

    def _describe_one(self, caller: Caller, watch_id: int) -> Described:
        return self._describe(caller, [self._get(caller, watch_id)])[0]

    def _describe(self, caller: Caller, found: Sequence[Watch]) -> list[Described]:
        database, cameras = self._parts.database, set(map(fold, Cameras(self._parts).names(caller)))
        counting = sa.select(hits.c.watch_id, sa.func.count(), sa.func.max(hits.c.number)).group_by(hits.c.watch_id)
        counted = database.rows(counting.where(hits.c.watch_id.in_([watch.id for watch in found])))
        latest = sa.select(hits.c.watch_id, hits.c.found_at).where(hits.c.number.in_([row[2] for row in counted]))
        counts, times = ({row[0]: row[1] for row in rows} for rows in (counted, database.rows(latest)))
        last_item, described = database.state().last_item, []
        for watch in found:
            spans = [around(seen_at(mark), DAY) for mark in watch.marks]
            since, until = max((s for s, _ in spans), default=None), min((u for _, u in spans), default=None)
            unknown = [name for name in watch.row.cameras or () if fold(name) not in cameras]
            progress = (
                counts.get(watch.id, 0),
                times.get(watch.id),
                watch.row.finished or watch.row.last_item >= last_item,
            )
            described.append(Described(watch, self._notice(watch, until), since, until, *progress, unknown))
        return described

    def _notice(self, watch: Watch, until: datetime | None) -> str | None:
        if watch.row.revoked_at == watch.ends_at:
            return "The key that made it was revoked, so the watch has ended."
        if watch.row.problem or watch.state == "ended":
            return watch.row.problem
        if until and until < watch.ends_at - _NOTICEABLE:
            last = local_time(until, self._parts.zone)
            return f"Nothing links people across days, so nobody who is seen after {last} can be a hit."
        return None


def _sees_all(caller: Caller) -> bool:
    return caller.role.covers(Role.admin) and caller.cameras is None


def _own(caller: Caller) -> sa.ColumnElement[bool]:
    """A key's cameras never change, so its watches hold no hit that it may not see."""
    if _sees_all(caller):
        return sa.true()
    return (tables.watches.c.owner == caller.name) & (tables.watches.c.key_id == caller.key_id)
