"""Compares the record with the files."""

import hashlib
from collections.abc import Iterator

import sqlalchemy as sa

from index.erasure import sweep
from index.gallery import Gallery
from index.schema import items, loose_files, models, state, vectors
from models.errors import PasserbyError
from models.progress import Report, silent


def check(gallery: Gallery, report: Report = silent) -> list[str]:
    """Every fault found. It is safe beside a running server."""
    if gallery.database.engine.name == "sqlite":
        verdicts = [row[0] for row in gallery.database.rows(sa.text("PRAGMA integrity_check"))]
        if verdicts != ["ok"]:
            return [f"The database is damaged: {verdict}" for verdict in verdicts]
    sweep(gallery)
    return [*_models(gallery), *_vectors(gallery), *_files(gallery, report), *_strays(gallery)]


def _models(gallery: Gallery) -> Iterator[str]:
    for model in gallery.database.rows(sa.select(models)):
        try:
            gallery.registry.folder(model.fingerprint)
        except PasserbyError as error:
            yield f"Model {model.name}: {error}"


def _vectors(gallery: Gallery) -> Iterator[str]:
    active = sa.select(state.c.fingerprint).scalar_subquery()
    has_vector = sa.exists().where(vectors.c.item_id == items.c.id, vectors.c.fingerprint == active)
    for item in gallery.database.rows(sa.select(items.c.id).where(~has_vector)):
        yield f"Picture {item.id} has no vector for the active model. Activating that model again makes one."


def _files(gallery: Gallery, report: Report) -> Iterator[str]:
    rows = gallery.database.rows(sa.select(items.c.id, items.c.digest))
    for done, item in enumerate(rows, start=1):
        try:
            sound = hashlib.sha256(gallery.storage.picture(item.digest).read_bytes()).hexdigest() == item.digest
            fault = None if sound else "damaged"
        except FileNotFoundError:
            fault = "missing"
        if fault and gallery.database.rows(sa.select(items.c.id).where(items.c.id == item.id)):
            yield f"Picture {item.id}: its file {gallery.storage.picture(item.digest)} is {fault}."
        report("checking pictures", done, len(rows))


def _strays(gallery: Gallery) -> Iterator[str]:
    used = {row.digest for row in gallery.database.rows(sa.select(items.c.digest))}
    for digest, path in gallery.storage.files():
        if digest not in used:
            # Asked again with writers held off, since it may belong to an upload or a deletion under way.
            with gallery.database.write() as (connection, _):
                owners = (sa.select(table.c.digest).where(table.c.digest == digest) for table in (items, loose_files))
                stray = path.exists() and not connection.scalar(sa.union(*owners))
            if stray:
                yield f"{path} belongs to no picture."
