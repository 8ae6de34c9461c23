"""Takes in one picture: reads it, sees whether the gallery has it, and gets the people out of it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sa

from index.ingest.scenes import people_in, taken_whole
from index.ingest.sightings import Person
from index.parts import Parts
from index.store.schema import items, microseconds
from models.config import Detect
from models.errors import PasserbyError
from models.pictures import taken_at
from models.runtime.priority import right_of_way

MAX_FILE_BYTES = 256 << 20
MAX_FILENAME = 1000
EXISTING = sa.select(items.c.id).where(items.c.upload == sa.bindparam("upload")).order_by(items.c.id)
NOBODY = "Nobody was found in this scene. If it is a picture of one person, send it with detect=never."


@dataclass(frozen=True)
class Upload:
    filename: str
    size: int
    read: Callable[[], bytes]
    camera: str | None = None
    captured_at: datetime | None = None
    detect: Detect = "auto"

    @classmethod
    def of_file(cls, name: str, path: Path, **origin: Any) -> Self:
        # A file that has gone since it was listed is rejected when it is read.
        return cls(name, path.stat().st_size if path.exists() else 0, path.read_bytes, **origin)


@dataclass
class Outcome:
    filename: str
    status: Literal["added", "duplicate", "rejected"]
    ids: list[int] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Accepted:
    """The people of a new file, ready to be embedded and stored. A video's come `in_parts`."""

    filename: str
    camera: str | None
    key: str
    people: list[Person]
    in_parts: bool = False


def storable_name(filename: str) -> str:
    # A name from a file system need not be valid Unicode, and PostgreSQL stores no NUL.
    return filename.encode(errors="replace").decode().replace("\0", "?")[-MAX_FILENAME:]


def upload_key(digest: str, camera: str | None, captured_at: datetime | None) -> str:
    return hashlib.sha256(json.dumps([digest, camera, captured_at and microseconds(captured_at)]).encode()).hexdigest()


def take_in(upload: Upload, parts: Parts, fingerprint: str) -> Accepted | Outcome:
    right_of_way.give()
    filename = storable_name(upload.filename)
    if upload.size > MAX_FILE_BYTES:
        return Outcome(filename, "rejected", error=f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
    try:
        content = upload.read()
    except OSError as error:
        return Outcome(filename, "rejected", error=str(error))
    key = upload_key(hashlib.sha256(content).hexdigest(), upload.camera, upload.captured_at)
    if existing := parts.database.rows(EXISTING, upload=key):
        return Outcome(filename, "duplicate", [row.id for row in existing])
    encoder = parts.live.encoder(fingerprint)
    try:
        if taken_whole(content, upload.detect):
            people = [Person.of([content], encoder)]
        else:
            people = people_in(content, parts.detector, encoder)
    except PasserbyError as error:
        return Outcome(filename, "rejected", error=str(error))
    captured_at = upload.captured_at or taken_at(content)
    for person in people:
        person.captured_at = captured_at
    return Accepted(filename, upload.camera, key, people) if people else Outcome(filename, "rejected", error=NOBODY)
