"""Listing cameras and setting them up."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from index.caller import Caller, Role, fold
from index.parts import Parts
from index.store import audit, cameras, jobs
from index.store.database import Row
from index.store.filters import Filter
from index.store.schema import cameras as table
from index.store.schema import footage, items, recordings
from models.support.errors import NotFoundError


@dataclass(frozen=True)
class Cameras:
    _parts: Parts

    def all(self, caller: Caller) -> Sequence[Row]:
        caller.require(Role.viewer)
        rows = self._parts.database.rows(sa.select(table))
        return sorted((row for row in rows if caller.sees(row.name)), key=lambda row: row.folded)

    def names(self, caller: Caller) -> list[str]:
        return [camera.name for camera in self.all(caller)]

    def unknown(self, caller: Caller, where: Filter) -> list[str]:
        """The names in a filter that are no camera, so that a misspelling does not pass for "nobody was there"."""
        caller.require(Role.viewer)
        known = cameras.find(self._parts.database, where.cameras) if where.cameras else {}
        return [name for name in where.cameras or () if not (fold(name) in known and caller.sees(name))]

    def get(self, caller: Caller, name: str) -> Row:
        caller.require(Role.viewer)
        for camera in cameras.find(self._parts.database, [name] if caller.sees(name) else []).values():
            return camera
        raise NotFoundError(f"There is no camera '{name}'.")

    def set_up(self, caller: Caller, name: str, timezone: str | None, rotate: int) -> Row:
        """It applies to what is added from now on."""
        caller.require(Role.admin)
        caller.require_camera(name)
        with self._parts.database.write() as (connection, _):
            stored = cameras.ensure(connection, name)
            audit.record(connection, caller.name, "set_camera", camera=stored, timezone=timezone, rotate=rotate)
            if rotate != connection.scalar(sa.select(table.c.rotate).filter_by(name=stored)):
                # Turned another way, its videos that gave nobody are worth reading again.
                connection.execute(
                    recordings.update().filter_by(camera=stored, status="rejected").values(seconds_read=None)
                )
                # So is the start of one that was stopped before it gave anybody.
                empty = ~sa.exists().where(items.c.recording == recordings.c.id)
                stopped = sa.select(recordings.c.upload).filter_by(camera=stored).where(~jobs.reads(recordings.c.id))
                connection.execute(footage.delete().where(footage.c.upload.in_(stopped.where(empty))))
            change = table.update().filter_by(name=stored).values(set_up=True, timezone=timezone, rotate=rotate)
            return connection.execute(change.returning(table)).one()

    def remove(self, caller: Caller, name: str) -> None:
        """Only its settings. It stays listed for as long as anything from it is in the gallery."""
        caller.require(Role.admin)
        stored = self.get(caller, name).name
        with self._parts.database.write() as (connection, _):
            connection.execute(table.update().filter_by(name=stored).values(set_up=False, timezone=None, rotate=0))
            cameras.drop_unused(connection)
            audit.record(connection, caller.name, "remove_camera", camera=stored)
