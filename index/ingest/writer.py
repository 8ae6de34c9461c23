"""Embeds and stores the people of pictures and videos. Pictures go in batches, the next decoded meanwhile."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from index.ingest.pictures import Accepted, Outcome, Upload, take_in
from index.ingest.sightings import Scene, Sighting
from index.parts import Parts
from index.store import audit, cameras, embeddings, loose, recordings
from index.store.database import Row
from index.store.embeddings import Embedding
from index.store.files import Storage
from index.store.schema import appearances, crops, items, now, state
from index.upkeep.erasure import delete_items
from index.upkeep.sweep import sweep

BATCH_FILES, BATCH_BYTES = 32, 64 << 20


class _ModelChangedError(Exception):
    """Another model became active while these people were being embedded."""


def add_pictures(parts: Parts, uploads: Iterable[Upload], actor: str, skip_erased: bool = False) -> Iterator[Outcome]:
    camera = cache(lambda name: cameras.look_up(parts.database, name, parts.zone))
    ahead: list[Future[Accepted | Outcome]] = []
    for batch in _batches(uploads):
        current = ahead
        ahead = [parts.decoders.submit(take_in, parts, upload, camera(upload.camera), skip_erased) for upload in batch]
        yield from _finish(parts, current, actor)
    yield from _finish(parts, ahead, actor)


def _batches(uploads: Iterable[Upload]) -> Iterator[list[Upload]]:
    batch: list[Upload] = []
    for upload in uploads:
        batch.append(upload)
        if len(batch) == BATCH_FILES or sum(member.size for member in batch) >= BATCH_BYTES:
            yield batch
            batch = []
    yield batch


def _finish(parts: Parts, futures: list[Future[Accepted | Outcome]], actor: str) -> list[Outcome]:
    taken = [future.result() for future in futures]
    new = [entry for entry in taken if isinstance(entry, Accepted)]
    stored = iter(store_people(parts, new, actor) if new else ())
    return [next(stored) if isinstance(entry, Accepted) else entry for entry in taken]


def store_people(
    parts: Parts, new: Sequence[Accepted], actor: str, also: Callable[[sa.Connection], None] = lambda _: None
) -> list[Outcome]:
    """Embed them, write their files, and record them in one transaction, at the end of which `also` runs."""
    people = [person for entry in new for person in entry.people]

    def commit(fingerprint: str, made: list[Embedding], connection: sa.Connection, current: Row) -> list[Outcome]:
        if current.fingerprint != fingerprint:
            raise _ModelChangedError
        outcomes = _record(connection, current, new, iter(made), actor)
        also(connection)
        return outcomes

    while True:
        fingerprint = parts.database.state().fingerprint
        encoder = parts.active_encoder(fingerprint)
        made = embeddings.embed(encoder, [[crop.input_for(encoder) for crop in person.crops] for person in people])
        files, recording = partial(_files, parts.storage, people), partial(commit, fingerprint, made)
        try:
            outcomes = loose.write_then(parts.database, parts.storage, _names(people), files, recording)
        except _ModelChangedError:
            continue
        except OSError:
            with suppress(OSError, sa.exc.DBAPIError):
                sweep(parts)
            raise
        if any(entry.replaces for entry in new) or any(outcome.status != "added" for outcome in outcomes):
            sweep(parts)
        return outcomes


def _clip_name(person: Sighting) -> str | None:
    return hashlib.sha256(person.clip).hexdigest() if person.clip else None


def _names(people: Sequence[Sighting]) -> set[str]:
    return {name for person in people for name in (*person.names(), _clip_name(person)) if name}


def _new_scenes(connection: sa.Connection, people: Sequence[Sighting]) -> list[Scene]:
    """A frame that is stored already is left alone, since someone may have been painted out of it."""
    scenes = {person.scene.name: person.scene for person in people if person.scene}
    stored = sa.select(appearances.c.scene).where(appearances.c.scene.in_(scenes))
    return [scenes[name] for name in set(scenes) - set(connection.scalars(stored))] if scenes else []


def _files(storage: Storage, people: Sequence[Sighting], connection: sa.Connection) -> dict[Path, bytes]:
    files = {storage.picture(crop.digest): crop.content for person in people for crop in person.crops}
    files |= {storage.thumbnail(person.crops[0].digest): person.thumbnail for person in people}
    files |= {storage.clip(name): person.clip for person in people if person.clip and (name := _clip_name(person))}
    return files | {storage.scene(scene.name): scene.content for scene in _new_scenes(connection, people)}


def _record(
    connection: sa.Connection, current: Row, new: Sequence[Accepted], made: Iterator[Embedding], actor: str
) -> list[Outcome]:
    outcomes, ids, embedded, replaced = [], count(current.last_item + 1), dict[int, Embedding](), []
    for entry in new:
        theirs = [next(made) for _ in entry.people]
        recording, wanted = _recording_for(connection, entry)
        if not wanted:
            loose.note(connection, _names(entry.people))
            outcomes.append(Outcome(entry.filename, "duplicate", recordings.item_ids(connection, recording.id)))
            continue
        replaced += recordings.item_ids(connection, recording.id) if entry.replaces else []
        added = [_insert(connection, next(ids), recording, person) for person in entry.people]
        for scene in _new_scenes(connection, entry.people):
            rows = [{"scene": scene.name, "track": track, "box": box} for track, box in scene.boxes.items()]
            connection.execute(appearances.insert().values(erased=False), rows)
        outcomes.append(Outcome(entry.filename, "added", added))
        embedded |= dict(zip(added, theirs, strict=True))
    if embedded:
        embeddings.record(connection, current.fingerprint, embedded)
        connection.execute(state.update().values(last_item=max(embedded)))
        audit.record(connection, actor, "upload", ids=list(embedded))
    if replaced:
        delete_items(connection, replaced, actor)
    return outcomes


def _recording_for(connection: sa.Connection, entry: Accepted) -> tuple[Row, bool]:
    """Also whether these people are still wanted, which they are not if another upload was quicker."""
    first = entry.people[0] if entry.people else None
    described: dict[str, Any] = {"filename": entry.filename, "captured_at": first and first.captured_at}
    if entry.in_parts:
        recording = recordings.by_key(connection, entry.key)
        recording = recording or recordings.create(
            connection, entry.key, "video", entry.camera, filename=entry.filename
        )
        if first and first.captured_at and first.source and not recording.captured_at:
            start = first.captured_at - timedelta(seconds=first.source["first_seen"])
            recording = recordings.update(connection, recording.id, captured_at=start)
        return recording, True
    kind: recordings.Kind = "scene" if first and first.scene else "picture"
    if entry.replaces:
        wanted = recordings.get(connection, entry.replaces).kind != kind
        return recordings.update(connection, entry.replaces, kind=kind), wanted
    assert entry.identity
    if known := recordings.find(connection, entry.identity).recording:
        return known, False
    return recordings.create(connection, entry.key, kind, entry.camera, digest=entry.identity.digest, **described), True


def _insert(connection: sa.Connection, item_id: int, recording: Row, person: Sighting) -> int:
    best, *others = (crop.digest for crop in person.crops)
    row = {"id": item_id, "recording": recording.id, "added_at": now()}
    row |= {name: getattr(recording, name) for name in ("upload", "filename", "camera")}
    row |= {name: getattr(person, name) for name in ("captured_at", "last_seen_at", "track", "source")}
    row |= {"digest": best, "scene": person.scene and person.scene.name, "clip": _clip_name(person)}
    connection.execute(items.insert(), row)
    if others:
        connection.execute(crops.insert(), [{"item_id": item_id, "digest": digest} for digest in others])
    return item_id
