"""Reads the files of a watched folder: each once, and one that has grown or been renamed from where it had got to."""

import hashlib
import logging
import os
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel

from index.ingest.folders import kind_of_file
from index.ingest.footage import Footage, FootageOutcome, begin_at
from index.ingest.frames import VideoError
from index.ingest.growing import GrowingFile, UnreadableError
from index.ingest.pictures import Postponed, Upload, storable_name
from index.ingest.post import Post
from index.ingest.video import Video
from index.ingest.video_recording import identify, read_recording
from index.ingest.writer import add_pictures
from index.store import cameras, outages, recordings
from index.store.database import Row, chunks
from index.store.jobs import MOST_CRASHES
from index.store.schema import folder_files, footage, now
from index.store.schema import recordings as recordings_table
from models.support.errors import ConflictError, NotFoundError, UnavailableError

# A video is known again by this many first packets.
_OPENING_PACKETS = 250
# A longer gap between two videos is an outage.
_GAP = timedelta(seconds=10)
# The checkpoint of a finished file holds frames, and is kept this long in case the file grows after all.
_MAY_GROW = timedelta(minutes=10)
log = logging.getLogger(__name__)


class HaltedError(Exception):
    """The reading has to stop for now."""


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
    # For a video: its recording's key, its first packets, and how often reading it began without an end.
    upload: str | None = None
    opening: tuple[int, str] = (0, "")
    attempts: int = 0

    def is_of(self, file: FolderFile) -> bool:
        return (self.size, self.modified) == (file.size, file.modified)


class FolderFiles:
    def __init__(self, post: Post) -> None:
        self._post, self._parts, self._camera = post, post.parts, post.camera.folded
        rows = self._parts.database.rows(sa.select(folder_files).filter_by(camera=self._camera))
        self._seen = {row.path: Seen.model_validate(row.seen) for row in rows}
        self._halt, self._missing, self._unreadable = threading.Event(), set[str](), set[str]()
        # By inode, when the recorder wrote the place that has been reached in a file that is being followed.
        self._reached: dict[str, datetime] = {}
        self.has_stored = False

    def has_read(self, file: FolderFile) -> bool:
        key = file.key
        return bool((seen := self._seen.get(key)) and seen.done and seen.is_of(file)) or key in self._unreadable

    def passed_over(self, files: Sequence[FolderFile]) -> int:
        return len(self._unreadable) + sum(seen.passed_over for file in files if (seen := self._seen.get(file.key)))

    def unread_since(self, file: FolderFile) -> datetime:
        """When the recorder wrote what has yet to be read of it."""
        return self._reached.get(file.inode) or file.modified_at

    def halt(self) -> None:
        self._halt.set()

    def read(self, file: FolderFile) -> None:
        path = file.folder / file.name
        # A folder on the way may have become a link since it was listed.
        if Path(os.path.realpath(path)) != path:
            return
        try:
            kind, content = kind_of_file(path, "auto"), GrowingFile(path, file.is_live, self._halted)
        except OSError as error:
            self._put_off(file, error)
            return
        try:
            with content, suppress(HaltedError):
                if kind == "video":
                    self._read_video(file, content)
                elif kind:
                    self._read_picture(file, content)
                else:
                    self._pass_over(file, "It is not a picture or a video in a known format.")
        except UnreadableError as error:
            self._put_off(file, error)

    def tidy(self, files: Sequence[FolderFile]) -> None:
        """Forget the files that were missing last time too. One that comes back is known by its hash."""
        listed = {file.key: file for file in files}
        missing = self._seen.keys() - listed.keys()
        gone, self._missing, self._unreadable = list(missing & self._missing), missing, set()
        there = {seen.upload: file for key, file in listed.items() if (seen := self._seen.get(key))}
        cut_off = {self._seen[key].upload for key in gone if not self._seen[key].done} - there.keys()
        mine = sa.select(recordings_table.c.upload).filter_by(camera=self._post.camera.name)
        finished = mine.where(recordings_table.c.status != "unfinished")
        holding = sa.select(footage.c.upload).where(footage.c.checkpoint.is_not(None), footage.c.upload.in_(finished))
        with self._parts.database.write() as (connection, _):
            for some in chunks(gone):
                forgetting = folder_files.delete().filter_by(camera=self._camera)
                connection.execute(forgetting.where(folder_files.c.path.in_(some)))
            for recording in filter(None, (recordings.by_key(connection, upload or "") for upload in cut_off)):
                recordings.stopped(connection, recording.id, "failed", "The file went before it was read to its end.")
            for upload in connection.scalars(holding).all():
                if upload not in there or now() - there[upload].modified_at > _MAY_GROW:
                    connection.execute(footage.update().filter_by(upload=upload).values(checkpoint=None))
        for key in gone:
            del self._seen[key]

    def _halted(self) -> bool:
        return self._halt.is_set() or self._post.halted()

    def _note(self, connection: sa.Connection, file: FolderFile, **more: object) -> Seen:
        self._post.require_lease(connection)
        seen = Seen.model_validate({"inode": file.inode, "size": file.size, "modified": file.modified} | more)
        row = {"camera": self._camera, "path": file.key}
        connection.execute(folder_files.delete().filter_by(**row))
        connection.execute(folder_files.insert(), row | {"seen": seen.model_dump()})
        return seen

    def _finish(self, file: FolderFile, **more: object) -> None:
        with self._parts.database.write() as (connection, _):
            seen = self._note(connection, file, **more)
        self._seen[file.key] = seen

    def _pass_over(self, file: FolderFile, reason: str | None) -> None:
        if file.is_settled:
            log.warning("file passed over", extra={"fields": {"file": file.name, "reason": reason}})
            self._finish(file, passed_over=True)

    def _put_off(self, file: FolderFile, error: OSError) -> None:
        """Until the next `tidy`. The recorder may just have deleted it."""
        if not isinstance(error, FileNotFoundError):
            log.warning("file cannot be read", extra={"fields": {"file": file.name, "reason": error.strerror}})
            self._unreadable.add(file.key)

    def _advance(self, moment: datetime) -> None:
        """A file's name may give any time at all."""
        self._post.last_frame_at = max(min(moment, now()), self._post.last_frame_at or min(moment, now()))

    def _read_picture(self, file: FolderFile, content: GrowingFile) -> None:
        upload = Upload(file.name, file.size, content.read, self._post.camera.name)
        (outcome,) = add_pictures(self._parts, [upload], f"camera {self._post.camera.name}", skip_erased=True)
        if isinstance(outcome, Postponed):
            raise UnavailableError(outcome.error)
        if outcome.status == "rejected" and outcome.code != "nobody_found":
            return self._pass_over(file, outcome.error)
        self._advance(file.modified_at)
        self.has_stored = True
        return self._finish(file)

    def _read_video(self, file: FolderFile, content: GrowingFile) -> None:
        earlier = self._seen.get(file.key)
        try:
            earlier, opening, start = self._recognise(file, content)
        except VideoError as error:
            # An MP4 cannot be opened until it is whole.
            return self._reject(file, earlier, str(error)) if file.is_settled else None
        if not (opening[0] or file.is_settled):
            return None
        if earlier and earlier.done and earlier.is_of(file) and not earlier.passed_over:
            return self._finish(file, upload=earlier.upload, opening=earlier.opening)  # it has been renamed
        attempts = earlier.attempts + 1 if earlier and earlier.is_of(file) else 1
        if attempts > MOST_CRASHES:
            return self._reject(file, earlier, f"Reading it failed {MOST_CRASHES} times. The log may have the cause.")
        video = Footage(file.name, content, self._post.camera.name, growing=content)
        if not (recording := self._begin(file, video, earlier, opening, start, attempts)):
            return self._finish(
                file, upload=earlier.upload if earlier and earlier.opening[0] else None, opening=opening
            )
        return self._read_on(file, video, recording, opening)

    def _recognise(self, file: FolderFile, content: GrowingFile) -> tuple[Seen | None, tuple[int, str], datetime]:
        """What is known of it under this name or another, its first packets, and its start.

        A recorder may write another video under an old name or inode, so only the packets tell.
        """
        zone = cameras.look_up(self._parts.database, self._post.camera.name, self._parts.zone).zone
        alike = [self._seen.get(file.key), *(seen for seen in list(self._seen.values()) if seen.inode == file.inode)]
        content.seek(0)
        with Video(content) as video:
            opening = video.opening(_OPENING_PACKETS)
            # One that could not be opened before has no packets to compare.
            same = (seen for seen in alike if seen and seen.upload and seen.size <= file.size)
            earlier = next((s for s in same if not s.opening[0] or video.opening(s.opening[0]) == s.opening), None)
            start = video.recorded_at(file.name, zone) or file.modified_at - timedelta(seconds=video.length())
        return earlier, opening, start

    def _begin(
        self,
        file: FolderFile,
        video: Footage,
        earlier: Seen | None,
        opening: tuple[int, str],
        start: datetime,
        attempts: int,
    ) -> Row | None:
        """The recording to read it into, or None if there is nothing to read."""
        # What gave no packets has nobody in it, so it may be read even though its recording has been erased.
        was_read = bool(earlier and earlier.opening[0])
        identity, name, length = None if was_read else identify(self._parts, video), storable_name(file.name), None
        if earlier and was_read and file.is_live and file.size > earlier.size:
            video.file.seek(0)
            with Video(video.file) as opened:
                length = opened.length()
        with self._parts.database.write() as (connection, _):
            recording = recordings.by_key(connection, earlier.upload) if earlier and earlier.upload else None
            same, erased = recordings.find(connection, identity) if identity else (None, False)
            if erased or (same and same.seconds_read is not None):
                log.info("file known already", extra={"fields": {"file": file.name}})
                if recording:
                    recordings.update(connection, recording.id, error="The same video has been added before.")
                return None
            if recording := same or recording:
                again = {"status": "unfinished", "error": None, "captured_at": recording.captured_at or start}
                recording = recordings.update(connection, recording.id, filename=name, **again)
            elif was_read and length is None:
                return None  # it has been erased
            else:
                key = secrets.token_hex(32)
                recording = recordings.create(connection, key, "video", video.camera, filename=name, captured_at=start)
                if identity and file.is_settled:
                    recordings.add_keys(connection, {identity.key: recording.id})
                if length is not None:
                    # What it held so far has been erased, but those who come from now on have not.
                    begin_at(connection, key, length)
            seen = self._note(connection, file, done=False, upload=recording.upload, opening=opening, attempts=attempts)
        self._seen[file.key] = seen
        return recording

    def _read_on(self, file: FolderFile, video: Footage, recording: Row, opening: tuple[int, str]) -> None:
        content = video.growing
        assert content

        def report(stage: str, done: int, total: int) -> None:
            if self._halted():
                raise HaltedError
            if content.is_live:
                self._reached[file.inode] = now() - timedelta(seconds=content.seconds_unread(done))
            if done:
                self._advance(recording.captured_at + timedelta(seconds=done))

        def guard(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
            if self._halted():
                raise HaltedError
            self._post.require_lease(connection)
            self.has_stored |= outcome is not None
            if outcome and outcome.captured_at:
                self._note_gaps(connection, outcome.captured_at, timedelta(seconds=outcome.seconds_read))

        known = {"upload": recording.upload, "opening": opening}
        try:
            outcome = read_recording(self._parts, recording.id, video, None, report, guard)
        except VideoError:
            return self._finish(file, passed_over=True, **known)
        except (NotFoundError, ConflictError):
            # It was erased meanwhile, or another process is reading it. The next listing finds out which.
            return self._finish(file, done=False, **known)
        except (HaltedError, UnavailableError, OSError, sa.exc.OperationalError):
            # These are not the video's fault, so the attempt does not count.
            with suppress(Exception):
                self._finish(file, done=False, **known)
            raise
        finally:
            self._reached.pop(file.inode, None)
        if outcome.captured_at:
            self._advance(outcome.captured_at + timedelta(seconds=outcome.seconds_read))
        # So that `passerby add` knows it, and so does this folder if it is moved.
        identity = identify(self._parts, video)
        with suppress(NotFoundError), self._parts.database.write() as (connection, _):
            recordings.update(connection, recording.id, digest=identity.digest)
            recordings.add_keys(connection, {identity.key: recording.id})
        return self._finish(file._replace(size=content.status.st_size, modified=content.status.st_mtime_ns), **known)

    def _reject(self, file: FolderFile, earlier: Seen | None, error: str) -> None:
        """It gets a recording that says why, which is read into if the file becomes whole."""
        with self._parts.database.write() as (connection, _):
            recording = recordings.by_key(connection, earlier.upload) if earlier and earlier.upload else None
            # One with packets was another video under the same name, unless it is the very one that stopped the worker.
            if not recording or (earlier and earlier.opening[0] and earlier.done):
                name, camera = storable_name(file.name), self._post.camera.name
                recording = recordings.create(connection, secrets.token_hex(32), "video", camera, filename=name)
            recordings.stopped(connection, recording.id, "rejected", error)
            seen = self._note(connection, file, upload=recording.upload, passed_over=True)
        self._seen[file.key] = seen

    def _note_gaps(self, connection: sa.Connection, start: datetime, length: timedelta) -> None:
        """Files are read in any order, so each settles what lies between it and its neighbours."""
        table, end = recordings_table, start + length
        read = sa.select(table.c.captured_at, table.c.seconds_read).filter_by(camera=self._post.camera.name)
        read = read.where(table.c.seconds_read.is_not(None)).limit(1)
        before = connection.execute(
            read.where(table.c.captured_at < start).order_by(table.c.captured_at.desc())
        ).first()
        after = connection.execute(read.where(table.c.captured_at > start).order_by(table.c.captured_at)).first()
        since = min(before.captured_at + timedelta(seconds=before.seconds_read), start) if before else start
        until = max(after.captured_at, end) if after else end
        outages.clear(connection, self._camera, since, until)
        for stopped, resumed in ((since, start), (end, until)):
            if resumed - stopped > _GAP:
                outages.add(connection, self._camera, stopped, resumed, "no_recording")
