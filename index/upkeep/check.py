"""Compares the record with the files."""

from collections.abc import Iterator

import sqlalchemy as sa

from index.parts import Parts
from index.store import watches
from index.store.items import file_owners
from index.store.schema import address_urls, addresses, items, loose_files, models, state, vectors
from index.upkeep.sweep import sweep
from models.pictures import PictureError
from models.support.errors import PasserbyError
from models.support.progress import Report, silent


def check(parts: Parts, report: Report = silent) -> list[str]:
    """Every fault found. It is safe beside a running server."""
    if parts.database.engine.name == "sqlite":
        verdicts = [row[0] for row in parts.database.rows(sa.text("PRAGMA integrity_check"))]
        if verdicts != ["ok"]:
            return [f"The database is damaged: {verdict}" for verdict in verdicts]
    sweep(parts)
    return [*_models(parts), *_vectors(parts), *_files(parts, report), *_strays(parts), *_watches(parts)]


def _models(parts: Parts) -> Iterator[str]:
    for model in parts.database.rows(sa.select(models)):
        try:
            parts.registry.folder(model.fingerprint)
        except PasserbyError as error:
            yield f"Model {model.name}: {error}"


def _vectors(parts: Parts) -> Iterator[str]:
    active = sa.select(state.c.fingerprint).scalar_subquery()
    has_vector = sa.exists().where(vectors.c.item_id == items.c.id, vectors.c.fingerprint == active)
    for item in parts.database.rows(sa.select(items.c.id).where(~has_vector)):
        yield f"Picture {item.id} has no vector for the active model. Activating that model again makes one."


def _files(parts: Parts, report: Report) -> Iterator[str]:
    owners, storage = file_owners(), parts.storage
    rows = parts.database.rows(sa.select(owners))
    for done, file in enumerate(rows, start=1):
        try:
            storage.read_checked(file.name, file.kind)
        except (FileNotFoundError, PictureError) as error:
            # The item may have been erased meanwhile, or given a better crop.
            if parts.database.rows(sa.select(owners).filter_by(item_id=file.item_id, name=file.name)):
                fault = "damaged" if isinstance(error, PictureError) else "missing"
                yield f"Picture {file.item_id}: its file {storage.file(file.name, file.kind)} is {fault}."
        report("checking pictures", done, len(rows))


def _strays(parts: Parts) -> Iterator[str]:
    known = sa.union_all(sa.select(file_owners().c.name), sa.select(loose_files.c.digest)).subquery()
    used = {row.name for row in parts.database.rows(sa.select(known))}
    for name, path in parts.storage.files():
        if name not in used:
            # Asked again with writers held off, since it may belong to an upload or a deletion under way.
            with parts.database.write() as (connection, _):
                stray = path.exists() and not connection.scalar(sa.select(known).where(known.c.name == name))
            if stray:
                yield f"{path} belongs to no picture."


def _watches(parts: Parts) -> Iterator[str]:
    with parts.database.snapshot() as connection:
        current = connection.execute(sa.select(state)).one()
        for watch in watches.read(connection, sa.true()):
            if watch.row.last_item > current.last_item:
                yield f"Watch {watch.id} is ahead of the gallery, and would miss people. Make it anew."
            for item_id in watches.hits_out_of_reach(connection, watch):
                yield f"Picture {item_id} is a hit of watch {watch.id}, but lies outside its cameras or its day."
        for name in connection.scalars(sa.select(addresses.c.name).outerjoin(address_urls).filter_by(url=None)):
            yield f"The address {name} has no URL, since backups hold none. `passerby addresses set` gives it one."
