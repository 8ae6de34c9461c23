"""Shares the live cameras among the workers. Each holds its own by a short lease, so a killed one's are taken over."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from index.store import outages
from index.store.database import Row
from index.store.jobs import LEASE
from index.store.schema import camera_secrets, camera_workers, cameras, now
from models.support.errors import PasserbyError

HAS_SOURCE = cameras.c.url.is_not(None) | cameras.c.folder.is_not(None)
# A free camera is left to the least busy worker for this long. Then any may take it, as that one may be unable to.
_FIRST_CHOICE = timedelta(seconds=3)
_WITH_SECRETS = (
    sa.select(cameras, camera_secrets.c.url.label("secret_url"))
    .select_from(cameras.outerjoin(camera_secrets))
    .where(HAS_SOURCE)
    .order_by(cameras.c.folded)
)


class LeaseLostError(PasserbyError):
    """The camera is another worker's now, or has been removed."""


class Share(NamedTuple):
    held: Sequence[Row]
    # The folded names of those that it has only just taken.
    taken: set[str]
    # The folded name of a camera that another worker has more room for.
    surplus: str | None


def require(connection: sa.Connection, camera: str, worker: str) -> Row:
    if row := connection.execute(sa.select(cameras).filter_by(folded=camera, worker=worker).where(HAS_SOURCE)).first():
        return row
    raise LeaseLostError("The camera is no longer this worker's.")


def report(connection: sa.Connection, camera: str, worker: str, /, **values: Any) -> None:
    connection.execute(cameras.update().filter_by(folded=camera, worker=worker).values(values))


def share(connection: sa.Connection, worker: str, takes_folders: bool) -> Share:
    """Renew this worker's leases, and take its share of the free cameras."""
    until, mine = now() + LEASE, cameras.c.worker == worker
    connection.execute(
        camera_workers.delete().where((camera_workers.c.id == worker) | (camera_workers.c.alive_until < now()))
    )
    connection.execute(camera_workers.insert(), {"id": worker, "alive_until": until})
    connection.execute(cameras.update().where(mine).values(lease_until=until))
    live = connection.execute(_WITH_SECRETS).all()
    load = Counter(dict.fromkeys(connection.scalars(sa.select(camera_workers.c.id)), 0))
    load.update(camera.worker for camera in live if outages.is_held(camera))
    taken = set()
    for camera in live:
        if outages.is_held(camera) or (camera.folder and not takes_folders):
            continue
        if load[worker] == min(load.values()) or not camera.lease_until or now() - camera.lease_until > _FIRST_CHOICE:
            if not outages.going_on(connection, camera.folded):
                outages.begin(connection, camera.folded, outages.unwatched_since(camera), "stopped")
            connection.execute(
                cameras.update().filter_by(folded=camera.folded).values(worker=worker, lease_until=until)
            )
            load[worker] += 1
            taken.add(camera.folded)
    held = connection.execute(_WITH_SECRETS.where(mine)).all()
    # Only a stream is handed over, since the other worker may not have the folders.
    streams = [camera.folded for camera in held if camera.url]
    return Share(held, taken, streams[-1] if streams and load[worker] > min(load.values()) + 1 else None)


def release(connection: sa.Connection, camera: str, worker: str) -> None:
    report(connection, camera, worker, worker=None, lease_until=now())


def resign(connection: sa.Connection, worker: str) -> None:
    connection.execute(camera_workers.delete().filter_by(id=worker))
    connection.execute(cameras.update().filter_by(worker=worker).values(worker=None, lease_until=now()))
