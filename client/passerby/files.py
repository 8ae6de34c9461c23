"""The forms in which a file may be given."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias, TypeVar, cast

# A path, the bytes, an open file, or a name and the bytes.
File: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | tuple[str, bytes]
Named: TypeAlias = tuple[str, bytes]
T = TypeVar("T")
BATCH_BYTES = 64 << 20


def several(files: File | Iterable[File]) -> list[File]:
    named = isinstance(files, tuple) and [type(part) for part in files] == [str, bytes]
    if named or isinstance(files, str | os.PathLike | bytes) or hasattr(files, "read"):
        return [cast(File, files)]
    return list(files)


def _name(file: object) -> str:
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    text = Path(name).name if isinstance(name, str | os.PathLike) else "upload"
    # A name from a file system need not be valid Unicode.
    return text.encode(errors="replace").decode()


def read(file: File) -> Named:
    if isinstance(file, tuple):
        return file
    if isinstance(file, str | os.PathLike):
        return _name(file), Path(file).read_bytes()
    return _name(file), file if isinstance(file, bytes) else file.read()


@contextmanager
def streamed(file: File) -> Iterator[tuple[str, bytes | IO[bytes]]]:
    """For a file that may not fit in memory. A pipe is read whole, since a retry could not go back to its start."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            yield _name(file), opened
    elif isinstance(file, tuple | bytes) or not file.seekable():
        yield read(file)
    else:
        yield _name(file), file


def batches(files: Iterable[tuple[File, T]], most: int) -> Iterator[list[tuple[Named, T]]]:
    """Reads as many files at a time as go in one request. Each keeps what came with it."""
    batch, size = list[tuple[Named, T]](), 0
    for file, more in files:
        batch.append((named := read(file), more))
        size += len(named[1])
        if len(batch) == most or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
