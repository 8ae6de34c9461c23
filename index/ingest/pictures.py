"""Takes in one picture: reads it, sees whether the gallery has it, and gets the people out of it."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sa

from index.caller import Caller
from index.ingest.given_boxes import Boxes, in_pixels
from index.ingest.kinds import kind_of
from index.ingest.scenes import people_in, taken_whole
from index.ingest.sightings import Sighting
from index.ingest.times import picture_time
from index.parts import Parts
from index.store import metadata, recordings
from index.store.cameras import Camera
from index.store.database import Row
from index.store.pairs import Metadata
from index.store.recordings import Identity
from index.store.rights import out_of_reach
from index.store.schema import items
from models.config import Detect
from models.pictures import upright_size
from models.runtime.priority import right_of_way
from models.support.errors import Code, PasserbyError, UnavailableError

MAX_FILE_BYTES = 256 << 20
MAX_FILENAME = 1000
PARTLY_ERASED = "It stays as it was, since another choice of detection would bring back someone who was erased."
OTHER_BOXES = "It is in the gallery with other boxes, which it keeps. Erase it first to give it new ones."
TOO_LARGE = f"The file is larger than {MAX_FILE_BYTES >> 20} MB."
NOBODY = "Nobody was found in this scene. If it is a picture of one person, send it with detect=never."


@dataclass(frozen=True)
class Upload:
    filename: str
    size: int
    read: Callable[[], bytes]
    camera: str | None = None
    captured_at: datetime | None = None
    detect: Detect = "auto"
    metadata: Metadata | None = None
    # Its people, in place of detection.
    boxes: Boxes | None = None
    # Set by the door: only a file that is wholly theirs is taken in again.
    caller: Caller | None = None
    # For a live camera's picture: its time if it has no other.
    written_at: datetime | None = None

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

    @classmethod
    def duplicate(cls, filename: str, ids: list[int], *unused: str | None) -> Self:
        """`unused` are the reasons why something that came with it was not taken."""
        error = " ".join(filter(None, unused)) or None
        return cls(filename, "duplicate", ids, error, "not_changed" if error else None)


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
    metadata: Metadata | None = None


def storable_name(filename: str) -> str:
    # A name from a file system need not be valid Unicode, and PostgreSQL stores no NUL.
    return filename.encode(errors="replace").decode().replace("\0", "?")[-MAX_FILENAME:]


def take_in(parts: Parts, upload: Upload, camera: Camera, skip_erased: bool, actor: str) -> Accepted | Outcome:
    right_of_way.give()
    filename = storable_name(upload.filename)
    if upload.size > MAX_FILE_BYTES:
        return Outcome(filename, "rejected", error=TOO_LARGE, code="too_large")
    try:
        content = upload.read()
    except OSError as error:
        return Outcome(filename, "rejected", error=str(error))
    try:
        return _take_in(parts, replace(upload, filename=filename), content, camera, skip_erased, actor)
    except PasserbyError as error:
        return (Postponed if isinstance(error, UnavailableError) else Outcome).rejected(filename, error)


def _take_in(
    parts: Parts, upload: Upload, content: bytes, camera: Camera, skip_erased: bool, actor: str
) -> Accepted | Outcome:
    identity = Identity.of(hashlib.sha256(content).hexdigest(), camera, upload.captured_at)
    detect = upload.detect if upload.boxes is None else "always"
    with parts.database.engine.connect() as connection:
        known, erased = recordings.find(connection, identity)
        ids = recordings.item_ids(connection, known.id) if known else []
        if known and out_of_reach(connection, upload.caller, [known.id]):
            return Outcome.duplicate(upload.filename, ids)
    if known and not contradicts(detect, known):
        unused = _boxes_unused(parts, known, upload, content, camera), _metadata_unused(parts, known, upload, actor)
        return Outcome.duplicate(upload.filename, ids, *unused)
    if known and known.partly_erased and skip_erased:
        return Outcome.duplicate(upload.filename, ids, PARTLY_ERASED)
    if erased and skip_erased:
        return Outcome(upload.filename, "erased")
    if kind_of(io.BytesIO(content), detect) == "video":
        raise PasserbyError("This file is a video. Send it to POST /gallery/footage.", code="is_video")
    if known:
        again = taken_again(parts, known, content, detect, camera.rotate, upload.boxes)
        return replace(again, metadata=upload.metadata)
    captured_at = identity.captured_at or picture_time(content, upload.filename, camera.zone) or upload.written_at
    people = _people(parts, content, detect, camera.rotate, captured_at, upload.boxes)
    return Accepted(upload.filename, camera.name, identity.key, people, identity=identity, metadata=upload.metadata)


def _boxes_unused(parts: Parts, known: Row, upload: Upload, content: bytes, camera: Camera) -> str | None:
    """Taking other boxes would erase items, which an upload that may be a retry must not."""
    if upload.boxes is None:
        return None
    rows = parts.database.rows(sa.select(items.c.source).filter_by(recording=known.id))
    held = {tuple(row.source["box"]) for row in rows if row.source}
    given = set(in_pixels(upload.boxes, upright_size(content), camera.rotate))
    return None if held == given or (known.partly_erased and held < given) else OTHER_BOXES


def _metadata_unused(parts: Parts, known: Row, upload: Upload, actor: str) -> str | None:
    if not metadata.differs(known, upload.metadata):
        return None
    with parts.database.write() as (connection, _):
        return metadata.offer(connection, known.id, upload.metadata, actor)


def contradicts(detect: Detect, recording: Row) -> bool:
    """Whether this asks for the opposite of how a picture was taken in. `auto` never does."""
    return (detect, recording.kind) in (("always", "picture"), ("never", "scene"))


def taken_again(
    parts: Parts, recording: Row, content: bytes, detect: Detect, rotate: int, boxes: Boxes | None = None
) -> Accepted:
    labelled = items.c.captions.is_not(None) | items.c.person.is_not(None)
    if parts.database.rows(sa.select(items.c.id).where(items.c.recording == recording.id, labelled)):
        raise PasserbyError("It has labels, which another choice of detection would lose. Clear them first.")
    people = _people(parts, content, detect, rotate, recording.captured_at, boxes)
    return Accepted(recording.filename, recording.camera, recording.upload, people, replaces=recording.id)


def _people(
    parts: Parts, content: bytes, detect: Detect, rotate: int, captured_at: datetime | None, boxes: Boxes | None
) -> list[Sighting]:
    encoder = parts.active_encoder()
    if taken_whole(content, detect):
        people = [Sighting.of([content], encoder)]
    elif not (people := people_in(content, parts.detector, encoder, rotate, boxes)):
        raise PasserbyError(NOBODY if boxes is None else "Its list of boxes is empty.", code="nobody_found")
    for person in people:
        person.captured_at = captured_at
    return people
