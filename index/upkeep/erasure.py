"""Deletes pictures with all that was made from them."""

from datetime import timedelta

import sqlalchemy as sa

from index.gallery import Gallery
from index.store import audit
from index.store.database import chunks
from index.store.items import Filter, file_owners, missing
from index.store.schema import appearances, deletions, items, job_items, jobs, loose_files, now, state
from index.upkeep.sweep import sweep
from index.vectors.codes import erase_codes

_AT_ONCE = 500


def erase_item(gallery: Gallery, item_id: int, actor: str) -> None:
    if not _erase(gallery, items.c.id == item_id, actor):
        raise missing(item_id)


def erase_matching(gallery: Gallery, where: Filter, actor: str) -> int:
    return _erase(gallery, where.condition(), actor)


def erase_expired(gallery: Gallery, retention: timedelta) -> int:
    return _erase(gallery, items.c.added_at < now() - retention, "retention")


def _erase(gallery: Gallery, condition: sa.ColumnElement[bool], actor: str) -> int:
    """In short transactions, so that uploads go on. Vectors and feedback follow their item by cascade."""
    ids = [row.id for row in gallery.database.rows(sa.select(items.c.id).where(condition))]
    count = 0
    for batch in chunks(ids, _AT_ONCE):
        with gallery.database.write() as (connection, current):
            _restart_jobs(connection, list(batch))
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
        sweep(gallery)
        gallery.database.empty_log()
    return count


def _restart_jobs(connection: sa.Connection, ids: list[int]) -> None:
    """A job that is learning from these pictures starts again without them, in a new work folder."""
    learning = jobs.c.id.in_(sa.select(job_items.c.job_id).where(job_items.c.item_id.in_(ids)))
    restart = jobs.update().values(state="queued", claim=None, progress=0, curves=[], generation=jobs.c.generation + 1)
    connection.execute(restart.where(learning, jobs.c.finished_at.is_(None)))
