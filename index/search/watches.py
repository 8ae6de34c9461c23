"""Makes and changes watches: searches that stand, and look at each passer-by who arrives."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import combinations
from typing import Any

import sqlalchemy as sa

from index.caller import Caller
from index.parts import Parts
from index.search.lookout import target_for
from index.search.query import Query, read_words
from index.store import audit, watches
from index.store import schema as tables
from index.store.cameras import Camera
from index.store.embeddings import read_vectors
from index.store.items import missing
from index.store.schema import items, now, state, watch_marks
from index.store.watches import DAY, PLACE_AND_TIMES, Watch, apart
from models.support.errors import ConflictError, ForbiddenError, NotFoundError, PasserbyError

# The default `min_match` with words, and with marked pictures alone. Chosen with `benchmarks.lookalikes`.
BY_WORDS, BY_PICTURES = 0.6, 0.7
# Of one key's watches, so many may be running.
MOST_RUNNING = 500
# A client that asks for a day goes by its own clock.
_CLOCK_SLACK = timedelta(minutes=5)


@dataclass(frozen=True)
class NewWatch:
    reason: str
    description: str | None = None
    exclude: Sequence[str] = ()
    like: Sequence[int] = ()
    cameras: Sequence[str] | None = None
    min_match: float | None = None
    expires_at: datetime | None = None


def no_watch(watch_id: int) -> NotFoundError:
    return NotFoundError(f"There is no watch {watch_id}.")


def create(parts: Parts, asked: NewWatch, owner: Caller, camera_names: Sequence[str]) -> int:
    """`camera_names` are those to look out for in the description."""
    like = sorted(set(asked.like))
    understood = read_words(Query(asked.description, exclude=asked.exclude, like=like), camera_names)
    begun = parts.database.state()
    # What the model cannot answer is refused now, rather than paused later.
    marks = read_vectors(parts.database, begun.fingerprint, like)[1]
    if len(marks) == len(like):
        target_for(parts.active_encoder(begun.fingerprint), begun.model, understood, [*marks])
    default = BY_WORDS if understood.description else BY_PICTURES
    words = {"reason": asked.reason, "description": asked.description, "exclude": list(asked.exclude)}
    limits = {"cameras": asked.cameras, "min_match": default if asked.min_match is None else asked.min_match}
    with parts.database.write() as (connection, current):
        _check_room(connection, owner)
        _check_marks(connection, like, owner)
        watch_id, created_at = current.last_watch + 1, now()
        expires_at = _expiry(parts, asked.expires_at, owner, created_at, has_marks=bool(like))
        if expires_at <= created_at:
            raise PasserbyError("The watch's expiry has already passed.")
        row: dict[str, Any] = {"id": watch_id, "created_at": created_at, "expires_at": expires_at, "finished": False}
        row |= {"owner": owner.name, "key_id": owner.key_id, "understood": asdict(understood)}
        row["owner_cameras"] = None if owner.cameras is None else sorted(owner.cameras)
        row |= dict.fromkeys(("after_item", "last_item"), current.last_item)
        connection.execute(
            tables.watches.insert().values(last_correction=current.last_correction), row | words | limits
        )
        connection.execute(state.update().values(last_watch=watch_id))
        if like:
            connection.execute(watch_marks.insert().values(watch_id=watch_id), [{"item_id": one} for one in like])
        given = {name: value for name, value in (words | limits | {"like": like}).items() if value or value == 0}
        audit.record(
            connection, owner.name, "create_watch", watch_id=watch_id, expires_at=expires_at.isoformat(), **given
        )
    return watch_id


def change(parts: Parts, watch_id: int, expires_at: datetime | None, min_match: float | None, caller: Caller) -> None:
    """It holds from now on. An expiry in the past ends the watch."""
    with parts.database.write() as (connection, _):
        if not (found := watches.read(connection, tables.watches.c.id == watch_id)):
            raise no_watch(watch_id)
        if (watch := found[0]).state == "ended":
            raise ConflictError(f"Watch {watch_id} has ended. Make a new one.")
        new = {"expires_at": watch.row.expires_at, "min_match": watch.row.min_match if min_match is None else min_match}
        if expires_at:
            ending = _expiry(parts, expires_at, caller, watch.row.created_at, has_marks=bool(watch.marks))
            _check_key(connection, watch, ending)
            new["expires_at"] = max(ending, now())
        connection.execute(tables.watches.update().filter_by(id=watch_id).values(new))
        new["expires_at"] = new["expires_at"].isoformat()
        audit.record(connection, caller.name, "change_watch", watch_id=watch_id, **new)


def _expiry(parts: Parts, asked: datetime | None, caller: Caller, created_at: datetime, has_marks: bool) -> datetime:
    usual = created_at + DAY
    if not (expires_at := Camera(None, parts.zone).moment(asked)):
        return min(usual, caller.expires_at or usual)
    if has_marks and expires_at > usual + _CLOCK_SLACK:
        raise PasserbyError("A watch on a marked person lasts a day at most, since nothing links people across days.")
    if not caller.lasts_until(expires_at):
        raise ForbiddenError("A watch cannot last longer than the key that makes or changes it.")
    return expires_at


def _check_key(connection: sa.Connection, watch: Watch, expires_at: datetime) -> None:
    """Not even an admin can make a watch outlive its owner's key."""
    key_ends = connection.scalar(sa.select(tables.keys.c.expires_at).filter_by(id=watch.row.key_id))
    if key_ends and expires_at > key_ends:
        raise ForbiddenError("A watch cannot last longer than the key that made it.")


def _check_room(connection: sa.Connection, owner: Caller) -> None:
    running = sa.select(sa.func.count()).where(
        tables.watches.c.owner == owner.name, tables.watches.c.expires_at > now()
    )
    if connection.execute(running).scalar_one() >= MOST_RUNNING:
        raise ConflictError(f"A key can have {MOST_RUNNING} watches running. End or delete one first.")


def _check_marks(connection: sa.Connection, like: Sequence[int], owner: Caller) -> None:
    marks = connection.execute(sa.select(*PLACE_AND_TIMES).where(items.c.id.in_(like))).all()
    if gone := set(like) - {mark.id for mark in marks if owner.sees(mark.camera)}:
        raise missing(min(gone))
    for one, other in combinations(marks, 2):
        if apart(one, other) > DAY:
            raise PasserbyError(
                f"Pictures {one.id} and {other.id} are more than a day apart, and nothing links people across days."
            )
