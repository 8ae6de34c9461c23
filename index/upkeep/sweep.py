"""Brings the stored files into line with the record. A kill can only put this off."""

import shutil
import time
from contextlib import suppress

import sqlalchemy as sa

from index.ingest.scenes import paint_out
from index.parts import Parts
from index.store.items import file_owners
from index.store.schema import appearances, footage, loose_files
from models.pictures import PictureError

_AT_ONCE = 500
# A video is stored before its job is, so one without a job is given this long to get one.
_ARRIVING_SECONDS = 3600
_ERASED = sa.select(appearances.c.scene).where(appearances.c.erased == sa.true()).limit(1)


def sweep(parts: Parts) -> None:
    _unused_files(parts)
    _erased_people(parts)
    _finished_work(parts)


def _unused_files(parts: Parts) -> None:
    owners = file_owners()
    while parts.database.rows(sa.select(loose_files).limit(1)):
        with parts.database.write() as (connection, _):
            loose = set(connection.scalars(sa.select(loose_files.c.digest).limit(_AT_ONCE)))
            unused = loose - set(connection.scalars(sa.select(owners.c.name).where(owners.c.name.in_(loose))))
            parts.storage.remove(unused)
            connection.execute(appearances.delete().where(appearances.c.scene.in_(unused)))
            connection.execute(loose_files.delete().where(loose_files.c.digest.in_(loose)))


def _erased_people(parts: Parts) -> None:
    while found := parts.database.rows(_ERASED):
        with parts.database.write() as (connection, _):
            here = appearances.delete().filter_by(scene=found[0].scene, erased=True)
            boxes, path = (
                connection.scalars(here.returning(appearances.c.box)).all(),
                parts.storage.scene(found[0].scene),
            )
            try:
                parts.storage.put(path, paint_out(path.read_bytes(), boxes))
            except (FileNotFoundError, PictureError):
                # A scene that cannot be painted on must not keep the person.
                parts.storage.delete([path])


def _finished_work(parts: Parts) -> None:
    # Listed before the jobs are read, so that a job that starts in between keeps its files.
    folders, videos = set(parts.work.glob("*")), parts.storage.videos()
    if not (folders or videos):
        return
    unfinished = parts.queue.unfinished()
    for folder in folders - {parts.work_folder(job.id, job.generation) for job in unfinished}:
        shutil.rmtree(folder, ignore_errors=True)
    waiting = {job.id for job in unfinished}
    for video in (video for video in videos if video.name not in waiting):
        with suppress(FileNotFoundError):
            if parts.queue.finished(video.name) or time.time() - video.stat().st_mtime > _ARRIVING_SECONDS:
                # A cancelled job's checkpoint holds frames.
                with parts.database.write() as (connection, _):
                    connection.execute(footage.update().filter_by(job=video.name).values(checkpoint=None))
                parts.storage.delete([video])
