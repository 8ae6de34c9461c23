"""Takes in one file: reads it, sees whether the gallery has it, and decodes it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from PIL import Image

from index import renditions
from index.database import Database
from index.schema import items, microseconds
from models.encoder import Encoder
from models.errors import NotFoundError
from models.pictures import FORMATS, SUFFIXES, PictureError, decode

MAX_FILE_BYTES = 256 << 20
MAX_FILENAME = 1000
EXISTING = sa.select(items.c.id).where(items.c.upload == sa.bindparam("upload"))


@dataclass(frozen=True)
class Upload:
    filename: str
    size: int
    read: Callable[[], bytes]
    camera: str | None = None
    captured_at: datetime | None = None

    @classmethod
    def of_file(cls, name: str, path: Path, camera: str | None = None, captured_at: datetime | None = None) -> Self:
        # A file that has gone since it was listed is rejected when it is read.
        return cls(name, path.stat().st_size if path.exists() else 0, path.read_bytes, camera, captured_at)


@dataclass
class Outcome:
    filename: str
    status: Literal["added", "duplicate", "rejected"]
    ids: list[int] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Accepted:
    """A new picture, ready to be embedded and stored."""

    upload: Upload
    filename: str
    key: str
    digest: str
    content: bytes
    thumbnail: bytes
    # Only the network's input is kept, since a batch of decoded pictures could fill the memory.
    prepared: NDArray[np.uint8]
    prepared_by: Encoder

    def input_for(self, encoder: Encoder) -> NDArray[np.uint8]:
        return self.prepared if encoder is self.prepared_by else encoder.prepare(decode(self.content))


def take_in(upload: Upload, database: Database, encoder: Encoder) -> Accepted | Outcome:
    # A name from a file system need not be valid Unicode, and PostgreSQL stores no NUL.
    filename = upload.filename.encode(errors="replace").decode().replace("\0", "?")[-MAX_FILENAME:]
    if upload.size > MAX_FILE_BYTES:
        return Outcome(filename, "rejected", error=f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
    try:
        content = upload.read()
        digest = hashlib.sha256(content).hexdigest()
        origin = [digest, upload.camera, upload.captured_at and microseconds(upload.captured_at)]
        key = hashlib.sha256(json.dumps(origin).encode()).hexdigest()
        if existing := database.rows(EXISTING, upload=key):
            return Outcome(filename, "duplicate", [row.id for row in existing])
        picture = decode(content)
    except (PictureError, OSError) as error:
        return Outcome(filename, "rejected", error=str(error))
    return Accepted(
        upload, filename, key, digest, content, renditions.thumbnail(picture), encoder.prepare(picture), encoder
    )


def find_files(paths: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each file that is named, and the pictures under each folder, with the name it gets in the gallery."""
    for path in paths:
        if path.is_dir():
            yield from ((file.relative_to(path).as_posix(), file) for file in _pictures_under(path))
        elif path.is_file():
            yield path.name, path
        else:
            raise NotFoundError(f"{path} is not a file or a folder.")


def _pictures_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # Hidden files and these folders hold other programs' thumbnails and resource forks.
        if path.name.startswith(".") or path.name in ("__MACOSX", "@eaDir"):
            continue
        if path.is_dir():
            if not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
                yield from _pictures_under(path)
        elif path.is_file() and (path.suffix.lower() in SUFFIXES or _starts_as_picture(path)):
            yield path


def _starts_as_picture(path: Path) -> bool:
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
