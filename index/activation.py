"""Changes the active model: builds its vectors beside the live ones, catches up, and switches at once."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from index import audit
from index.database import Row
from index.gallery import Gallery
from index.items import Filter, count_items
from index.registry import Model
from index.schema import items, models, state, vectors
from index.vectors.base import to_record
from models.encoder import Encoder
from models.errors import NotFoundError, PasserbyError
from models.folder import DEFAULT_MODEL, ModelFolder, shipped_names
from models.pictures import PictureError, decode
from models.progress import Report, silent

_BATCH = 32
# Runs in the switching transaction, with the state before it. Raising calls the switch off.
OnSwitch = Callable[[sa.Connection, Row], None]


def follow_setting(gallery: Gallery, setting: str | None, report: Report = silent) -> None:
    """The setting acts on first start and when its value changes, so that a restart never undoes a retraining."""
    current = gallery.database.state()
    path = str(Path(setting).expanduser().resolve()) if setting else None
    if current.fingerprint and (setting is None or current.model_setting in (setting, path)):
        return
    if setting is None or setting in shipped_names() or (gallery.registry.has(setting) and not Path(setting).is_dir()):
        model = gallery.registry.get(setting or DEFAULT_MODEL)
    else:
        model, setting = gallery.registry.add(ModelFolder.open(setting), None, "setting"), path

    def remember(connection: sa.Connection, _: Row) -> None:
        connection.execute(state.update().values(model_setting=setting))

    activate(gallery, model, "setting", report, remember)


def activate(
    gallery: Gallery, model: Model, actor: str, report: Report = silent, on_switch: OnSwitch | None = None
) -> None:
    """Safe to kill and to repeat: vectors that are already recorded are not made again."""
    fingerprint = model.folder.fingerprint
    report("loading the model", 0, 1)
    # Before anything changes, so that a model that cannot load never becomes active.
    encoder = gallery.live.encoder(fingerprint)
    with gallery.database.write() as (connection, _):
        connection.execute(state.update().values(next_fingerprint=fingerprint))
    lacking = (
        sa.select(items.c.id, items.c.digest)
        .where(~sa.exists().where(vectors.c.item_id == items.c.id, vectors.c.fingerprint == fingerprint))
        .order_by(items.c.id)
        .limit(_BATCH)
    )
    try:
        done, after, total = 0, 0, count_items(gallery.database, Filter())
        while True:
            while batch := gallery.database.rows(lacking.where(items.c.id > after)):
                _embed(gallery, encoder, fingerprint, batch)
                done, after = done + len(batch), batch[-1].id
                report("embedding the gallery", done, max(total, done))
            with gallery.database.write() as (connection, current):
                stragglers = connection.execute(lacking).all()
                if len(stragglers) < _BATCH:
                    # With writers held off, so that a steady stream of uploads cannot put the switch off for ever.
                    _record(connection, fingerprint, _vectors(gallery, encoder, stragglers))
                    if on_switch:
                        on_switch(connection, current)
                    _switch(connection, current, model, actor)
                    return
            after = 0
    finally:
        with gallery.database.write() as (connection, _):
            connection.execute(
                state.update().where(state.c.next_fingerprint == fingerprint).values(next_fingerprint=None)
            )


def _embed(gallery: Gallery, encoder: Encoder, fingerprint: str, batch: Sequence[Row]) -> None:
    records = _vectors(gallery, encoder, batch)
    with gallery.database.write() as (connection, _):
        _record(connection, fingerprint, records)


def _vectors(gallery: Gallery, encoder: Encoder, batch: Sequence[Row]) -> dict[int, bytes]:
    def prepare(item: Row) -> NDArray[np.uint8] | None:
        try:
            return encoder.prepare(decode(gallery.storage.picture(item.digest).read_bytes()))
        except (OSError, PictureError) as error:
            if not gallery.database.rows(sa.select(items.c.id).where(items.c.id == item.id)):
                return None
            raise PasserbyError(
                f"The stored file of picture {item.id} cannot be read. Restore it or delete the picture; "
                "`passerby check` lists all such."
            ) from error

    each = zip(batch, gallery.decoders.map(prepare, batch), strict=True)
    prepared = {item.id: pixels for item, pixels in each if pixels is not None}
    embedded = encoder.images(list(prepared.values())) if prepared else ()
    return dict(zip(prepared, map(to_record, embedded), strict=True))


def _record(connection: sa.Connection, fingerprint: str, records: dict[int, bytes]) -> None:
    """Leaves out the items that were deleted, or embedded by another process, meanwhile."""
    held = sa.select(vectors.c.item_id).where(vectors.c.fingerprint == fingerprint, vectors.c.item_id.in_(records))
    wanted = connection.scalars(sa.select(items.c.id).where(items.c.id.in_(records), items.c.id.not_in(held))).all()
    if wanted:
        rows = [{"item_id": item_id, "fingerprint": fingerprint, "vector": records[item_id]} for item_id in wanted]
        connection.execute(vectors.insert(), rows)


def _switch(connection: sa.Connection, current: Row, model: Model, actor: str) -> None:
    fingerprint = model.folder.fingerprint
    if not connection.scalar(sa.select(models.c.name).filter_by(name=model.name, fingerprint=fingerprint)):
        raise NotFoundError(f"The model '{model.name}' was removed or replaced while it was being activated.")
    if (model.name, fingerprint) != (current.model, current.fingerprint):
        connection.execute(state.update().values(model=model.name, fingerprint=fingerprint))
        audit.record(connection, actor, "activate", model=model.name, previous=current.model)
