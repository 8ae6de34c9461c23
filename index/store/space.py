"""Keeps a little of the disk in hand, since a deletion has to write before it frees anything."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from models.support.files import write_whole

RESERVE = "passerby.reserve"
_MOST_BYTES, _SHARE = 8 << 20, 8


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
