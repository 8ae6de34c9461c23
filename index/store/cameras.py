"""The cameras, and the one rule for times: a time without an offset is in its camera's zone, or else the site's."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import sqlalchemy as sa

from index.caller import fold
from index.store.database import Database, Row
from index.store.schema import cameras, items, recordings
from models.support.errors import PasserbyError

_BY_FOLDED = sa.select(cameras).where(cameras.c.folded.in_(sa.bindparam("folded", expanding=True)))


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def zone_name(typed: str) -> str:
    """The IANA spelling of a zone's name."""
    # Listing all zones takes longer than a command otherwise needs to start.
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(typed).key
    if name := _zone_names().get(typed.strip().lower().replace(" ", "_")):
        return name
    raise ValueError("must be the IANA name of a time zone, such as Europe/Berlin or UTC")


@dataclass(frozen=True)
class Camera:
    """What applies to the files of a camera, be it a known one, a new one or none."""

    name: str | None
    zone: tzinfo
    rotate: int = 0
    former_names: Sequence[str | None] = ()

    def moment(self, time: datetime | None) -> datetime | None:
        try:
            return time and time.replace(tzinfo=time.tzinfo or self.zone).astimezone(UTC)
        except OverflowError:
            raise PasserbyError("The time must lie between the years 1 and 9999.") from None


def find(database: Database, names: Iterable[str]) -> dict[str, Row]:
    """The records that exist, by folded name."""
    return {row.folded: row for row in database.rows(_BY_FOLDED, folded=[fold(name) for name in names])}


def zone_of(record: Row | None, site: tzinfo) -> tzinfo:
    return ZoneInfo(record.timezone) if record and record.timezone else site


def look_up(database: Database, name: str | None, site: tzinfo) -> Camera:
    if name is None:
        return Camera(None, site)
    if record := find(database, [name]).get(fold(name)):
        return Camera(record.name, zone_of(record, site), record.rotate, [*record.former_names, name])
    return Camera(name.strip(), site, former_names=[name])


def ensure(connection: sa.Connection, name: str) -> str:
    """Record the camera if it is new, and give its stored name."""
    if record := connection.execute(_BY_FOLDED, {"folded": [fold(name)]}).first():
        return record.name
    new = {"folded": fold(name), "name": name.strip(), "set_up": False, "rotate": 0, "former_names": []}
    connection.execute(cameras.insert(), new)
    return name.strip()


def inherit_names(connection: sa.Connection, name: str, source: str | None) -> None:
    """Let a camera know again the files that an earlier Passerby took in under another camera, or under none."""
    mine, theirs = (
        connection.scalar(sa.select(cameras.c.former_names).filter_by(name=camera)) or [] for camera in (name, source)
    )
    names = list(dict.fromkeys([*mine, *theirs, source]))
    connection.execute(cameras.update().filter_by(name=name).values(former_names=names))


def drop_unused(connection: sa.Connection) -> None:
    used = (sa.exists().where(table.c.camera == cameras.c.name) for table in (items, recordings))
    connection.execute(cameras.delete().where(~cameras.c.set_up, ~sa.or_(*used)))
