"""The models that a gallery knows. It keeps its own copy of each, so that none can change or vanish under it."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from index.store import audit, jobs
from index.store.database import Database
from index.store.files import Storage
from index.store.schema import code_blocks, codebooks, models, now, regions, state, vectors
from models.folder import CONFIG, FILES, ModelFolder, shipped_names
from models.support.errors import ConflictError, NotFoundError, PasserbyError

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"


@dataclass(frozen=True)
class Model:
    name: str
    folder: ModelFolder
    added_at: datetime | None = None


class Registry:
    def __init__(self, database: Database, storage: Storage, root: Path) -> None:
        """If the storage is elsewhere, models are loaded from copies under `root`."""
        self._database, self._storage, self._local = database, storage, Storage(root)
        # A listing need not read all the weights each time.
        self._listed, self._shipped = cache(self.folder), cache(ModelFolder.open)

    def folder(self, fingerprint: str) -> ModelFolder:
        path = self._local.model(fingerprint)
        if self._storage.root != self._local.root and not (path / CONFIG).is_file():
            with FileLock(self._local.root / "models.lock"):
                _copy(self._storage.model(fingerprint), self._local, fingerprint)
        folder = ModelFolder.open(path)
        if folder.fingerprint != fingerprint:
            raise PasserbyError(f"The model in {folder.path} has been changed or damaged. Restore it from a backup.")
        return folder

    def keep(self, folder: ModelFolder) -> None:
        _copy(folder.path, self._storage, folder.fingerprint)

    def all(self) -> list[Model]:
        """The shipped models, then the others as they were added."""
        rows = self._database.rows(sa.select(models).order_by(models.c.added_at))
        known = {row.name: Model(row.name, self._listed(row.fingerprint), row.added_at) for row in rows}
        shipped = {name: Model(name, self._shipped(name)) for name in shipped_names()}
        return list((shipped | known).values())

    def has(self, name: str) -> bool:
        return name in shipped_names() or bool(self._database.rows(sa.select(models).where(models.c.name == name)))

    def get(self, name: str) -> Model:
        """A model by its name alone: a request must never reach a path."""
        if name in shipped_names():
            return self._record(ModelFolder.open(name), name, actor=None)
        for row in self._database.rows(sa.select(models).where(models.c.name == name)):
            return Model(name, self.folder(row.fingerprint), row.added_at)
        raise NotFoundError(f"There is no model '{name}'.")

    def add(self, folder: ModelFolder, name: str | None, actor: str, job: str | None = None) -> Model:
        """Copy a folder in, by default under the folder's name. If `job` is ever cancelled, the model goes again."""
        if name is None:
            name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.path.name).lstrip("._-")[:60] or "model"
            if name in shipped_names():
                name = f"{name}-{folder.fingerprint[:8]}"
        if not re.fullmatch(NAME, name) or name in shipped_names():
            raise PasserbyError(f"'{name}' cannot name a model. Use letters, digits and . _ -, and no shipped name.")
        return self._record(folder, name, actor, job)

    def remove(self, name: str, actor: str) -> None:
        if name in shipped_names():
            raise ConflictError(f"'{name}' comes with Passerby and cannot be removed.")
        with self._database.write() as (connection, current):
            fingerprint = connection.scalar(
                models.delete().where(models.c.name == name).returning(models.c.fingerprint)
            )
            if fingerprint is None:
                raise NotFoundError(f"There is no model '{name}'.")
            if name == current.model:
                raise ConflictError(f"'{name}' is active. Activate another model first.")
            if fingerprint == current.next_fingerprint:
                connection.execute(state.update().values(next_fingerprint=None))
            unused = not connection.scalar(sa.select(models.c.name).where(models.c.fingerprint == fingerprint))
            if unused:
                for table in (vectors, regions, codebooks, code_blocks):
                    connection.execute(table.delete().where(table.c.fingerprint == fingerprint))
            audit.record(connection, actor, "remove_model", model=name)
        if unused:
            self._storage.delete([self._storage.model(fingerprint) / name for name in FILES])
            shutil.rmtree(self._local.model(fingerprint), ignore_errors=True)

    def remove_cancelled(self, actor: str) -> None:
        """Remove the models of cancelled retrainings, except one that someone has activated meanwhile."""
        for model in self._database.rows(sa.select(models.c.name).where(jobs.was_cancelled(models.c.job))):
            with suppress(ConflictError, NotFoundError):
                self.remove(model.name, actor)

    def _record(self, folder: ModelFolder, name: str, actor: str | None, job: str | None = None) -> Model:
        fingerprint = folder.fingerprint
        with self._database.write() as (connection, _):
            if job and connection.scalar(sa.select(jobs.was_cancelled(job))):
                raise jobs.ClaimLostError("The job has been cancelled.")
            held = connection.scalar(sa.select(models.c.fingerprint).where(models.c.name == name))
            if held != fingerprint:
                self.keep(folder)
                if held:
                    # The name now means other weights. The earlier ones stay, to go back to.
                    earlier = f"{name[:70]}-{held[:8]}"
                    connection.execute(models.delete().where(models.c.name == earlier))
                    connection.execute(models.update().where(models.c.name == name).values(name=earlier))
                    connection.execute(state.update().where(state.c.model == name).values(model=earlier))
                connection.execute(models.insert().values(name=name, fingerprint=fingerprint, added_at=now(), job=job))
                if actor:
                    audit.record(connection, actor, "add_model", model=name)
        return Model(name, self.folder(fingerprint))


def _copy(source: Path, target: Storage, fingerprint: str) -> None:
    for name in FILES:
        if (source / name).is_file():
            target.put(target.model(fingerprint) / name, (source / name).read_bytes())
