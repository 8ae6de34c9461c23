"""Deletes pictures with all that was made from them."""

from datetime import timedelta

import sqlalchemy as sa

from index.parts import Parts
from index.store import audit
from index.store.database import chunks
from index.store.filters import Filter
from index.store.items import file_owners, missing
from index.store.jobs import restart_learners
from index.store.schema import appearances, deletions, items, loose_files, now, state
from index.upkeep.sweep import sweep
from index.vectors.codes import erase_codes
from models.errors import ConflictError

_AT_ONCE = 500


def erase_item(parts: Parts, item_id: int, actor: str) -> None:
    if not _erase(parts, items.c.id == item_id, actor):
        raise missing(item_id)


def erase_matching(parts: Parts, where: Filter, actor: str, expected: int | None = None) -> int:
    return _erase(parts, where.condition(), actor, expected)


def erase_expired(parts: Parts, retention: timedelta) -> int:
    return _erase(parts, items.c.added_at < now() - retention, "retention")


def _erase(parts: Parts, condition: sa.ColumnElement[bool], actor: str, expected: int | None = None) -> int:
    """In short transactions, so that uploads go on. Vectors and feedback follow their item by cascade."""
    ids = [row.id for row in parts.database.rows(sa.select(items.c.id).where(condition))]
    if expected not in (None, len(ids)):
        raise ConflictError(f"Nothing was deleted: {len(ids)} pictures pass the filter now, and not {expected}.")
    count = 0
    for batch in chunks(ids, _AT_ONCE):
        with parts.database.write() as (connection, current):
            restart_learners(connection, batch)
            owners = file_owners()
            theirs = sa.select(owners.c.name).where(owners.c.item_id.in_(batch))
            connection.execute(loose_files.insert().from_select(["digest"], theirs))
            tracks = sa.select(items.c.track).where(items.c.id.in_(batch))
            connection.execute(appearances.update().where(appearances.c.track.in_(tracks)).values(erased=True))
            if gone := connection.scalars(items.delete().where(items.c.id.in_(batch)).returning(items.c.id)).all():
                erase_codes(connection, gone)
                numbered = enumerate(gone, start=current.last_deletion + 1)
                connection.execute(deletions.insert(), [{"number": n, "item_id": item_id} for n, item_id in numbered])
                connection.execute(state.update().values(last_deletion=current.last_deletion + len(gone)))
                audit.record(connection, actor, "delete", ids=gone)
                count += len(gone)
    if count:
        sweep(parts)
        parts.database.empty_log()
    return count
