"""Adds pictures in batches, decoding the next while one is embedded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import count

import sqlalchemy as sa

from index.ingest.pictures import EXISTING, Accepted, Outcome, Upload, take_in
from index.ingest.sightings import Person
from index.parts import Parts
from index.store import audit
from index.store import embeddings as embedding
from index.store.database import Row
from index.store.schema import appearances, crops, items, loose_files, now, state
from index.upkeep.sweep import sweep

BATCH_FILES, BATCH_BYTES = 32, 64 << 20


def add_pictures(parts: Parts, uploads: Iterable[Upload], actor: str) -> Iterator[Outcome]:
    """An outcome for each upload, in order. One that says "added" is on disk and searchable."""
    ahead: list[Future[Accepted | Outcome]] = []
    for batch in _batches(uploads):
        fingerprint, current = parts.database.state().fingerprint, ahead
        ahead = [parts.decoders.submit(take_in, upload, parts, fingerprint) for upload in batch]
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
    """Embed and store them in one transaction, at the end of which `also` runs."""
    people = [person for entry in new for person in entry.people]
    names = {name for person in people for name in person.names()}
    while True:
        fingerprint = parts.database.state().fingerprint
        encoder = parts.live.encoder(fingerprint)
        embedded = embedding.embed(encoder, [[crop.input_for(encoder) for crop in person.crops] for person in people])
        if names:
            with parts.database.write() as (connection, _):
                connection.execute(loose_files.insert(), [{"digest": name} for name in names])
        try:
            with parts.database.write() as (connection, current):
                # Another model may have become active meanwhile, and then these vectors are of no use.
                if current.fingerprint == fingerprint:
                    outcomes = _store(parts, connection, current, new, iter(embedded), actor)
                    also(connection)
                    return outcomes
        except OSError:
            sweep(parts)
            raise


def _store(
    parts: Parts,
    connection: sa.Connection,
    current: Row,
    new: Sequence[Accepted],
    embedded: Iterator[embedding.Embedding],
    actor: str,
) -> list[Outcome]:
    outcomes, ids, embeddings, stored = [], count(current.last_item + 1), dict[int, embedding.Embedding](), []
    for entry in new:
        theirs = [next(embedded) for _ in entry.people]
        if not entry.in_parts and (existing := connection.scalars(EXISTING, {"upload": entry.key}).all()):
            outcomes.append(Outcome(entry.filename, "duplicate", list(existing)))
            continue
        added = [_insert(connection, next(ids), entry, person) for person in entry.people]
        outcomes.append(Outcome(entry.filename, "added", added))
        embeddings |= dict(zip(added, theirs, strict=True))
        stored += entry.people
    if stored:
        _write_files(parts, connection, stored)
        embedding.record(connection, current.fingerprint, embeddings)
        connection.execute(state.update().values(last_item=max(embeddings)))
        audit.record(connection, actor, "upload", ids=list(embeddings))
    return outcomes


def _insert(connection: sa.Connection, item_id: int, entry: Accepted, person: Person) -> int:
    best, *others = (crop.digest for crop in person.crops)
    origin = {"upload": entry.key, "filename": entry.filename, "camera": entry.camera, "added_at": now()}
    seen = {name: getattr(person, name) for name in ("captured_at", "last_seen_at", "track", "source")}
    connection.execute(
        items.insert(), {"id": item_id, "digest": best, "scene": person.scene and person.scene.name} | origin | seen
    )
    if others:
        connection.execute(crops.insert(), [{"item_id": item_id, "digest": digest} for digest in others])
    return item_id


def _write_files(parts: Parts, connection: sa.Connection, people: Sequence[Person]) -> None:
    """Inside the transaction, or erasing a twin could take the files away before it commits."""
    storage = parts.storage
    files = {storage.picture(crop.digest): crop.content for person in people for crop in person.crops}
    files |= {storage.thumbnail(person.crops[0].digest): person.thumbnail for person in people}
    for scene in {person.scene.name: person.scene for person in people if person.scene}.values():
        # A frame that is stored already may have had someone painted out since.
        if not connection.scalar(sa.select(appearances.c.scene).filter_by(scene=scene.name).limit(1)):
            files[storage.scene(scene.name)] = scene.content
            rows = [{"scene": scene.name, "track": track, "box": box} for track, box in scene.boxes.items()]
            connection.execute(appearances.insert().values(erased=False), rows)
    storage.put_all(files)
    connection.execute(loose_files.delete().where(loose_files.c.digest.in_({n for p in people for n in p.names()})))
