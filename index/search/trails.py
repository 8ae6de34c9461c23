"""Finds the sightings that look like one item within some hours of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from index.caller import Caller
from index.parts import Parts
from index.search.refining import refined
from index.store.database import Row
from index.store.embeddings import read_vectors
from index.store.filters import Filter
from index.store.items import missing, visible_items
from index.store.moments import around
from index.store.outages import Outage
from index.store.schema import appearances, items
from index.switching.live import View
from models.calibration import Calibration, Curve, uncalibrated
from models.detection.boxes import covered
from models.runtime.base import Vectors, dot
from models.support.errors import ConflictError, PasserbyError

# Either side of the item that the trail starts from. No confirmation widens it, so nobody is followed across days.
REACH = timedelta(hours=12)
# These were chosen with `benchmarks.lookalikes`.
MIN_MATCH = 0.7
# A sighting loses its match as it comes closer to someone else than to the person. Both are in the units of the
# calibration's log odds: how fast it falls, and how much closer to the other it must be to lose half.
RIVALRY, BENEFIT_OF_DOUBT = 2.0, 1.2
# How many the index is asked for: at first, if those were not enough, and from a model that gives no match.
FEW, MOST, UNCALIBRATED = 100, 1000, 20
# Someone who stands at a gate all day is in a frame with everyone.
MOST_MEETINGS = 1000
# The share of one box that may lie in another, if the two are to be surely two people.
MOST_COVERED = 0.25


@dataclass(frozen=True)
class TrailQuery:
    like: Sequence[int] = ()
    unlike: Sequence[int] = ()
    cameras: Sequence[str] | None = None
    min_match: float | None = None


class Step(NamedTuple):
    item: Row
    score: float
    match: float | None
    confirmed: bool


@dataclass(frozen=True)
class Trail:
    sightings: list[Step]
    where: Filter
    model: str
    # None if the model has no calibration.
    min_match: float | None
    truncated: bool
    missing: Sequence[int]
    took_ms: float
    unknown_cameras: Sequence[str] = ()
    undated: int = 0
    outages: Sequence[Outage] = ()
    more_outages: bool = False


def span_of(start: Row) -> tuple[datetime, datetime]:
    if not start.captured_at:
        raise ConflictError(
            f"Picture {start.id} has no time, so it has no trail. Correct its time, or search with it in `like`."
        )
    return around(start.captured_at, REACH)


def chances(calibration: Calibration, person: Vectors, others: Vectors, pictures: Vectors) -> np.ndarray:
    """The `match` of a search by the person's vector, lowered for pictures that are more like one of the `others`."""
    curve, cosines = calibration.for_picture(person), dot(pictures, person)
    if not len(others):
        return curve(cosines)
    lead = cosines - np.max([dot(pictures, other) for other in others], axis=0)
    return curve(cosines) * Curve(-BENEFIT_OF_DOUBT / curve.slope, RIVALRY * curve.slope)(lead)


def follow(parts: Parts, start: Row, query: TrailQuery, where: Filter, caller: Caller) -> Trail:
    """`where` has the caller's cameras and the span of `start`."""
    started, view = time.perf_counter(), parts.live.view()
    marked = visible_items(parts.database, caller, [start.id, *query.like, *query.unlike])
    confirmed = {item_id: marked[item_id] for item_id in (start.id, *query.like) if item_id in marked}
    _check(start, query, confirmed, where)
    known = dict(zip(*read_vectors(parts.database, view.state.fingerprint, list(confirmed)), strict=True))
    if start.id not in known:
        raise missing(start.id)
    person, min_match = refined(None, [*known.values()], ()), _floor(view, query)
    rejected = {item_id for item_id in query.unlike if item_id in marked}
    others = (rejected | _companions(parts, [*confirmed.values()], caller)) - set(confirmed)
    nearest, truncated = _nearest(view, person, where, min_match, len(marked))
    matches = _matches(parts, view, person, others, [one for one in nearest if one not in marked], min_match)
    steps = [
        Step(item, nearest[item.id], matches[item.id], False)
        for item in visible_items(parts.database, caller, list(matches)).values()
        if _is_within(item, where)
    ]
    sure = None if min_match is None else 1.0
    steps += [Step(confirmed[one], float(np.clip(vector @ person, -1, 1)), sure, True) for one, vector in known.items()]
    steps.sort(key=lambda step: (step.item.captured_at, step.item.id))
    asked = {"like": list(query.like), "unlike": list(query.unlike), "cameras": list(query.cameras or ())}
    parts.audit.note(caller.name, "trail", ids=[start.id], **{k: v for k, v in asked.items() if v}, results=len(steps))
    gone, took_ms = sorted({*query.like, *query.unlike} - set(marked)), 1000 * (time.perf_counter() - started)
    return Trail(steps, where, view.state.model, min_match, truncated, gone, round(took_ms, 2))


def _is_within(item: Row, where: Filter) -> bool:
    first, last = item.captured_at, item.last_seen_at or item.captured_at
    return first is not None and first <= where.until and last >= where.since


def _check(start: Row, query: TrailQuery, confirmed: dict[int, Row], where: Filter) -> None:
    if both := {start.id, *query.like} & set(query.unlike):
        raise PasserbyError(f"Picture {min(both)} cannot be both the person and someone else.")
    for item in confirmed.values():
        if not _is_within(item, where):
            raise PasserbyError(
                f"Picture {item.id} was not seen within 12 hours of picture {start.id}, so it cannot be on its trail."
            )


def _floor(view: View, query: TrailQuery) -> float | None:
    if view.encoder.calibration:
        return MIN_MATCH if query.min_match is None else query.min_match
    if query.min_match is not None:
        raise PasserbyError(uncalibrated(view.state.model), code="no_calibration")
    return None


def stand_apart(box: Sequence[float], other: Sequence[float]) -> bool:
    """Boxes that lie on each other may be one person whom the tracker has split, or crops that each show both."""
    return max(covered(box, other), covered(other, box)) <= MOST_COVERED


def _companions(parts: Parts, confirmed: Sequence[Row], caller: Caller) -> set[int]:
    """Whoever stands apart from the person in one frame is someone else, and often passes the next camera too."""
    own, tracks = appearances.alias(), {item.track for item in confirmed if item.track}
    beside = (
        sa.select(items.c.id, items.c.camera, appearances.c.box, own.c.box.label("own_box"))
        .join_from(own, appearances, appearances.c.scene == own.c.scene)
        .join(items, items.c.track == appearances.c.track)
        .where(own.c.track.in_(tracks))
        .order_by(items.c.id, own.c.scene)
        .limit(MOST_MEETINGS)
    )
    found = [row for row in parts.database.rows(beside) if caller.sees(row.camera)] if tracks else []
    return {row.id for row in found} - {row.id for row in found if not stand_apart(row.box, row.own_box)}


def _nearest(
    view: View, person: Vectors, where: Filter, min_match: float | None, marked: int
) -> tuple[dict[int, float], bool]:
    """The cosines of all who could reach the floor, best first, and whether there are yet more."""
    if min_match is None or not view.encoder.calibration:
        return dict(view.index.search(person, UNCALIBRATED + marked, where)), False
    curve = view.encoder.calibration.for_picture(person)
    for count in (FEW + marked, MOST):
        hits = view.index.search(person, count, where)
        passing = {item_id: score for item_id, score in hits if curve(np.array(score)) >= min_match}
        if len(passing) < count:
            return passing, False
    return passing, True


def _matches(
    parts: Parts, view: View, person: Vectors, others: set[int], ids: list[int], min_match: float | None
) -> dict[int, float | None]:
    """Of those that reach the floor."""
    if min_match is None or not view.encoder.calibration:
        return dict.fromkeys([item_id for item_id in ids if item_id not in others][:UNCALIBRATED])
    present, pictures = read_vectors(parts.database, view.state.fingerprint, ids)
    if not present:
        return {}
    rivals = read_vectors(parts.database, view.state.fingerprint, list(others))[1]
    found = chances(view.encoder.calibration, person, rivals, pictures).tolist()
    return {item_id: match for item_id, match in zip(present, found, strict=True) if match >= min_match}
