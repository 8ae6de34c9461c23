"""Compares new and corrected items with the watches.

It follows the record, as the index does, so it sees what any process adds and never holds up a writer. A watch's hits
and the place that it has reached are one transaction: a kill loses nothing, and any number of processes may look.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from index.parts import Parts
from index.search.target import Target
from index.store import audit, watches
from index.store import schema as tables
from index.store.database import Row, chunks
from index.store.embeddings import from_records, read_vectors
from index.store.schema import corrections, hits, items, now, vectors
from index.store.watches import PLACE_AND_TIMES, Watch
from models.calibration import uncalibrated
from models.encoder import DescriptionError, Encoder
from models.runtime.base import Vectors, dot
from models.support.errors import ConflictError
from models.wording.understanding import Understood

# Who the audit record says found a hit.
ACTOR = "passerby"
ITEMS_AT_ONCE = 1000
# A watch is looked after for this long past its end, for items that were then still on their way in.
GRACE = timedelta(minutes=1)
_OPEN = tables.watches.c.finished == sa.false()


class _Place(NamedTuple):
    """How far a watch has looked."""

    last_item: int
    last_correction: int

    def is_behind(self, state: Row) -> bool:
        return self.last_item < state.last_item or self.last_correction < state.last_correction


class _Found(NamedTuple):
    watch_id: int
    item_id: int
    score: float
    match: float


def target_for(encoder: Encoder, model: str, understood: Understood, marks: Sequence[Vectors]) -> Target:
    """That of a search by the same words and marks, so a hit has the `match` that the search would give it."""
    if not encoder.calibration:
        raise ConflictError(uncalibrated(model, " for a watch to go by"), code="no_calibration")
    return Target.of(encoder, understood, marks)


class Lookout:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._lock = parts, threading.Lock()
        # For each watch: what its target was made from, and the target or why there is none.
        self._targets: dict[int, tuple[object, Target | str]] = {}
        self._seen: Row | None = None
        self._finished_at = -math.inf

    def catch_up(self, seconds: float = math.inf) -> None:
        """Look at all that was committed before this call, or for about so many seconds."""
        deadline = time.monotonic() + seconds
        if not self._lock.acquire(timeout=min(seconds, threading.TIMEOUT_MAX)):
            return
        try:
            state = self._parts.database.state()
            while state != self._seen and time.monotonic() < deadline:
                if not self._look(state):
                    self._seen = state
                elif (later := self._parts.database.state()).fingerprint != state.fingerprint:
                    state = later
            if time.monotonic() - self._finished_at > GRACE.total_seconds():
                self._finish()
        finally:
            self._lock.release()

    def _look(self, state: Row) -> bool:
        """One step for every watch, so that one that is far behind holds up no other. True if there is more to do."""
        with self._parts.database.engine.connect() as connection:
            found = watches.read(connection, _OPEN) if state.last_watch else []
        self._renew_targets(state, found)
        groups, problems = defaultdict(list), []
        for watch in found:
            target = self._targets[watch.id][1]
            if (problem := target if isinstance(target, str) else None) != watch.row.problem:
                problems.append((watch, problem))
            place = _Place(watch.row.last_item, watch.row.last_correction)
            if isinstance(target, Target) and place.is_behind(state):
                groups[place].append((watch, target))
        if problems:
            self._record_problems(state, problems)
        more = [self._step(state, place, group) for place, group in groups.items()]
        return any(more)

    def _renew_targets(self, state: Row, found: Sequence[Watch]) -> None:
        """The model may have changed, and a marked passer-by who is still in view gets better vectors."""
        marked: dict[int, Vectors] = {}
        for some in chunks([mark.id for watch in found for mark in watch.marks]):
            marked |= zip(*read_vectors(self._parts.database, state.fingerprint, some), strict=True)
        known = self._targets
        for watch in found:
            marks = [marked[mark.id] for mark in watch.marks if mark.id in marked]
            made_from = state.fingerprint, hash(b"".join(vector.tobytes() for vector in marks))
            if watch.id not in known or known[watch.id][0] != made_from:
                known[watch.id] = made_from, self._target(state, watch, marks)
        self._targets = {watch.id: known[watch.id] for watch in found}

    def _target(self, state: Row, watch: Watch, marks: Sequence[Vectors]) -> Target | str:
        if len(marks) < len(watch.marks):
            return "A marked picture has no vector for the active model. `passerby check` says how to mend that."
        encoder = self._parts.active_encoder(state.fingerprint)
        # A worker has nothing else that would let go of an earlier model.
        self._parts.live.drop_unused(state)
        try:
            return target_for(encoder, state.model, watch.understood or Understood(), marks)
        except (ConflictError, DescriptionError) as error:
            return f"{error} Once a model that suits it is active, the watch looks at all that came meanwhile."

    def _record_problems(self, state: Row, problems: Sequence[tuple[Watch, str | None]]) -> None:
        with self._parts.database.write() as (connection, current):
            for watch, problem in problems if current.fingerprint == state.fingerprint else ():
                this = tables.watches.update().filter_by(id=watch.id).where(_OPEN)
                is_news = tables.watches.c.problem.is_distinct_from(problem)
                if connection.execute(this.where(is_news).values(problem=problem)).rowcount and watch.state != "ended":
                    connection.execute(this.values(problem_event=watches.new_events(connection, 1)[0]))
                    audit.record(connection, ACTOR, "pause_watch" if problem else "resume_watch", watch_id=watch.id)

    def _step(self, state: Row, place: _Place, group: Sequence[tuple[Watch, Target]]) -> bool:
        reached, rows = self._next_items(state, place, [watch for watch, _ in group])
        found = []
        if rows:
            ids, pictures = np.array([row.id for row in rows]), from_records([row.vector for row in rows])
            for watch, target in group:
                chances = target.chances(pictures)
                assert chances is not None
                if len(passing := np.flatnonzero(chances >= watch.row.min_match)):
                    scores = dot(pictures[passing], target.vector).clip(-1, 1)
                    columns = (column.tolist() for column in (ids[passing], scores, chances[passing]))
                    found += [_Found(watch.id, *values) for values in zip(*columns, strict=True)]
        with self._parts.database.write() as (connection, current):
            if current.fingerprint != state.fingerprint:
                return True
            _record_hits(connection, found)
            still_there = (tables.watches.c[name] == value for name, value in place._asdict().items())
            moving = tables.watches.update().where(*still_there).values(reached._asdict())
            watch_ids = chunks([watch.id for watch, _ in group])
            moved = sum(connection.execute(moving.where(tables.watches.c.id.in_(some))).rowcount for some in watch_ids)
        # Another process may have moved them first, and less far.
        return moved < len(group) or reached.is_behind(state)

    def _next_items(self, state: Row, place: _Place, group: Sequence[Watch]) -> tuple[_Place, list[Row]]:
        """Some of the items that were added or corrected since `place`, with their vectors, and the place after."""
        database, number = self._parts.database, corrections.c.number
        stored = sa.select(items.c.id, vectors.c.vector).join(vectors).filter_by(fingerprint=state.fingerprint)
        last_item = max(place.last_item, min(place.last_item + ITEMS_AT_ONCE, state.last_item))
        rows = [*database.rows(stored.where(items.c.id > place.last_item, items.c.id <= last_item))]
        if (last_correction := place.last_correction) < state.last_correction:
            later = sa.select(number).where(number > place.last_correction).order_by(number)
            enough = database.rows(later.offset(ITEMS_AT_ONCE).limit(1))
            last_correction = min(enough[0].number, state.last_correction) if enough else state.last_correction
            is_new = items.c.id > min(watch.row.after_item for watch in group)
            in_view = items.c.last_seen_at >= min(watch.row.created_at for watch in group)
            changed = sa.select(corrections.c.item_id).where(number > place.last_correction, number <= last_correction)
            rows += database.rows(stored.where(items.c.id.in_(changed), is_new | in_view))
        return _Place(last_item, last_correction), sorted({row.id: row for row in rows}.values(), key=lambda r: r.id)

    def _finish(self) -> None:
        """Stop reading the watches that have ended and have seen all that came before their end."""
        with self._parts.database.engine.connect() as connection:
            ended = [watch for watch in watches.read(connection, _OPEN) if watch.ends_at < now() - GRACE]
        for watch in ended:
            following = sa.select(items.c.added_at).where(items.c.id > watch.row.last_item).order_by(items.c.id)
            if all(item.added_at > watch.ends_at for item in self._parts.database.rows(following.limit(1))):
                with self._parts.database.write() as (connection, _):
                    this = tables.watches.update().filter_by(id=watch.id).where(_OPEN)
                    connection.execute(this.values(finished=True, expires_at=watch.ends_at, problem=None))
        self._finished_at = time.monotonic()


def _record_hits(connection: sa.Connection, found: Sequence[_Found]) -> None:
    """By the watches and items as they are in this transaction, since either may have changed or gone meanwhile."""
    if not found:
        return
    standing = {watch.id: watch for watch in watches.read(connection, _OPEN)}
    item_ids = {one.item_id for one in found}
    there = {item.id: item for item in connection.execute(sa.select(*PLACE_AND_TIMES).where(items.c.id.in_(item_ids)))}
    earlier = sa.select(hits.c.watch_id, hits.c.item_id, hits.c.match).where(hits.c.item_id.in_(item_ids))
    known = {(hit.watch_id, hit.item_id): hit.match for hit in connection.execute(earlier)}
    new, counts = [], defaultdict[str, int](int)
    for one in sorted(found, key=lambda one: (one.item_id, one.watch_id)):
        watch, item = standing.get(one.watch_id), there.get(one.item_id)
        if (match := known.get((one.watch_id, one.item_id))) is not None:
            # A passer-by who is seen better later is still one hit, and it keeps its best match.
            if one.match > match:
                this = hits.update().filter_by(watch_id=one.watch_id, item_id=one.item_id)
                connection.execute(this.values(score=one.score, match=one.match))
        elif watch and item and watch.was_on_for(item) and watch.reaches(item):
            new.append(one)
            counts[str(one.watch_id)] += 1
    if new:
        numbers = watches.new_events(connection, len(new))
        rows = [one._asdict() | {"number": number} for one, number in zip(new, numbers, strict=True)]
        connection.execute(hits.insert().values(found_at=now()), rows)
        # The audit record is never erased, so it does not say which pictures look alike.
        audit.record(connection, ACTOR, "hit", hits_by_watch=counts)
