"""Deletes pictures with all that was made from them."""

import shutil
from datetime import timedelta

import sqlalchemy as sa

from index import audit
from index.database import chunks
from index.gallery import Gallery
from index.items import Filter, missing
from index.schema import deletions, items, job_items, jobs, loose_files, now, state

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
            gone = connection.execute(items.delete().where(items.c.id.in_(batch)).returning(items.c.id, items.c.digest))
            if rows := gone.all():
                numbered = enumerate(rows, start=current.last_deletion + 1)
                connection.execute(deletions.insert(), [{"number": n, "item_id": row.id} for n, row in numbered])
                connection.execute(state.update().values(last_deletion=current.last_deletion + len(rows)))
                connection.execute(loose_files.insert(), [{"digest": row.digest} for row in rows])
                audit.record(connection, actor, "delete", ids=[row.id for row in rows])
                count += len(rows)
    if count:
        sweep(gallery)
        gallery.database.empty_log()
    return count


def _restart_jobs(connection: sa.Connection, ids: list[int]) -> None:
    """A job that is learning from these pictures starts again without them, in a new work folder."""
    learning = jobs.c.id.in_(sa.select(job_items.c.job_id).where(job_items.c.item_id.in_(ids)))
    restart = jobs.update().values(state="queued", claim=None, progress=0, curves=[], generation=jobs.c.generation + 1)
    connection.execute(restart.where(learning, jobs.c.finished_at.is_(None)))


def sweep(gallery: Gallery) -> None:
    """Remove the files that no item uses, and the work folders that no job will."""
    while gallery.database.rows(sa.select(loose_files).limit(1)):
        with gallery.database.write() as (connection, _):
            loose = set(connection.scalars(sa.select(loose_files.c.digest).limit(_AT_ONCE)))
            used = set(connection.scalars(sa.select(items.c.digest).where(items.c.digest.in_(loose))))
            for digest in loose - used:
                gallery.storage.remove(digest)
            connection.execute(loose_files.delete().where(loose_files.c.digest.in_(loose)))
    # Listed before the jobs are read, so that a job that starts in between keeps its folder.
    if folders := set(gallery.work.glob("*")):
        unfinished = gallery.database.rows(sa.select(jobs.c.id, jobs.c.generation).where(jobs.c.finished_at.is_(None)))
        for folder in folders - {gallery.work_folder(job.id, job.generation) for job in unfinished}:
            shutil.rmtree(folder, ignore_errors=True)
