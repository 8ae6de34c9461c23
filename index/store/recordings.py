"""The files that have been added, their outcomes, and how one is known when it comes again."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

import sqlalchemy as sa

from index.caller import fold
from index.store import cameras
from index.store.cameras import Camera
from index.store.database import Row, chunks
from index.store.schema import items, microseconds, now, recordings, state, uploads
from models.support.errors import NotFoundError

# A picture is taken whole, and a scene has had its people cut out. A stream is some minutes of a live camera.
Kind = Literal["picture", "scene", "video", "stream"]
# Only a video can have any but "added". An unfinished one is waiting, is being read, or was interrupted.
Status = Literal["unfinished", "added", "rejected", "failed", "cancelled"]

_BY_KEYS = (
    sa.select(uploads.c.key, recordings)
    .select_from(uploads.outerjoin(recordings))
    .where(uploads.c.key.in_(sa.bindparam("keys", expanding=True)))
)
_ITEM_IDS = sa.select(items.c.id).where(items.c.recording == sa.bindparam("recording")).order_by(items.c.id)
_NEXT_ID = state.update().values(last_recording=state.c.last_recording + 1).returning(state.c.last_recording)


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def upload_key(digest: str, camera: str | None, captured_at: datetime | None) -> str:
    return _hash("upload", digest, camera and fold(camera), captured_at and microseconds(captured_at))


@dataclass(frozen=True)
class Identity:
    """What makes a file a duplicate: its bytes, its camera and the time that it was sent with."""

    digest: str
    camera: str | None
    captured_at: datetime | None
    # The keys that Passerby 0.3 and earlier may have given it, each with the camera's name that went into it.
    old_keys: Mapping[str, str | None]

    @classmethod
    def of(cls, digest: str, camera: Camera, typed: datetime | None) -> Self:
        captured_at = camera.moment(typed)
        # Those versions took a time without an offset for UTC.
        times = {at and microseconds(at) for at in (captured_at, typed and typed.replace(tzinfo=typed.tzinfo or UTC))}
        names: Sequence[str | None] = camera.former_names if camera.name else (None,)
        old_keys = {_hash(digest, name, at): name for name in names for at in times}
        return cls(digest, camera.name, captured_at, old_keys)

    @property
    def key(self) -> str:
        return upload_key(self.digest, self.camera, self.captured_at)


class Known(NamedTuple):
    recording: Row | None
    # Whether it was here once, and has been erased.
    erased: bool


def find(connection: sa.Connection, file: Identity) -> Known:
    def same_camera(name: str | None) -> bool:
        return (name and fold(name)) == (file.camera and fold(file.camera))

    key, erased = file.key, False
    for row in connection.execute(_BY_KEYS, {"keys": [key, *file.old_keys]}).all():
        # A former name may be another camera's, from which only some files were moved here.
        if row.key == key or same_camera(file.old_keys[row.key]) or (row.id and same_camera(row.camera)):
            if row.id:
                return Known(row, erased=False)
            erased = True
    return Known(None, erased)


def by_key(connection: sa.Connection, key: str) -> Row | None:
    row = connection.execute(_BY_KEYS, {"keys": [key]}).first()
    return row if row and row.id else None


def get(connection: sa.Connection, recording_id: int) -> Row:
    if row := connection.execute(sa.select(recordings).filter_by(id=recording_id)).first():
        return row
    raise missing(recording_id)


def missing(recording_id: int) -> NotFoundError:
    return NotFoundError(f"There is no recording {recording_id}.")


def item_ids(connection: sa.Connection, recording_id: int) -> list[int]:
    return list(connection.scalars(_ITEM_IDS, {"recording": recording_id}))


def count_items(connection: sa.Connection, ids: Sequence[int], *only: sa.ColumnElement[bool]) -> dict[int, int]:
    counting = sa.select(items.c.recording, sa.func.count()).where(items.c.recording.in_(ids), *only)
    return {row[0]: row[1] for row in connection.execute(counting.group_by(items.c.recording))}


_CREATE = recordings.insert().returning(recordings)
_FORGET_KEY = uploads.delete().where(uploads.c.key == sa.bindparam("key"))


def create(connection: sa.Connection, key: str, kind: Kind, camera: str | None, **values: Any) -> Row:
    new = {"id": connection.scalar(_NEXT_ID), "upload": key, "kind": kind, "added_at": now()}
    new |= {"camera": camera and cameras.ensure(connection, camera)}
    new |= {"status": "unfinished" if kind == "video" else "added"}
    row = connection.execute(_CREATE, new | values).one()
    connection.execute(_FORGET_KEY, {"key": key})
    connection.execute(uploads.insert(), {"key": key, "recording": row.id})
    return row


def update(connection: sa.Connection, recording_id: int, **values: Any) -> Row:
    if row := connection.execute(
        recordings.update().filter_by(id=recording_id).values(values).returning(recordings)
    ).first():
        return row
    raise NotFoundError("The recording was erased while it was being read.")


def stopped(connection: sa.Connection, recording_id: int, status: str, error: str | None) -> None:
    """The reading ended early. An outcome that another reading has given it stands."""
    unfinished = recordings.update().filter_by(id=recording_id, status="unfinished")
    connection.execute(unfinished.values(status=status, error=error))


def add_identity(connection: sa.Connection, key: str, file: Identity) -> None:
    """The file of the recording with this key has turned out to be that. If it has been erased, so has the file."""
    recording = by_key(connection, key)
    if recording:
        update(connection, recording.id, digest=file.digest)
    add_keys(connection, {file.key: recording.id if recording else None})


def add_keys(connection: sa.Connection, keys: Mapping[str, int | None]) -> None:
    """More keys by which to know recordings. One that belongs to another recording stays with it."""
    for some in chunks(list(keys)):
        connection.execute(uploads.delete().where(uploads.c.key.in_(some), uploads.c.recording.is_(None)))
        taken = set(connection.scalars(sa.select(uploads.c.key).where(uploads.c.key.in_(some))))
        if rows := [{"key": key, "recording": keys[key]} for key in some if key not in taken]:
            connection.execute(uploads.insert(), rows)
