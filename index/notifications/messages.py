"""What an address is told. It leaves the site, so it has no picture and none of a watch's words."""

from datetime import tzinfo

import sqlalchemy as sa

from index.caller import fold
from index.parts import Parts
from index.store import cameras, watches
from index.store import schema as tables
from index.store.database import Row
from index.store.moments import local_time
from index.store.schema import hits, items
from index.store.watches import State

MOST_LINES = 10
_CHANGES: dict[State, str] = {
    "paused": "is paused, and finds nobody for now",
    "active": "is running again",
    "ended": "has stopped",
}


def hits_for(parts: Parts, address: Row, last_event: int) -> list[Row]:
    """Those that it has not been told of, counted by watch and camera."""
    summary = (sa.func.count().label("hits"), sa.func.max(items.c.captured_at).label("latest"))
    untold = sa.select(hits.c.watch_id, items.c.camera, *summary).join(items)
    untold = untold.where(hits.c.number > address.last_event, hits.c.number <= last_event)
    groups = parts.database.rows(untold.group_by(hits.c.watch_id, items.c.camera).order_by(sa.func.min(hits.c.number)))
    chosen = None if address.cameras is None else set(map(fold, address.cameras))
    return [group for group in groups if chosen is None or (group.camera and fold(group.camera) in chosen)]


def compose(parts: Parts, address: Row, last_event: int, page_url: str | None) -> tuple[str, int]:
    """One message for all that it has not been told, which may be empty, and the number of hits in it."""
    with parts.database.engine.connect() as connection:
        changed = watches.read(connection, tables.watches.c.problem_event.between(address.last_event + 1, last_event))
    lines = [
        (watch.id, f"Watch {watch.id} {_CHANGES[watch.state]}.")
        for watch in changed
        if address.cameras is None or any(map(watch.looks_at, address.cameras))
    ]
    groups = hits_for(parts, address, last_event)
    count = len(lines) + len(groups)
    for group in groups[:MOST_LINES]:
        lines.append((group.watch_id, _line(group, cameras.look_up(parts.database, group.camera, parts.zone).zone)))
    body = [line for _, line in lines[:MOST_LINES]]
    if count > MOST_LINES:
        body.append(f"And {count - MOST_LINES} more lines like these.")
    if body and page_url:
        body.append(f"{page_url.rstrip('/')}/#/watches?id={lines[0][0]}")
    return "\n".join(body), sum(group.hits for group in groups)


def _line(group: Row, zone: tzinfo) -> str:
    line = f"Watch {group.watch_id}: {group.hits} {'hit' if group.hits == 1 else 'hits'}"
    if group.camera:
        line += f" at {group.camera}"
    if group.latest:
        line += f", {'seen' if group.hits == 1 else 'the latest'} {local_time(group.latest, zone)}"
    return f"{line}."
