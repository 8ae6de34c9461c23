"""The times during which a live camera was not looked at, so that "not found" is not taken for "not there"."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import sqlalchemy as sa

from index.store.database import Database, Row
from index.store.filters import Filter
from index.store.schema import cameras, now, outages, recordings

Cause = Literal["offline", "stopped", "paused", "overloaded", "fault", "switched_off", "no_recording", "behind"]
CONNECTING = "Connecting."
REASONS: dict[Cause, str] = {
    "stopped": "No Passerby worker was reading the camera.",
    "paused": "Intake is paused, since the disk is nearly full.",
    "overloaded": "Passerby could not keep up, and left out some of the video.",
    "fault": "Passerby could not search or store the video. Its log has the cause.",
    "switched_off": "The camera's source was removed.",
    "no_recording": "The folder has no readable video of this time.",
    "behind": "Passerby has not yet read all the video of this time.",
}
# Nobody passes a camera in less time than this.
_SHORTEST = timedelta(seconds=1)
# Someone who came this shortly before a worker was killed may not have been stored.
_UNSAVED = timedelta(seconds=3)
# Frames that are left out again this soon lengthen the same outage.
_SAME_SPELL = timedelta(seconds=30)
# A longer gap between two videos of a folder is an outage.
_BETWEEN_VIDEOS = timedelta(seconds=10)
# A camera that is this far behind, or whose recorder has been silent for this long, has an outage to show for it.
_FAR_BEHIND_SECONDS, _SILENT = 15, timedelta(seconds=60)
_EVER_LIVE = sa.select(cameras).where(
    cameras.c.url.is_not(None) | cameras.c.folder.is_not(None) | cameras.c.last_frame_at.is_not(None)
)
_OPEN = outages.c.until.is_(None)


class Outage(NamedTuple):
    camera: str
    since: datetime
    until: datetime | None
    cause: Cause
    reason: str


def begin(connection: sa.Connection, camera: str, since: datetime, cause: Cause, reason: str | None = None) -> None:
    """`camera` is the folded name. If an outage with another cause is going on, this one takes over from now."""
    described = {"cause": cause, "reason": reason or REASONS[cause]}
    if present := going_on(connection, camera):
        if present.cause == cause or present.reason == CONNECTING or now() - present.since < 2 * _SHORTEST:
            connection.execute(outages.update().filter_by(camera=camera).where(_OPEN).values(described))
            return
        end(connection, camera, since := now())
    latest = connection.scalar(sa.select(sa.func.max(outages.c.until)).filter_by(camera=camera))
    connection.execute(outages.insert(), {"camera": camera, "since": max(since, latest or since)} | described)


def end(connection: sa.Connection, camera: str, until: datetime) -> None:
    present = (outages.c.camera == camera) & _OPEN
    connection.execute(outages.delete().where(present, outages.c.since > until - _SHORTEST))
    connection.execute(outages.update().where(present).values(until=until))


def going_on(connection: sa.Connection, camera: str) -> Row | None:
    return connection.execute(sa.select(outages).filter_by(camera=camera).where(_OPEN)).first()


def add(
    connection: sa.Connection, camera: str, since: datetime, until: datetime, cause: Cause, reason: str | None = None
) -> None:
    """One that is over."""
    mine = outages.c.camera == camera
    if cause == "overloaded":
        spell = outages.update().where(mine, outages.c.cause == cause, outages.c.until >= since - _SAME_SPELL)
        if connection.execute(spell.values(until=until)).rowcount:
            return
    if not connection.scalar(sa.select(sa.exists().where(mine, outages.c.since == since))):
        described = {"cause": cause, "reason": reason or REASONS[cause]}
        connection.execute(outages.insert(), {"camera": camera, "since": since, "until": until} | described)


def settle_around(connection: sa.Connection, camera: Row, start: datetime, stop: datetime) -> None:
    """A recorder's video has been read. They come in any order, so each settles the time up to its neighbours."""
    begins = recordings.c.captured_at
    read = sa.select(begins, recordings.c.seconds_read).filter_by(camera=camera.name)
    read = read.where(recordings.c.seconds_read.is_not(None)).limit(1)
    before = connection.execute(read.where(begins < start).order_by(begins.desc())).first()
    after = connection.execute(read.where(begins > start).order_by(begins)).first()
    since = min(before.captured_at + timedelta(seconds=before.seconds_read), start) if before else start
    until = max(after.captured_at, stop) if after else stop
    _clear(connection, camera.folded, since, until)
    for stopped, resumed in ((since, start), (stop, until)):
        if resumed - stopped > _BETWEEN_VIDEOS:
            add(connection, camera.folded, stopped, resumed, "no_recording")


def _clear(connection: sa.Connection, camera: str, since: datetime, until: datetime) -> None:
    """Take a span out of the outages that are over."""
    overlapping = outages.delete().filter_by(camera=camera).where(outages.c.since < until, outages.c.until > since)
    for outage in connection.execute(overlapping.returning(outages)).all():
        for start, stop in ((outage.since, since), (until, outage.until)):
            if stop - start >= _SHORTEST:
                connection.execute(outages.insert(), outage._asdict() | {"since": start, "until": stop})


def unwatched_since(camera: Row) -> datetime:
    """For a camera whose worker has gone without a word."""
    if camera.url and camera.last_frame_at:
        return camera.last_frame_at - _UNSAVED
    return camera.last_frame_at or now()


def is_held(camera: Row) -> bool:
    return bool(camera.lease_until and camera.lease_until > now())


def present(database: Database, records: Sequence[Row]) -> dict[str, Outage]:
    """By folded name, the outage that each of these cameras is in."""
    going = database.rows(sa.select(outages).where(_OPEN, outages.c.camera.in_([row.folded for row in records])))
    recorded = {row.camera: row for row in going}
    found = {camera.folded: _present(camera, recorded.get(camera.folded)) for camera in records}
    return {folded: outage for folded, outage in found.items() if outage}


def _present(camera: Row, recorded: Row | None) -> Outage | None:
    """A worker that was killed records nothing, and neither does a recorder that has stopped."""

    def since(moment: datetime, cause: Cause) -> Outage:
        return Outage(camera.name, moment, None, cause, REASONS[cause])

    if recorded:
        waiting = recorded.reason == CONNECTING and now() - recorded.since < _SAME_SPELL
        if is_held(camera) or waiting or recorded.cause == "switched_off":
            return Outage(camera.name, recorded.since, None, recorded.cause, recorded.reason)
        return since(recorded.since, "stopped")
    if not (camera.url or camera.folder):
        return None
    if not is_held(camera):
        return since(unwatched_since(camera), "stopped")
    if (camera.behind_seconds or 0) > _FAR_BEHIND_SECONDS:
        return since(now() - timedelta(seconds=camera.behind_seconds), "behind")
    if camera.folder and camera.last_frame_at and now() - camera.last_frame_at > _SILENT:
        return since(camera.last_frame_at, "no_recording")
    return None


def overlapping(database: Database, where: Filter, limit: int, named: bool) -> list[Outage]:
    """The latest that overlap a scoped filter. A camera that was switched off counts only if it was `named`."""
    records = [row for row in database.rows(_EVER_LIVE) if where.cameras is None or row.name in where.cameras]
    if not records:
        return []
    found = [
        outage
        for outage in present(database, records).values()
        if (named or outage.cause != "switched_off") and not (where.until and outage.since > where.until)
    ]
    found += _over(database, {row.folded: row.name for row in records}, where, limit)
    return sorted(found, key=lambda outage: (outage.until is None, outage.since), reverse=True)[:limit]


def _over(database: Database, names: dict[str, str], where: Filter, limit: int) -> Iterator[Outage]:
    query = sa.select(outages).where(
        outages.c.camera.in_(names), outages.c.until >= where.since if where.since else ~_OPEN
    )
    if where.until:
        query = query.where(outages.c.since <= where.until)
    for row in database.rows(query.order_by(outages.c.since.desc()).limit(limit)):
        yield Outage(names[row.camera], row.since, row.until, row.cause, row.reason)


def expire(database: Database, oldest: datetime) -> None:
    if database.rows(sa.select(outages.c.camera).where(outages.c.until < oldest).limit(1)):
        with database.write() as (connection, _):
            connection.execute(outages.delete().where(outages.c.until < oldest))
