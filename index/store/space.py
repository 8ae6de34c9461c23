"""Keeps a little of the disk in hand, since a deletion has to write before it frees anything."""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from models.support.files import write_whole

RESERVE = "passerby.reserve"
_MOST_BYTES, _SHARE = 8 << 20, 8
_KEEP_FREE_BYTES, _KEEP_FREE_SHARE = 2 * 10**9, 10


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(getattr(error, "orig", None), "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


def _margin(folder: Path) -> tuple[int, int]:
    """The bytes that are free, and those to keep in hand."""
    disk = shutil.disk_usage(folder)
    return disk.free, min(_MOST_BYTES, disk.total // _SHARE)


def require_room(folder: Path, size: int) -> None:
    """New files stop short of the last bytes, which the record needs to say that a job is waiting, and why."""
    free, margin = _margin(folder)
    if free < size + margin:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Room(NamedTuple):
    free: int
    # Live cameras pause when less than this is free.
    keep_free: int


def room_for_cameras(folders: Iterable[Path], keep_free_gb: float | None) -> Room:
    """On the tightest of these folders' disks."""

    def room(folder: Path) -> Room:
        disk = shutil.disk_usage(folder)
        usual = max(min(_KEEP_FREE_BYTES, disk.total // _KEEP_FREE_SHARE), 2 * _margin(folder)[1])
        return Room(disk.free, round(keep_free_gb * 1e9) if keep_free_gb else usual)

    return min(map(room, folders), key=lambda room: room.free - room.keep_free)


def keep_reserve(root: Path) -> None:
    """A file that stands in for free space, in case another program fills the disk."""
    free, margin = _margin(root)
    if free > 3 * margin and not (root / RESERVE).exists():
        # Another process may be at it too. Random bytes, since some file systems compress.
        with suppress(FileNotFoundError):
            write_whole(root / RESERVE, os.urandom(margin), mode=0o600)


def release_reserve(root: Path) -> None:
    (root / RESERVE).unlink(missing_ok=True)


def release_if_full(root: Path) -> None:
    """Even opening the database takes a little room."""
    free, margin = _margin(root)
    if free < margin // _SHARE:
        release_reserve(root)
