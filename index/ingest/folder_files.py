"""What is known of each file in a watched folder, so that none is read twice."""

import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel

from index.ingest.live_camera import LiveCamera
from index.store import recordings
from index.store.database import chunks
from index.store.schema import folder_files, footage, now
from index.store.schema import recordings as recordings_table

# The checkpoint of a finished file holds frames, and is kept this long in case the file grows after all.
_MAY_GROW = timedelta(minutes=10)


class FolderFile(NamedTuple):
    name: str
    folder: Path
    inode: str
    size: int
    modified: int  # in nanoseconds
    # It may be read as far as it has been written. Only once it has settled is it taken to be whole.
    is_live: bool
    is_settled: bool

    @classmethod
    def of(cls, name: str, folder: Path, status: os.stat_result, is_live: bool, is_settled: bool) -> Self:
        inode = f"{status.st_dev}:{status.st_ino}" if status.st_ino else name
        return cls(name, folder, inode, status.st_size, status.st_mtime_ns, is_live, is_settled)

    def as_of(self, status: os.stat_result) -> Self:
        """It may have changed since it was listed."""
        same = (self.size, self.modified) == (status.st_size, status.st_mtime_ns)
        return self if same else self.of(self.name, self.folder, status, is_live=True, is_settled=False)

    @property
    def key(self) -> str:
        return hashlib.sha256(os.fsencode(f"{self.folder}/{self.name}")).hexdigest()

    @property
    def modified_at(self) -> datetime:
        return datetime.fromtimestamp(self.modified / 1e9, UTC)


class Seen(BaseModel):
    """A file as it was when it was last read."""

    inode: str
    size: int
    modified: int
    done: bool = True
    passed_over: bool = False
    # For a video: its recording's key, its `Video.opening`, and how often reading it began without an end.
    upload: str | None = None
    opening: tuple[int, str] = (0, "")
    attempts: int = 0

    @classmethod
    def of(cls, file: FolderFile, **more: object) -> Self:
        return cls.model_validate({"inode": file.inode, "size": file.size, "modified": file.modified} | more)

    @property
    def had_packets(self) -> bool:
        return self.opening[0] > 0

    def is_of(self, file: FolderFile) -> bool:
        return (self.size, self.modified) == (file.size, file.modified)


class SeenFiles:
    """One camera's rows of `folder_files`, with a copy in memory that each listing is compared with."""

    def __init__(self, live: LiveCamera) -> None:
        self._live, self._database, self._camera = live, live.parts.database, live.record.folded
        rows = self._database.rows(sa.select(folder_files).filter_by(camera=self._camera))
        self._seen = {row.path: Seen.model_validate(row.seen) for row in rows}
        self._missing: set[str] = set()

    def get(self, file: FolderFile) -> Seen | None:
        return self._seen.get(file.key)

    def candidates(self, file: FolderFile) -> list[Seen]:
        """The videos that it may have grown from, under this name or another."""
        alike = [self.get(file), *(seen for seen in list(self._seen.values()) if seen.inode == file.inode)]
        return [seen for seen in alike if seen and seen.upload and seen.size <= file.size]

    def note(self, connection: sa.Connection, file: FolderFile, seen: Seen) -> None:
        """Call it last in its transaction. If that fails, this object must not be used again."""
        self._live.require_lease(connection)
        row = {"camera": self._camera, "path": file.key}
        connection.execute(folder_files.delete().filter_by(**row))
        connection.execute(folder_files.insert(), row | {"seen": seen.model_dump()})
        self._seen[file.key] = seen

    def save(self, file: FolderFile, **more: object) -> None:
        with self._database.write() as (connection, _):
            self.note(connection, file, Seen.of(file, **more))

    def tidy(self, files: Sequence[FolderFile]) -> None:
        """Forget the files that were missing last time too. One that comes back is known by its hash."""
        listed = {file.key: file for file in files}
        missing = set(self._seen) - listed.keys()
        gone, self._missing = list(missing & self._missing), missing
        there = {seen.upload: file for key, file in listed.items() if (seen := self._seen.get(key))}
        cut_off = {self._seen[key].upload for key in gone if not self._seen[key].done} - there.keys()
        mine = sa.select(recordings_table.c.upload).filter_by(camera=self._live.record.name)
        finished = mine.where(recordings_table.c.status != "unfinished")
        holding = sa.select(footage.c.upload).where(footage.c.checkpoint.is_not(None), footage.c.upload.in_(finished))
        with self._database.write() as (connection, _):
            for some in chunks(gone):
                forgetting = folder_files.delete().filter_by(camera=self._camera)
                connection.execute(forgetting.where(folder_files.c.path.in_(some)))
            for recording in filter(None, (recordings.by_key(connection, upload) for upload in cut_off if upload)):
                recordings.stopped(connection, recording.id, "failed", "The file went before it was read to its end.")
            for upload in connection.scalars(holding).all():
                if upload not in there or now() - there[upload].modified_at > _MAY_GROW:
                    connection.execute(footage.update().filter_by(upload=upload).values(checkpoint=None))
        for key in gone:
            del self._seen[key]
