"""Writes that leave the old file or the new one after a kill or a power cut, never a part."""

import io
import os
import shutil
from pathlib import Path
from typing import IO

PARTIAL = ".partial"


def partial_of(path: Path, writer: str = "") -> Path:
    return path.with_name(f"{path.name}{writer and '.'}{writer}{PARTIAL}")


def write_whole(path: Path, content: bytes | IO[bytes], mode: int = 0o666, writer: str = "") -> None:
    """The next write replaces the part that a kill left. Writers who may meet on one path each give a `writer`."""
    partial = partial_of(path, writer)
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
