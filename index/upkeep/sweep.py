"""Brings the stored files into line with the record. A kill can only put this off.

It removes only what the record names, since the folder or bucket may also hold other people's files.
"""

import re
import shutil
from datetime import datetime, timedelta

import sqlalchemy as sa

from index.ingest.scenes import paint_out
from index.parts import Parts
from index.store.database import chunks
from index.store.items import file_owners
from index.store.schema import appearances, footage, loose_files, now
from models.pictures import PictureError

_AT_ONCE = 500
# A writer that has overrun its claim may still be writing, so the claim is kept, and swept again, for this long.
_WATCHED = timedelta(hours=1)
_ERASED = sa.select(appearances.c.scene).where(appearances.c.erased == sa.true()).limit(1)
_WORK_FOLDER = re.compile(r"([0-9a-f]{16})-\d+")


def sweep(parts: Parts, claims_before: datetime | None = None) -> None:
    """`claims_before` also takes the files of writers whose time was up by then, such as killed ones."""
    _unused_files(parts, claims_before)
    _erased_people(parts)
    _finished_work(parts)


def _unused_files(parts: Parts, claims_before: datetime | None) -> None:
    owners = file_owners()
    due: sa.ColumnElement[bool] = loose_files.c.until.is_(None)
    if claims_before:
        due |= loose_files.c.until < claims_before
    names = [row[0] for row in parts.database.rows(sa.select(loose_files.c.digest).where(due).distinct())]
    for some in chunks(names, _AT_ONCE):
        with parts.database.write() as (connection, _):
            here = loose_files.c.digest.in_(some)
            unused = set(some) - set(connection.scalars(sa.select(owners.c.name).where(owners.c.name.in_(some))))
            taking = loose_files.update().where(loose_files.c.digest.in_(unused) | (here & due)).values(swept=True)
            taken = connection.execute(taking.returning(loose_files.c.digest, loose_files.c.writer)).all()
            parts.storage.remove_unfinished((name, writer) for name, writer in taken if writer)
            parts.storage.remove(unused)
            connection.execute(appearances.delete().where(appearances.c.scene.in_(unused)))
            over = loose_files.c.until.is_(None) | (loose_files.c.until < now() - _WATCHED)
            # Nobody is still writing the files that a live item has replaced.
            over |= loose_files.c.writer.startswith("item ") & loose_files.c.swept
            connection.execute(loose_files.delete().where(here, over))


def _erased_people(parts: Parts) -> None:
    while found := parts.database.rows(_ERASED):
        with parts.database.write() as (connection, _):
            here = appearances.delete().filter_by(scene=found[0].scene, erased=True)
            boxes = connection.scalars(here.returning(appearances.c.box)).all()
            path = parts.storage.scene(found[0].scene)
            try:
                parts.storage.put(path, paint_out(path.read_bytes(), boxes))
            except (FileNotFoundError, PictureError):
                # A scene that cannot be painted on must not keep the person.
                parts.storage.delete([path])


def _finished_work(parts: Parts) -> None:
    # Listed before the jobs are read, so that a job that starts in between keeps its files.
    folders = {path: named[1] for path in parts.work.glob("*") if (named := _WORK_FOLDER.fullmatch(path.name))}
    videos = parts.storage.videos()
    jobs = parts.queue.among([*folders.values(), *(video.name for video in videos)])
    for folder, job_id in folders.items():
        if (job := jobs.get(job_id)) and (job.finished_at or folder != parts.work_folder(job.id, job.generation)):
            shutil.rmtree(folder, ignore_errors=True)
    for video in videos:
        if (job := jobs.get(video.name)) and job.finished_at:
            # A checkpoint holds frames. Without one, the video is read again from its start, to the same result.
            with parts.database.write() as (connection, _):
                connection.execute(footage.update().filter_by(job=job.id).values(checkpoint=None))
            parts.storage.delete([video])
