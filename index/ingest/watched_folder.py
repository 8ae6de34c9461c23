"""Keeps up with a folder that a recorder writes into. It only ever reads there."""

import logging
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from index.ingest.folder_files import FolderFile
from index.ingest.folder_reading import FolderReader
from index.ingest.folders import is_litter, under_root
from index.ingest.growing import SETTLE_SECONDS
from index.ingest.live_camera import LiveCamera
from index.ingest.stream import SourceError
from index.store.schema import now
from models.runtime.priority import yield_to_searches
from models.support.errors import PasserbyError

# A large folder is listed less often, so that listing takes at most this share of the time.
_LIST_SECONDS, _LISTING_SHARE = 0.5, 0.05
# A recorder starts its next file while the last one is still being waited on.
_GROWING_AT_ONCE = 3
# More than can be read before the next listing.
_OFFERED_AT_ONCE = 200
# What is known of a file is kept this long after it has gone, in case it comes back under another name.
_MISSED_SECONDS = 60
log = logging.getLogger(__name__)


def read_folder(live: LiveCamera, root: Path | None) -> None:
    """Until the camera is halted. Files that grow are read as they do, and beside them the others, newest first."""
    live.last_frame_at = live.last_frame_at or live.record.last_frame_at
    listing, reader = _Listing(live.record.folder, root, {live.parts.root, live.parts.storage.root}), FolderReader(live)
    live.warm_up()
    growing, settled = _Lane(_GROWING_AT_ONCE), _Lane(1, in_background=True)
    tidied_at = time.monotonic()
    try:
        while not live.halted():
            started = time.monotonic()
            files = listing.files()
            listing_took = time.monotonic() - started
            busy = growing.reading() | settled.reading()
            unread = [file for file in files if not reader.has_read(file)]
            unread.sort(key=lambda file: file.modified, reverse=True)
            # After a fault, being able to list the folder is no sign that its files can be stored.
            if reader.has_stored or not (unread and live.had_fault):
                live.up(now())
            waiting = [file for file in unread if file.inode not in busy]
            growing.offer(reader, [file for file in waiting if file.is_live])
            settled.offer(reader, [file for file in waiting if file.is_settled])
            live.waiting_since = min(map(reader.unread_since, unread), default=None)
            live.passed_over = len(listing.passed_over) + reader.passed_over(files)
            if time.monotonic() - tidied_at > _MISSED_SECONDS:
                reader.tidy(files)
                tidied_at = time.monotonic()
            live.stop.wait(max(_LIST_SECONDS, listing_took / _LISTING_SHARE))
    finally:
        reader.halt()
        growing.close()
        settled.close()


class _Lane:
    """Reads some files at a time. A fault that is not the file's is raised by `reading`."""

    def __init__(self, width: int, in_background: bool = False) -> None:
        self._threads = ThreadPoolExecutor(width, initializer=yield_to_searches if in_background else None)
        self._offered: dict[Future[None], FolderFile] = {}

    def reading(self) -> set[str]:
        """Their inodes. Those that have not been begun are taken back, since newer ones may have come."""
        for future in [future for future in self._offered if future.cancel() or future.done()]:
            del self._offered[future]
            if not future.cancelled():
                future.result()
        return {file.inode for file in self._offered.values()}

    def offer(self, reader: FolderReader, files: list[FolderFile]) -> None:
        self._offered |= {self._threads.submit(reader.read, file): file for file in files[:_OFFERED_AT_ONCE]}

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


@dataclass
class _Listing:
    folder: str
    root: Path | None
    # Passerby's own folders, whose scenes and clips would be read in again without end.
    own: set[Path]
    # By name, why. Each is logged once.
    passed_over: dict[str, str] = field(default_factory=dict)
    # By name: its size and its time when last listed, and since when by our clock, as a NAS may have another.
    _seen: dict[str, tuple[int, int, float]] = field(default_factory=dict)
    # The names in the first listing. A file that is moved in later is new, whatever its time says.
    _backlog: set[str] | None = None

    def files(self) -> list[FolderFile]:
        try:
            folder = under_root(self.folder, self.root)
            if self.own.intersection([folder, *folder.parents]):
                raise PasserbyError("It is Passerby's own.")
            passed_over: dict[str, str] = {}
            found = dict(_walk(folder, "", self.own, passed_over))
        except PasserbyError as error:
            raise SourceError("The camera's folder is gone, or does not lie where it may.") from error
        except OSError as error:
            raise SourceError(f"The camera's folder cannot be read: {error.strerror}.") from error
        for name in passed_over.keys() - self.passed_over.keys():
            log.warning("file passed over", extra={"fields": {"file": name, "reason": passed_over[name]}})
        self.passed_over, clock, seen, files = passed_over, time.monotonic(), {}, []
        self._backlog = set(found) if self._backlog is None else self._backlog & found.keys()
        for name, status in found.items():
            size, modified, since = self._seen.get(name, (math.inf, None, clock))
            unchanged = (size, modified) == (status.st_size, status.st_mtime_ns)
            seen[name] = status.st_size, status.st_mtime_ns, since if unchanged else clock
            is_settled = unchanged and clock - since >= SETTLE_SECONDS
            # One that changes without growing is being filled in, and its end is not yet what it will be.
            is_recent = name not in self._backlog or time.time() - status.st_mtime < SETTLE_SECONDS
            is_live = status.st_size > size or (unchanged and is_recent and not is_settled)
            files.append(FolderFile.of(name, folder, status, is_live, is_settled))
        self._seen = seen
        return files


def _walk(
    folder: Path, prefix: str, own: set[Path], passed_over: dict[str, str]
) -> Iterator[tuple[str, os.stat_result]]:
    """No link is followed: it could lead out of the root, or to a file that is read under its own name too."""
    with os.scandir(folder) as listed:
        entries = [entry for entry in listed if not is_litter(entry.name)]
    for entry in entries:
        name = prefix + entry.name
        try:
            if entry.is_dir(follow_symlinks=False):
                if Path(entry.path) not in own:
                    yield from _walk(Path(entry.path), f"{name}/", own, passed_over)
            elif entry.is_file(follow_symlinks=False):
                yield name, entry.stat(follow_symlinks=False)
            else:
                passed_over[name] = "It is a link, a pipe or a device."
        except FileNotFoundError:
            continue  # the recorder has just deleted it
        except OSError as error:
            passed_over[name] = f"It cannot be read: {error.strerror}."
