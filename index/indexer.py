"""Adds pictures in batches, decoding the next while one is embedded."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future

import sqlalchemy as sa

from index import audit
from index.database import Row
from index.erasure import sweep
from index.gallery import Gallery
from index.intake import EXISTING, Accepted, Outcome, Upload, take_in
from index.schema import items, loose_files, now, state, vectors
from index.vectors.base import to_record
from models.runtime.base import Vectors

BATCH_FILES, BATCH_BYTES = 32, 64 << 20


def add_pictures(gallery: Gallery, uploads: Iterable[Upload], actor: str) -> Iterator[Outcome]:
    """An outcome for each upload, in order. One that says "added" is on disk and searchable."""
    ahead: list[Future[Accepted | Outcome]] = []
    for batch in _batches(uploads):
        encoder = gallery.live.encoder(gallery.database.state().fingerprint)
        current = ahead
        ahead = [gallery.decoders.submit(take_in, upload, gallery.database, encoder) for upload in batch]
        yield from _finish(gallery, current, actor)
    yield from _finish(gallery, ahead, actor)


def _batches(uploads: Iterable[Upload]) -> Iterator[list[Upload]]:
    batch: list[Upload] = []
    for upload in uploads:
        batch.append(upload)
        if len(batch) == BATCH_FILES or sum(member.size for member in batch) >= BATCH_BYTES:
            yield batch
            batch = []
    yield batch


def _finish(gallery: Gallery, futures: list[Future[Accepted | Outcome]], actor: str) -> list[Outcome]:
    taken = [future.result() for future in futures]
    new = [entry for entry in taken if isinstance(entry, Accepted)]
    stored = iter(_embed_and_store(gallery, new, actor) if new else ())
    return [next(stored) if isinstance(entry, Accepted) else entry for entry in taken]


def _embed_and_store(gallery: Gallery, new: Sequence[Accepted], actor: str) -> list[Outcome]:
    while True:
        fingerprint = gallery.database.state().fingerprint
        encoder = gallery.live.encoder(fingerprint)
        embedded = encoder.images([entry.input_for(encoder) for entry in new])
        with gallery.database.write() as (connection, _):
            connection.execute(loose_files.insert(), [{"digest": entry.digest} for entry in new])
        try:
            with gallery.database.write() as (connection, current):
                # Another model may have become active meanwhile, and then these vectors are of no use.
                if current.fingerprint == fingerprint:
                    return _store(gallery, connection, current, new, embedded, actor)
        except OSError:
            sweep(gallery)
            raise


def _store(
    gallery: Gallery, connection: sa.Connection, current: Row, new: Sequence[Accepted], embedded: Vectors, actor: str
) -> list[Outcome]:
    """Files are written inside the transaction, or erasing a twin could take them away before it commits."""
    outcomes, last = [], current.last_item
    for entry, vector in zip(new, embedded, strict=True):
        if existing := connection.scalars(EXISTING, {"upload": entry.key}).all():
            outcomes.append(Outcome(entry.filename, "duplicate", list(existing)))
            continue
        last += 1
        gallery.storage.put(entry.digest, entry.content, entry.thumbnail)
        origin = {"filename": entry.filename, "camera": entry.upload.camera, "captured_at": entry.upload.captured_at}
        connection.execute(
            items.insert(), {"id": last, "upload": entry.key, "digest": entry.digest, "added_at": now()} | origin
        )
        connection.execute(
            vectors.insert(), {"item_id": last, "fingerprint": current.fingerprint, "vector": to_record(vector)}
        )
        outcomes.append(Outcome(entry.filename, "added", [last]))
    connection.execute(loose_files.delete().where(loose_files.c.digest.in_([entry.digest for entry in new])))
    if last > current.last_item:
        connection.execute(state.update().values(last_item=last))
        audit.record(connection, actor, "upload", ids=list(range(current.last_item + 1, last + 1)))
    return outcomes
