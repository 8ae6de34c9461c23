"""Embeds and stores the people of pictures and videos. Pictures go in batches, the next decoded meanwhile."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from index.ingest.pictures import Accepted, Outcome, Upload, take_in
from index.ingest.sightings import Scene, Sighting
from index.parts import Parts
from index.store import audit, cameras, embeddings, loose, metadata, recordings
from index.store.database import Row
from index.store.embeddings import Embedding, Encode
from index.store.files import Storage
from index.store.items import file_owners
from index.store.schema import appearances, crops, items, loose_files, now, regions, state, vectors
from index.upkeep.erasure import delete_items
from index.upkeep.sweep import sweep
from models.encoder import Encoder

T = TypeVar("T")
BATCH_FILES, BATCH_BYTES = 32, 64 << 20
# A backup, an export or a change of model may be about to read the files that an item had. Erasure takes them at once.
_FORMER_FILES_STAY = timedelta(minutes=10)


class _ModelChangedError(Exception):
    """Another model became active while these people were being embedded."""


def add_pictures(parts: Parts, uploads: Iterable[Upload], actor: str, skip_erased: bool = False) -> Iterator[Outcome]:
    camera = cache(lambda name: cameras.look_up(parts.database, name, parts.zone))
    ahead: list[Future[Accepted | Outcome]] = []
    for batch in _batches(uploads):
        current = ahead
        ahead = [parts.decoders.submit(take_in, parts, one, camera(one.camera), skip_erased, actor) for one in batch]
        yield from _finish(parts, current, actor)
    yield from _finish(parts, ahead, actor)


def _batches(uploads: Iterable[Upload]) -> Iterator[list[Upload]]:
    batch: list[Upload] = []
    for upload in uploads:
        batch.append(upload)
        people = sum(len(member.boxes or ()) or 1 for member in batch)
        if people >= BATCH_FILES or sum(member.size for member in batch) >= BATCH_BYTES:
            yield batch
            batch = []
    yield batch


def _finish(parts: Parts, futures: list[Future[Accepted | Outcome]], actor: str) -> list[Outcome]:
    taken = [future.result() for future in futures]
    new = [entry for entry in taken if isinstance(entry, Accepted)]
    stored = iter(store_people(parts, new, actor) if new else ())
    return [next(stored) if isinstance(entry, Accepted) else entry for entry in taken]


def store_people(parts: Parts, new: Sequence[Accepted], actor: str) -> list[Outcome]:
    """Embed them, write their files, and record them in one transaction."""
    people = [person for entry in new for person in entry.people]
    outcomes = write_people(parts, people, partial(_record, new, actor))
    if any(entry.replaces for entry in new) or any(outcome.status != "added" for outcome in outcomes):
        sweep(parts)
    return outcomes


def write_people(
    parts: Parts,
    people: Sequence[Sighting],
    record: Callable[[sa.Connection, Row, Iterator[Embedding]], T],
    encode: Encode = Encoder.encode_images,
) -> T:
    """Embed them and write their files. `record` then runs in a transaction, with its state and their embeddings."""

    def commit(fingerprint: str, made: list[Embedding], connection: sa.Connection, current: Row) -> T:
        if current.fingerprint != fingerprint:
            raise _ModelChangedError
        return record(connection, current, iter(made))

    while True:
        fingerprint = parts.database.state().fingerprint
        encoder = parts.active_encoder(fingerprint)
        prepared = [[crop.input_for(encoder) for crop in person.crops] for person in people]
        made = embeddings.embed(encoder, prepared, encode)
        files, recording = partial(_files, parts.storage, people), partial(commit, fingerprint, made)
        try:
            return loose.write_then(parts.database, parts.storage, file_names(people), files, recording)
        except _ModelChangedError:
            continue
        except OSError:
            with suppress(OSError, sa.exc.DBAPIError):
                sweep(parts)
            raise


def _clip_name(person: Sighting) -> str | None:
    return hashlib.sha256(person.clip).hexdigest() if person.clip else None


def file_names(people: Sequence[Sighting]) -> set[str]:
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
    new: Sequence[Accepted], actor: str, connection: sa.Connection, current: Row, made: Iterator[Embedding]
) -> list[Outcome]:
    outcomes, ids, embedded, replaced = [], count(current.last_item + 1), dict[int, Embedding](), []
    for entry in new:
        theirs = [next(made) for _ in entry.people]
        recording, wanted = _recording_for(connection, entry)
        unused = None
        if metadata.differs(recording, entry.metadata):
            unused = metadata.offer(connection, recording.id, entry.metadata, actor)
            recording = recordings.get(connection, recording.id)
        if not wanted:
            loose.note(connection, file_names(entry.people))
            outcomes.append(Outcome.duplicate(entry.filename, recordings.item_ids(connection, recording.id), unused))
            continue
        replaced += recordings.item_ids(connection, recording.id) if entry.replaces else []
        added = [
            insert_item(connection, next(ids), recording, person, embedding)
            for person, embedding in zip(entry.people, theirs, strict=True)
        ]
        outcomes.append(Outcome(entry.filename, "added", added, unused, "not_changed" if unused else None))
        embedded |= dict(zip(added, theirs, strict=True))
    if embedded:
        record_embedded(connection, current, embedded)
        audit.record(connection, actor, "upload", ids=list(embedded))
    if replaced:
        delete_items(connection, replaced, actor)
    return outcomes


def _recording_for(connection: sa.Connection, entry: Accepted) -> tuple[Row, bool]:
    """Also whether these people are still wanted, which they are not if another upload was quicker."""
    first = entry.people[0] if entry.people else None
    described: dict[str, Any] = {"filename": entry.filename, "captured_at": first and first.captured_at}
    kind: recordings.Kind = "scene" if first and first.scene else "picture"
    if entry.replaces:
        wanted = recordings.get(connection, entry.replaces).kind != kind
        return recordings.update(connection, entry.replaces, kind=kind), wanted
    assert entry.identity
    if known := recordings.find(connection, entry.identity).recording:
        return known, False
    described |= {"digest": entry.identity.digest, "metadata": entry.metadata or None}
    recording = recordings.create(connection, entry.key, kind, entry.camera, **described)
    return metadata.index_pairs(connection, recording), True


def insert_item(connection: sa.Connection, item_id: int, recording: Row, person: Sighting, made: Embedding) -> int:
    """Ids go on from the state's `last_item`. `record_embedded` must follow."""
    row = {"id": item_id, "recording": recording.id, "added_at": now()}
    row |= {name: getattr(recording, name) for name in ("upload", "filename", "camera", "metadata")}
    row |= {name: getattr(person, name) for name in ("captured_at", "last_seen_at", "track", "source")}
    connection.execute(items.insert(), row | _record_scene_and_files(connection, item_id, person, made))
    _insert_other_crops(connection, item_id, person)
    return item_id


def record_embedded(connection: sa.Connection, current: Row, embedded: dict[int, Embedding]) -> None:
    embeddings.record(connection, current.fingerprint, embedded)
    connection.execute(state.update().values(last_item=max(embedded)))


def renew_item(connection: sa.Connection, current: Row, item_id: int, person: Sighting, made: Embedding) -> None:
    """Give an item better files, and the active model's vector of them. The caller tells the indexes."""
    owners = file_owners()
    former = set(connection.scalars(sa.select(owners.c.name).where(owners.c.item_id == item_id)))
    if dropped := former - file_names([person]):
        leaving = loose_files.insert().values(writer=f"item {item_id}", until=now() + _FORMER_FILES_STAY, swept=False)
        connection.execute(leaving, [{"digest": name} for name in dropped])
    files = _record_scene_and_files(connection, item_id, person, made)
    connection.execute(items.update().filter_by(id=item_id).values(files))
    connection.execute(crops.delete().filter_by(item_id=item_id))
    _insert_other_crops(connection, item_id, person)
    for table in (vectors, regions):
        connection.execute(table.delete().filter_by(item_id=item_id, fingerprint=current.fingerprint))
    embeddings.record(connection, current.fingerprint, {item_id: made})


def _record_scene_and_files(
    connection: sa.Connection, item_id: int, person: Sighting, made: Embedding
) -> dict[str, Any]:
    """Records who is in the scene, and gives the item's columns that name its files. A shared scene counts once."""
    contents = [*(crop.content for crop in person.crops), person.thumbnail, person.clip, *made]
    if scene := person.scene:
        if _new_scenes(connection, [person]):
            rows = [{"scene": scene.name, "track": track, "box": box} for track, box in scene.boxes.items()]
            connection.execute(appearances.insert().values(erased=False), rows)
        if not connection.scalar(sa.select(sa.exists().where(items.c.scene == scene.name, items.c.id != item_id))):
            contents.append(scene.content)
    names = {"digest": person.crops[0].digest, "scene": scene and scene.name, "clip": _clip_name(person)}
    return names | {"size": sum(len(content) for content in contents if content)}


def _insert_other_crops(connection: sa.Connection, item_id: int, person: Sighting) -> None:
    if others := person.crops[1:]:
        connection.execute(crops.insert(), [{"item_id": item_id, "digest": crop.digest} for crop in others])
