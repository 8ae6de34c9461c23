"""Listing cameras with their states and outages, and setting them up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import sqlalchemy as sa

from index.caller import Caller, Role, fold
from index.door.scope import scoped
from index.ingest.folders import under_root
from index.parts import Parts
from index.store import audit, cameras, jobs, outages, stream_urls
from index.store.database import Row
from index.store.filters import Filter
from index.store.leases import HAS_SOURCE
from index.store.outages import Outage
from index.store.schema import camera_secrets, footage, items, now, recordings
from index.store.schema import cameras as table
from index.store.space import Room
from index.upkeep.usage import Meter, Usage, measure_older_items, room_in
from models.support.errors import NotFoundError, PasserbyError

if TYPE_CHECKING:
    from index.ingest.intake import Intake

State = Literal["idle", "live", "offline", "paused"]


class Source(NamedTuple):
    """At most one of `url` and `folder`. `root` is where folders must lie."""

    url: str | None = None
    folder: str | None = None
    root: Path | None = None


class CameraStatus(NamedTuple):
    name: str
    timezone: str | None
    rotate: int
    source: Literal["url", "folder"] | None
    url: str | None
    folder: str | None
    state: State
    reason: str | None
    last_frame_at: datetime | None
    behind_seconds: float | None
    items: int
    disk_bytes: int
    passed_over: int | None


NO_SOURCE = Source()


@dataclass(frozen=True)
class Cameras:
    _parts: Parts
    _meter: Meter = field(default_factory=Meter)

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

    def statuses(self, caller: Caller, records: Sequence[Row]) -> list[CameraStatus]:
        """For cameras that `all`, `get` or `set_up` gave. Only an admin is told where they are."""
        caller.require(Role.viewer)
        database, admin = self._parts.database, caller.role.covers(Role.admin)
        usage = self._meter.usage(database)
        present = outages.present(database, [camera for camera in records if camera.url or camera.folder])
        return [_status(row, present.get(row.folded), usage.get(row.name, Usage()), admin) for row in records]

    def outages(self, caller: Caller, where: Filter, limit: int) -> tuple[list[Outage], bool]:
        """The latest that overlap the filter, and whether there are more."""
        caller.require(Role.viewer)
        allowed = scoped(self._parts, caller, where)
        found = outages.overlapping(self._parts.database, allowed, limit + 1, named=where.cameras is not None)
        return found[:limit], len(found) > limit

    def room(self, caller: Caller, keep_free_gb: float | None) -> Room:
        caller.require_site()
        return room_in(self._parts, keep_free_gb)

    def set_up(self, caller: Caller, name: str, timezone: str | None, rotate: int, source: Source = NO_SOURCE) -> Row:
        """It applies to what is added from now on. A URL as it was shown stands for the one that is stored."""
        caller.require(Role.admin)
        caller.require_camera(name)
        with self._parts.database.write() as (connection, _):
            stored = cameras.ensure(connection, name)
            shown = _set_source(connection, caller, stored, source)
            audit.record(
                connection, caller.name, "set_camera", camera=stored, timezone=timezone, rotate=rotate, **shown
            )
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
            _set_source(connection, caller, stored, NO_SOURCE)
            connection.execute(table.update().filter_by(name=stored).values(set_up=False, timezone=None, rotate=0))
            cameras.drop_unused(connection)
            audit.record(connection, caller.name, "remove_camera", camera=stored)

    def any_live(self) -> bool:
        """For the service itself, like the rest."""
        return bool(self._parts.database.rows(sa.select(table.c.name).where(HAS_SOURCE).limit(1)))

    def intake(self, recorder_dir: Path | None, keep_free_gb: float | None) -> "Intake":
        # Video's libraries take half a second to import.
        from index.ingest.intake import Intake

        return Intake(self._parts, recorder_dir, keep_free_gb)

    def tidy(self, retention: timedelta | None) -> None:
        if retention:
            outages.expire(self._parts.database, now() - retention)
        measure_older_items(self._parts.database, self._parts.storage)


def _set_source(connection: sa.Connection, caller: Caller, name: str, source: Source) -> dict[str, str]:
    """Gives it as the audit record may."""
    before = connection.execute(sa.select(table).filter_by(name=name)).one()
    url, folder, secret = source.url, source.folder, None
    if (url, folder) != (before.url, before.folder):
        # Or a key could point its own camera at the stream of one that it may not see.
        caller.require_site()
        if url and stream_urls.MASK in url:
            raise PasserbyError(f"The URL has changed, so give its password in place of {stream_urls.MASK}.")
        if url:
            secret, url = stream_urls.parse(url)
        elif folder:
            folder = str(under_root(folder, source.root))
        secrets = camera_secrets.c.camera == before.folded
        former = connection.scalar(sa.select(camera_secrets.c.url).where(secrets)) or before.url
        if (secret, folder) != (former, before.folder):
            connection.execute(camera_secrets.delete().where(secrets))
            if secret != url:
                connection.execute(camera_secrets.insert(), {"camera": before.folded, "url": secret})
            _restart(connection, before, url, folder)
    return {key: value for key, value in (("url", url), ("folder", folder)) if value}


def _restart(connection: sa.Connection, before: Row, url: str | None, folder: str | None) -> None:
    """Its worker loses it, and it is out until one has taken it with its new source."""
    camera = before.folded
    if (before.url or before.folder) and not outages.is_held(before) and not outages.going_on(connection, camera):
        outages.begin(connection, camera, outages.unwatched_since(before), "stopped")
    if url or folder:
        outages.begin(connection, camera, now(), "offline", outages.CONNECTING)
    else:
        outages.begin(connection, camera, now(), "switched_off")
    free = dict.fromkeys(("worker", "lease_until", "behind_seconds", "passed_over"))
    connection.execute(table.update().filter_by(folded=camera).values(url=url, folder=folder, **free))


def _status(camera: Row, outage: Outage | None, usage: Usage, admin: bool) -> CameraStatus:
    source: Literal["url", "folder"] | None = "url" if camera.url else "folder" if camera.folder else None
    # A camera that is behind, or whose recorder is silent, is still being read.
    trouble = outage if outage and outage.cause not in ("behind", "no_recording") else None
    state: State = (
        "idle" if not source else "live" if not trouble else "paused" if trouble.cause == "paused" else "offline"
    )
    return CameraStatus(
        name=camera.name,
        timezone=camera.timezone,
        rotate=camera.rotate,
        source=source,
        url=camera.url if admin else None,
        folder=camera.folder if admin else None,
        state=state,
        reason=trouble.reason if trouble else None,
        last_frame_at=camera.last_frame_at,
        behind_seconds=(camera.behind_seconds or 0) if state == "live" else None,
        items=usage.items,
        disk_bytes=usage.bytes,
        passed_over=camera.passed_over,
    )
