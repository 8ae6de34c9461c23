"""Changes the active model: builds its vectors beside the live ones, catches up, and switches at once."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from index.parts import Parts
from index.store import audit
from index.store.database import Row
from index.store.schema import items, models, state
from index.switching.reembedding import BATCH, embed_stored, lacking_vectors, record_new
from index.switching.registry import Model
from models.folder import DEFAULT_MODEL, shipped_names
from models.published import is_hub_name, open_model
from models.support.errors import NotFoundError
from models.support.progress import Report, silent

# Runs in the switching transaction, with the state before it. Raising calls the switch off.
OnSwitch = Callable[[sa.Connection, Row], None]


def follow_setting(parts: Parts, setting: str | None, report: Report = silent) -> None:
    """The setting acts on first start and when its value changes, so that a restart never undoes a retraining."""
    current = parts.database.state()
    path = str(Path(setting).expanduser().resolve()) if setting else None
    if current.fingerprint and (setting is None or current.model_setting in (setting, path)):
        return
    if setting is None or setting in shipped_names() or (parts.registry.has(setting) and not Path(setting).is_dir()):
        model = parts.registry.get(setting or DEFAULT_MODEL)
    else:
        with TemporaryDirectory() as scratch:
            model = parts.registry.add(open_model(setting, Path(scratch)), None, "setting")
        setting = setting if is_hub_name(setting) else path

    def remember(connection: sa.Connection, _: Row) -> None:
        connection.execute(state.update().values(model_setting=setting))

    activate(parts, model, "setting", report, remember)


def activate(
    parts: Parts, model: Model, actor: str, report: Report = silent, on_switch: OnSwitch | None = None
) -> None:
    """Safe to kill and to repeat: vectors that are already recorded are not made again."""
    fingerprint = model.folder.fingerprint
    report("loading the model", 0, 1)
    # Before anything changes, so that a model that cannot load never becomes active.
    encoder = parts.live.encoder(fingerprint)
    encoder.warm_up()
    announcing = state.update().values(next_fingerprint=fingerprint)
    with parts.database.write() as (connection, _):
        connection.execute(announcing)
    lacking = lacking_vectors(fingerprint).order_by(items.c.id)
    try:
        after = 0
        while True:
            begun = parts.database.state()
            while batch := parts.database.rows(lacking.where(items.c.id > after)):
                made = embed_stored(parts, encoder, batch)
                with parts.database.write() as (connection, _):
                    record_new(connection, fingerprint, made)
                    connection.execute(announcing.where(state.c.next_fingerprint.is_(None)))
                after = batch[-1].id
                report("embedding the gallery", after, max(after, begun.last_item))
            report("building the index", 0, 1)
            parts.live.open_index(fingerprint).prepare(begun)
            with parts.database.write() as (connection, current):
                # Ids are in commit order, so all up to those known at the start have been seen to.
                stragglers = connection.execute(lacking.where(items.c.id > begun.last_item)).all()
                if len(stragglers) < BATCH:
                    # With writers held off, so that a steady stream of uploads cannot put the switch off for ever.
                    record_new(connection, fingerprint, embed_stored(parts, encoder, stragglers))
                    if on_switch:
                        on_switch(connection, current)
                    _switch(connection, current, model, actor)
                    return
    finally:
        with parts.database.write() as (connection, _):
            connection.execute(
                state.update().where(state.c.next_fingerprint == fingerprint).values(next_fingerprint=None)
            )


def forget_activation(parts: Parts) -> None:
    """One that was killed could not say that it had ended. One that is still under way announces itself again."""
    if parts.database.state().next_fingerprint:
        with parts.database.write() as (connection, _):
            connection.execute(state.update().values(next_fingerprint=None))


def _switch(connection: sa.Connection, current: Row, model: Model, actor: str) -> None:
    fingerprint = model.folder.fingerprint
    if not connection.scalar(sa.select(models.c.name).filter_by(name=model.name, fingerprint=fingerprint)):
        raise NotFoundError(f"The model '{model.name}' was removed or replaced while it was being activated.")
    if (model.name, fingerprint) != (current.model, current.fingerprint):
        connection.execute(state.update().values(model=model.name, fingerprint=fingerprint))
        # From now on it is the gallery's, whatever becomes of the job that made it.
        connection.execute(models.update().filter_by(name=model.name).values(job=None))
        audit.record(connection, actor, "activate", model=model.name, previous=current.model)
