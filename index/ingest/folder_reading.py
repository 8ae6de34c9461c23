"""Reads the files of a watched folder: each once, and one that has grown or been renamed from where it had got to."""

import logging
import os
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from index.ingest.folder_files import FolderFile, Seen, SeenFiles
from index.ingest.folders import kind_of_file
from index.ingest.footage import Footage, FootageOutcome, begin_at
from index.ingest.frames import VideoError
from index.ingest.growing import GrowingFile, UnreadableError
from index.ingest.live_camera import LiveCamera
from index.ingest.pictures import Postponed, Upload, storable_name
from index.ingest.video import Video
from index.ingest.video_recording import identify, read_recording
from index.ingest.writer import add_pictures
from index.store import cameras, outages, recordings
from index.store.database import Row
from index.store.jobs import MOST_CRASHES
from index.store.schema import now
from models.support.errors import ConflictError, NotFoundError, UnavailableError

# A video is known again by this many first packets.
_OPENING_PACKETS = 250
# A file that has stopped growing with more than this unread joins the backlog, and makes way for those that grow.
_LONG_SECONDS = 120
log = logging.getLogger(__name__)


class _HaltedError(Exception):
    """The reading has to stop for now."""


class _Opened(NamedTuple):
    # What is known of the same video, which may have been shorter or had another name.
    earlier: Seen | None
    opening: tuple[int, str]
    start: datetime
    length: float
    # Several tracks are read one after another, and so only once the file is whole.
    can_be_followed: bool


class FolderReader:
    """Several threads may each be reading a file."""

    def __init__(self, live: LiveCamera) -> None:
        self._live, self._parts, self._camera, self._seen = live, live.parts, live.record.name, SeenFiles(live)
        self._halt, self._unreadable = threading.Event(), set[str]()
        # By inode, when the recorder wrote the place that has been reached in a file that is being followed.
        self._reached: dict[str, datetime] = {}
        self.has_stored = False

    def has_read(self, file: FolderFile) -> bool:
        return bool((seen := self._seen.get(file)) and seen.done and seen.is_of(file)) or file.name in self._unreadable

    def passed_over(self, files: Sequence[FolderFile]) -> int:
        return len(self._unreadable) + sum(seen.passed_over for file in files if (seen := self._seen.get(file)))

    def unread_since(self, file: FolderFile) -> datetime:
        """When the recorder wrote what has yet to be read of it."""
        return self._reached.get(file.inode) or file.modified_at

    def tidy(self, files: Sequence[FolderFile]) -> None:
        """Files that could not be opened are tried again after this."""
        self._seen.tidy(files)
        self._unreadable = set()

    def halt(self) -> None:
        self._halt.set()

    def read(self, file: FolderFile) -> None:
        path = file.folder / file.name
        # A folder on the way may have become a link since it was listed.
        if Path(os.path.realpath(path)) != path:
            return
        try:
            kind, content = kind_of_file(path, "auto"), GrowingFile(path, self._halted)
        except OSError as error:
            self._put_off(file, error)
            return
        file = file.as_of(content.status)
        content.is_live = file.is_live
        try:
            with content, suppress(_HaltedError):
                if kind == "video":
                    self._read_video(file, content)
                elif kind:
                    self._read_picture(file, content)
                else:
                    self._pass_over(file, "It is not a picture or a video in a known format.")
        except UnreadableError as error:
            self._put_off(file, error)

    def _halted(self) -> bool:
        return self._halt.is_set() or self._live.halted()

    def _pass_over(self, file: FolderFile, reason: str | None) -> None:
        if file.is_settled:
            log.warning("file passed over", extra={"fields": {"file": file.name, "reason": reason}})
            self._seen.save(file, passed_over=True)

    def _put_off(self, file: FolderFile, error: OSError) -> None:
        # One that is not found has just been deleted by the recorder.
        if not isinstance(error, FileNotFoundError):
            log.warning("file cannot be read", extra={"fields": {"file": file.name, "reason": error.strerror}})
            self._unreadable.add(file.name)

    def _advance(self, moment: datetime) -> None:
        # A file's name may give any time at all.
        moment = min(moment, now())
        self._live.last_frame_at = max(moment, self._live.last_frame_at or moment)

    def _read_picture(self, file: FolderFile, content: GrowingFile) -> None:
        upload = Upload(file.name, file.size, content.read, self._camera, written_at=file.modified_at)
        (outcome,) = add_pictures(self._parts, [upload], f"camera {self._camera}", skip_erased=True)
        if isinstance(outcome, Postponed):
            raise UnavailableError(outcome.error)
        if outcome.status == "rejected" and outcome.code != "nobody_found":
            self._pass_over(file, outcome.error)
        else:
            self._advance(file.modified_at)
            self._seen.save(file)
            self.has_stored = True

    def _read_video(self, file: FolderFile, content: GrowingFile) -> None:
        try:
            opened = self._open(file, content)
        except VideoError as error:
            # An MP4 cannot be opened until it is whole.
            if file.is_settled:
                self._reject(file, self._seen.get(file), str(error))
            return
        earlier, video = opened.earlier, Footage(file.name, content, self._camera, growing=content)
        unchanged = earlier if earlier and earlier.is_of(file) else None
        attempts = unchanged.attempts + 1 if unchanged else 1
        if unchanged and unchanged.done:
            # It has only been renamed.
            self._seen.save(file, **unchanged.model_dump(include={"upload", "opening", "passed_over"}))
        elif attempts > MOST_CRASHES:
            self._reject(file, earlier, f"Reading it failed {MOST_CRASHES} times. The log may have the cause.")
        elif (opened.can_be_followed or file.is_settled) and (recording := self._begin(file, video, opened, attempts)):
            self._read_on(file, video, recording, opened.opening)

    def _open(self, file: FolderFile, content: GrowingFile) -> _Opened:
        """A recorder may write another video under an old name or inode, so only the packets tell which it is."""
        zone = cameras.look_up(self._parts.database, self._camera, self._parts.zone).zone
        with Video(content) as video:
            candidates = self._seen.candidates(file)
            same = (
                seen for seen in candidates if not seen.had_packets or video.opening(seen.opening[0]) == seen.opening
            )
            earlier, length = next(same, None), video.length()
            start = video.recorded_at(file.name, zone) or file.modified_at - timedelta(seconds=length)
            opening = video.opening(_OPENING_PACKETS)
            return _Opened(earlier, opening, start, length, opening[0] > 0 and len(video.tracks) == 1)

    def _begin(self, file: FolderFile, video: Footage, opened: _Opened, attempts: int) -> Row | None:
        """The recording to read it into, or None if there is nothing to read."""
        earlier, name = opened.earlier, storable_name(file.name)
        read_before = earlier if earlier and earlier.had_packets else None
        identity = None if read_before else identify(self._parts, video)
        with self._parts.database.write() as (connection, _):
            recording = recordings.by_key(connection, earlier.upload) if earlier and earlier.upload else None
            same, erased = recordings.find(connection, identity) if identity else (None, False)
            if erased or (same and same.seconds_read is not None):
                log.info("file known already", extra={"fields": {"file": file.name}})
                if recording:
                    recordings.update(connection, recording.id, error="The same video has been added before.")
                self._seen.note(connection, file, Seen.of(file))
                return None
            if recording := same or recording:
                again = {"status": "unfinished", "error": None, "captured_at": recording.captured_at or opened.start}
                recording = recordings.update(connection, recording.id, filename=name, **again)
            elif read_before and file.size == read_before.size:
                # Its recording has been erased.
                self._seen.note(connection, file, Seen.of(file, upload=read_before.upload, opening=opened.opening))
                return None
            else:
                key, described = secrets.token_hex(32), {"filename": name, "captured_at": opened.start}
                recording = recordings.create(connection, key, "video", self._camera, **described)
                if identity:
                    recordings.add_keys(connection, {identity.key: recording.id})
                if read_before:
                    # What it held so far has been erased, but those who come from now on have not.
                    begin_at(connection, key, opened.length)
            seen = Seen.of(file, done=False, upload=recording.upload, opening=opened.opening, attempts=attempts)
            self._seen.note(connection, file, seen)
        return recording

    def _read_on(self, file: FolderFile, video: Footage, recording: Row, opening: tuple[int, str]) -> None:
        content, known = video.growing, {"upload": recording.upload, "opening": opening}
        assert content

        def report(stage: str, done: int, total: int) -> None:
            if self._halted():
                raise _HaltedError
            if content.is_live:
                if (unread := content.seconds_unread(done)) > _LONG_SECONDS and content.has_settled:
                    raise _HaltedError
                self._reached[file.inode] = now() - timedelta(seconds=unread)
            if done:
                self._advance(recording.captured_at + timedelta(seconds=done))

        def guard(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
            if self._halted():
                raise _HaltedError
            self._live.require_lease(connection)
            if outcome and outcome.captured_at:
                end = outcome.captured_at + timedelta(seconds=outcome.seconds_read)
                outages.settle_around(connection, self._live.record, outcome.captured_at, end)
                self._advance(end)
                self.has_stored = True

        try:
            read_recording(self._parts, recording.id, video, None, report, guard)
        except VideoError:
            self._seen.save(file, passed_over=True, **known)
        except (NotFoundError, ConflictError):
            # It was erased meanwhile, or another process is reading it. The next listing finds out which.
            self._seen.save(file, done=False, **known)
        except (_HaltedError, UnavailableError, OSError, sa.exc.OperationalError):
            # These are not the video's fault, so the attempt does not count.
            with suppress(sa.exc.DBAPIError):
                self._seen.save(file, done=False, **known)
            raise
        else:
            # So that `passerby add` knows it, and so does this folder if it is moved.
            identity, read = identify(self._parts, video), Seen.of(file.as_of(content.status), **known)
            with self._parts.database.write() as (connection, _):
                # The recorder may have gone on, or begun another video, since the end was read.
                if read.is_of(file.as_of(os.fstat(content.fileno()))):
                    recordings.add_identity(connection, recording.upload, identity)
                self._seen.note(connection, file, read)
        finally:
            self._reached.pop(file.inode, None)

    def _reject(self, file: FolderFile, earlier: Seen | None, error: str) -> None:
        """It gets a recording that says why, which is read into if the file becomes whole."""
        with self._parts.database.write() as (connection, _):
            recording = recordings.by_key(connection, earlier.upload) if earlier and earlier.upload else None
            # What was read to its end under this name was another video.
            if not recording or (earlier and earlier.had_packets and earlier.done):
                key, name = secrets.token_hex(32), storable_name(file.name)
                recording = recordings.create(connection, key, "video", self._camera, filename=name)
            recordings.stopped(connection, recording.id, "rejected", error)
            self._seen.note(connection, file, Seen.of(file, upload=recording.upload, passed_over=True))
