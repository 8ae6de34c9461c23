"""Deletes items with all that was made from them, and recordings once nobody is left in them."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from index.parts import Parts
from index.store import audit, cameras, jobs, watches
from index.store import schema as tables
from index.store.database import chunks
from index.store.filters import Filter
from index.store.items import check_count, file_owners, missing
from index.store.schema import appearances, deletions, footage, items, loose_files, now, recordings, state
from index.store.space import is_disk_full, release_reserve
from index.upkeep.sweep import sweep
from index.vectors.codes import erase_codes

_AT_ONCE, _ON_A_FULL_DISK = 500, 8
_EMPTY = ~sa.exists().where(items.c.recording == recordings.c.id)


def erase_item(parts: Parts, item_id: int, actor: str) -> None:
    if not _erase(parts, items.c.id == item_id, sa.false(), actor):
        raise missing(item_id)


def erase_matching(parts: Parts, where: Filter, actor: str, expected: int | None = None) -> int:
    return _erase(parts, where.condition(), where.recordings_condition(), actor, expected)


def erase_expired(parts: Parts, retention: timedelta) -> int:
    """A watch is kept for as long after its end as an item is after its arrival."""
    oldest = now() - retention
    count = _erase(parts, items.c.added_at < oldest, recordings.c.added_at < oldest, "retention")
    if parts.database.rows(
        sa.select(tables.watches.c.id).where(ended := tables.watches.c.expires_at < oldest).limit(1)
    ):
        with parts.database.write() as (connection, _):
            watches.delete(connection, ended, "retention")
    return count


def _erase(
    parts: Parts,
    which_items: sa.ColumnElement[bool],
    which_recordings: sa.ColumnElement[bool],
    actor: str,
    expected: int | None = None,
) -> int:
    """In short transactions, so that uploads go on. `which_recordings` reaches the videos that gave nobody."""
    ids = [row.id for row in parts.database.rows(sa.select(items.c.id).where(which_items))]
    check_count(len(ids), expected)
    count = sum(_in_any_space(parts, partial(_erase_items, actor=actor), some) for some in chunks(ids, _AT_ONCE))
    ended = sa.select(recordings.c.id).where(recordings.c.kind == "video", which_recordings, _EMPTY)
    empty = [row.id for row in parts.database.rows(ended)]
    for some in chunks(empty, _AT_ONCE):
        _in_any_space(parts, partial(_delete_empty_recordings, actor=actor), some)
    if count or empty:
        _sweep_in_any_space(parts)
        parts.database.empty_log()
    return count


def _in_any_space(parts: Parts, delete: Callable[[sa.Connection, Sequence[int]], int], ids: Sequence[int]) -> int:
    """On a full disk it takes the reserve and goes in small steps, each of which makes room for the next."""

    def step(some: Sequence[int]) -> int:
        with parts.database.write() as (connection, _):
            return delete(connection, some)

    try:
        return step(ids)
    except sa.exc.DBAPIError as error:
        if not is_disk_full(error):
            raise
    release_reserve(parts.root)
    count = 0
    for some in chunks(ids, _ON_A_FULL_DISK):
        parts.database.empty_log()
        count += step(some)
        sweep(parts)
    return count


def _sweep_in_any_space(parts: Parts) -> None:
    """Painting someone out of a scene takes room too."""
    try:
        sweep(parts)
    except (OSError, sa.exc.DBAPIError) as error:
        if not is_disk_full(error):
            raise
        release_reserve(parts.root)
        parts.database.empty_log()
        sweep(parts)


def _erase_items(connection: sa.Connection, ids: Sequence[int], actor: str) -> int:
    theirs = recordings.c.id.in_(sa.select(items.c.recording).where(items.c.id.in_(ids)))
    connection.execute(recordings.update().where(theirs, recordings.c.kind != "picture").values(partly_erased=True))
    return delete_items(connection, ids, actor)


def delete_items(connection: sa.Connection, ids: Sequence[int], actor: str) -> int:
    """Vectors, feedback and hits follow their item by cascade. The files are left to a sweep."""
    jobs.restart_learners(connection, ids)
    watches.before_erasing(connection, ids, actor)
    owners = file_owners()
    theirs = sa.select(owners.c.name).where(owners.c.item_id.in_(ids))
    connection.execute(loose_files.insert().from_select(["digest"], theirs))
    # The files that a live item had before it was brought up to date would otherwise stay some minutes more.
    replaced = loose_files.c.writer.in_([f"item {item_id}" for item_id in ids])
    connection.execute(loose_files.update().where(replaced).values(until=None))
    chosen = items.c.id.in_(ids)
    tracks, uploads = (sa.select(column).where(chosen) for column in (items.c.track, items.c.upload))
    connection.execute(appearances.update().where(appearances.c.track.in_(tracks)).values(erased=True))
    # The checkpoint of an unfinished video may hold frames that show them.
    connection.execute(footage.update().where(footage.c.upload.in_(uploads)).values(checkpoint=None))
    rows = connection.execute(items.delete().where(chosen).returning(items.c.id, items.c.recording)).all()
    if not (gone := [row.id for row in rows]):
        return 0
    erase_codes(connection, gone)
    counting = state.update().values(last_deletion=state.c.last_deletion + len(gone))
    last = connection.execute(counting.returning(state.c.last_deletion)).scalar_one()
    numbered = enumerate(gone, start=last - len(gone) + 1)
    connection.execute(deletions.insert(), [{"number": number, "item_id": item_id} for number, item_id in numbered])
    audit.record(connection, actor, "delete", ids=gone)
    # A video that was not read to its end keeps its record, so that reading on does not bring these people back.
    _drop_recordings(
        connection, recordings.c.id.in_({row.recording for row in rows}) & (recordings.c.status == "added")
    )
    return len(gone)


def _delete_empty_recordings(connection: sa.Connection, ids: Sequence[int], actor: str) -> int:
    if gone := _drop_recordings(connection, recordings.c.id.in_(ids) & ~jobs.awaits(recordings.c.id)):
        audit.record(connection, actor, "delete_recording", recordings=gone)
    return len(gone)


def _drop_recordings(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[int]:
    """Those of them that have no items. All that stays of each is its keys, by which it is known as erased."""
    deleting = recordings.delete().where(which, _EMPTY)
    rows = connection.execute(deleting.returning(recordings.c.id, recordings.c.upload)).all()
    connection.execute(footage.delete().where(footage.c.upload.in_([row.upload for row in rows])))
    jobs.forget(connection, gone := [row.id for row in rows])
    cameras.drop_unused(connection)
    return gone
