"""Takes in one picture: reads it, sees whether the gallery has it, and gets the people out of it."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sa

from index.caller import Caller
from index.ingest.kinds import kind_of
from index.ingest.scenes import people_in, taken_whole
from index.ingest.sightings import Sighting
from index.ingest.times import picture_time
from index.parts import Parts
from index.store import recordings
from index.store.cameras import Camera
from index.store.database import Row
from index.store.recordings import Identity
from index.store.rights import out_of_reach
from index.store.schema import items
from models.config import Detect
from models.pictures import decode
from models.runtime.priority import right_of_way
from models.support.errors import Code, PasserbyError, UnavailableError

MAX_FILE_BYTES = 256 << 20
MAX_FILENAME = 1000
PARTLY_ERASED = "It stays as it was, since another choice of detection would bring back someone who was erased."
NOBODY = "Nobody was found in this scene. If it is a picture of one person, send it with detect=never."


@dataclass(frozen=True)
class Upload:
    filename: str
    size: int
    read: Callable[[], bytes]
    camera: str | None = None
    captured_at: datetime | None = None
    detect: Detect = "auto"
    # Set by the door: only a file that is wholly theirs is taken in again.
    caller: Caller | None = None

    @classmethod
    def of_file(cls, name: str, path: Path, **origin: Any) -> Self:
        # A file that has gone since it was listed is rejected when it is read.
        return cls(name, path.stat().st_size if path.exists() else 0, path.read_bytes, **origin)


@dataclass
class Outcome:
    filename: str
    status: Literal["added", "duplicate", "rejected", "erased"]
    ids: list[int] = field(default_factory=list)
    error: str | None = None
    code: Code | None = None

    def __post_init__(self) -> None:
        if self.error and not self.code:
            self.code = "invalid"

    @classmethod
    def rejected(cls, filename: str, error: PasserbyError) -> Self:
        return cls(filename, "rejected", error=str(error), code=error.code)


class Postponed(Outcome):
    """Rejected for a passing fault, and not for anything in the file."""


@dataclass(frozen=True)
class Accepted:
    """The people of a file, ready to be embedded and stored."""

    filename: str
    camera: str | None
    key: str
    people: list[Sighting]
    # For a picture: who it is, if it is new, or else the recording whose items these replace.
    identity: Identity | None = None
    replaces: int | None = None


def storable_name(filename: str) -> str:
    # A name from a file system need not be valid Unicode, and PostgreSQL stores no NUL.
    return filename.encode(errors="replace").decode().replace("\0", "?")[-MAX_FILENAME:]


def take_in(parts: Parts, upload: Upload, camera: Camera, skip_erased: bool) -> Accepted | Outcome:
    right_of_way.give()
    filename = storable_name(upload.filename)
    if upload.size > MAX_FILE_BYTES:
        return Outcome(
            filename, "rejected", error=f"The file is larger than {MAX_FILE_BYTES >> 20} MB.", code="too_large"
        )
    try:
        content = upload.read()
    except OSError as error:
        return Outcome(filename, "rejected", error=str(error))
    identity = Identity.of(hashlib.sha256(content).hexdigest(), camera, upload.captured_at)
    with parts.database.engine.connect() as connection:
        known, erased = recordings.find(connection, identity)
        if known and (not contradicts(upload.detect, known) or out_of_reach(connection, upload.caller, [known.id])):
            return Outcome(filename, "duplicate", recordings.item_ids(connection, known.id))
        if known and known.partly_erased and skip_erased:
            return Outcome(
                filename, "duplicate", recordings.item_ids(connection, known.id), PARTLY_ERASED, "not_changed"
            )
    if erased and skip_erased:
        return Outcome(filename, "erased")
    try:
        if kind_of(io.BytesIO(content), upload.detect) == "video":
            raise PasserbyError("This file is a video. Send it to POST /gallery/footage.", code="is_video")
        if known:
            return taken_again(parts, known, content, upload.detect, camera.rotate)
        captured_at = identity.captured_at or picture_time(content, filename, camera.zone)
        people = _people(parts, content, upload.detect, camera.rotate, captured_at)
    except PasserbyError as error:
        return (Postponed if isinstance(error, UnavailableError) else Outcome).rejected(filename, error)
    return Accepted(filename, camera.name, identity.key, people, identity=identity)


def contradicts(detect: Detect, recording: Row) -> bool:
    """Whether this asks for the opposite of how a picture was taken in. `auto` never does."""
    return (detect, recording.kind) in (("always", "picture"), ("never", "scene"))


def taken_again(parts: Parts, recording: Row, content: bytes, detect: Detect, rotate: int) -> Accepted:
    labelled = items.c.captions.is_not(None) | items.c.person.is_not(None)
    if parts.database.rows(sa.select(items.c.id).where(items.c.recording == recording.id, labelled)):
        raise PasserbyError("It has labels, which another choice of detection would lose. Clear them first.")
    people = _people(parts, content, detect, rotate, recording.captured_at)
    return Accepted(recording.filename, recording.camera, recording.upload, people, replaces=recording.id)


def _people(parts: Parts, content: bytes, detect: Detect, rotate: int, captured_at: datetime | None) -> list[Sighting]:
    encoder = parts.active_encoder()
    if taken_whole(content, detect):
        people = [Sighting.of([content], encoder)]
    elif not (people := people_in(_turned(content, rotate), parts.detector, encoder)):
        raise PasserbyError(NOBODY, code="nobody_found")
    for person in people:
        person.captured_at = captured_at
    return people


def _turned(content: bytes, clockwise: int) -> bytes:
    if not clockwise:
        return content
    # BMP loses nothing and takes no time to write.
    decode(content).rotate(-clockwise, expand=True).save(turned := io.BytesIO(), "BMP")
    return turned.getvalue()
