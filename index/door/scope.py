"""Narrows what was asked for to what the caller may see."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import TypeVar

import sqlalchemy as sa

from index.caller import Caller, fold
from index.parts import Parts
from index.store import cameras
from index.store.filters import Filter, Selection
from index.store.items import missing, visible_items
from index.store.rights import out_of_reach
from index.store.schema import items, microseconds, recordings
from models.support.errors import ForbiddenError, PasserbyError

AnyFilter = TypeVar("AnyFilter", bound=Filter)


def scoped(parts: Parts, caller: Caller, where: AnyFilter) -> AnyFilter:
    """Every filter from outside passes through here. Cameras get their stored names, and times their zone."""
    names = caller.cameras if where.cameras is None else [name for name in where.cameras if caller.sees(name)]
    known = cameras.find(parts.database, names) if names else {}
    if names is not None:
        where = replace(where, cameras=[known[fold(name)].name if fold(name) in known else name for name in names])
    if any(time and not time.tzinfo for time in (where.since, where.until)):
        zones = {str(zone): zone for zone in (cameras.zone_of(camera, parts.zone) for camera in known.values())}
        if len(zones) > 1:
            raise PasserbyError(f"These cameras are in the zones {', '.join(sorted(zones))}. Give the times an offset.")
        since, until = in_zone(where.since, where.until, next(iter(zones.values()), parts.zone))
        where = replace(where, since=since, until=until)
    if where.since and where.until and where.since > where.until:
        raise PasserbyError(
            "The start of the time filter (since) is later than its end (until).", code="since_after_until"
        )
    return where


def scoped_change(parts: Parts, caller: Caller, where: Selection) -> Selection:
    """Naming a recording changes the recording itself too. Of another camera's, it may name only the caller's items."""
    where = scoped(parts, caller, where)
    if caller.cameras is None or where.recording is None:
        return where
    named = parts.database.rows(sa.select(recordings.c.camera).filter_by(id=where.recording))
    if named and caller.sees(named[0].camera):
        return where
    return Selection(ids=[item.id for item in parts.database.rows(sa.select(items.c.id).where(where.condition()))])


def in_zone(since: datetime | None, until: datetime | None, zone: tzinfo) -> tuple[datetime | None, datetime | None]:
    """On the night that the clocks go back, an hour comes twice, and the span takes in both."""
    if since and not since.tzinfo:
        since = since.replace(tzinfo=zone)
    if until and not until.tzinfo:
        until = max((until.replace(tzinfo=zone, fold=which) for which in (0, 1)), key=microseconds)
    return since, until


def visible_ids(parts: Parts, caller: Caller, ids: list[int]) -> list[int]:
    return ids if caller.cameras is None else sorted(visible_items(parts.database, caller, ids))


def require_whole_files(parts: Parts, caller: Caller, where: Filter) -> None:
    """For a change that replaces everyone in the files that these items came from."""
    if caller.cameras is not None:
        with parts.database.engine.connect() as connection:
            files = connection.scalars(sa.select(items.c.recording).where(where.condition()).distinct()).all()
            if out_of_reach(connection, caller, files):
                raise ForbiddenError("This acts on a whole file, part of which has been moved to another camera.")


def require_items(parts: Parts, caller: Caller, ids: Sequence[int]) -> None:
    """It costs a caller who sees every camera nothing: for them, the operation itself finds what is missing."""
    if caller.cameras is not None and (hidden := set(ids) - set(visible_items(parts.database, caller, ids))):
        raise missing(min(hidden))
