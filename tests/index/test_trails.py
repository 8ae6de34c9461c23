from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.street import Walker, street
from index.caller import Caller, Role
from index.search import trails
from index.search.query import Query
from index.search.trails import TrailQuery
from index.store import schema
from index.store.audit import AuditFilter
from index.switching.activation import activate
from models.folder import ModelFolder
from models.support.errors import ConflictError, NotFoundError, PasserbyError
from tests.helpers import ADMIN, add, dressed_in, on_both

NOON, HOUR = datetime(2027, 3, 1, 12, tzinfo=UTC), timedelta(hours=1)


def trail(gallery, item_id=1, caller=ADMIN, **asked):
    return {step.item.id: step.match for step in gallery.trails.follow(caller, item_id, TrailQuery(**asked)).sightings}


@on_both
def test_a_trail_keeps_to_twelve_hours_and_the_callers_cameras(gallery, pictures):
    places = ("gate", 0), ("yard", 12), ("gate", -12), ("gate", 12.01), (None, 3), ("gate", 23), ("gate", -2)
    for camera, hours in places:
        add(gallery, pictures[:1], camera=camera, captured_at=NOON + hours * HOUR)
    add(gallery, pictures[:1], camera="yard")
    assert list(trail(gallery)) == [3, 7, 1, 5, 2] == list(trail(gallery, like=[2, 3]))
    assert list(trail(gallery, cameras=["YARD"])) == [1, 2]
    assert gallery.trails.follow(ADMIN, 1, TrailQuery()).undated == 1
    for outside in (4, 6, 8):
        with pytest.raises(PasserbyError, match=f"Picture {outside} was not seen within 12 hours"):
            trail(gallery, like=[2, outside])
    with pytest.raises(ConflictError, match="has no time"):
        trail(gallery, 8)
    guard = Caller("guard", Role.viewer, frozenset(["gate"]))
    seen = gallery.trails.follow(guard, 1, TrailQuery(like=[2], unlike=[5, 99]))
    assert [step.item.id for step in seen.sightings] == [3, 7, 1] and seen.missing == [2, 5, 99] and not seen.undated
    with pytest.raises(NotFoundError):
        trail(gallery, 2, guard)
    entry = gallery.audit_record(ADMIN, AuditFilter(actor="guard"), 10, None).rows[0]
    assert (entry.action, entry.detail) == ("trail", {"ids": [1], "like": [2], "unlike": [5, 99], "results": 3})


def test_a_trail_names_the_outages_of_its_hours(gallery, pictures):
    add(gallery, pictures[:1], camera="gate", captured_at=NOON)
    with gallery.database.write() as (connection, _):
        connection.execute(schema.cameras.update().values(last_frame_at=NOON + 24 * HOUR))
        for since in (NOON + HOUR, NOON + 13 * HOUR):
            outage = {
                "camera": "gate",
                "since": since,
                "until": since + HOUR,
                "cause": "offline",
                "reason": "Unplugged.",
            }
            connection.execute(schema.outages.insert(), outage)
    assert [outage.since for outage in gallery.trails.follow(ADMIN, 1, TrailQuery()).outages] == [NOON + HOUR]


def test_confirming_and_rejecting_refine_the_rest(gallery, pictures, monkeypatch):
    add(gallery, pictures[:40], camera="gate", captured_at=NOON)
    plain = trail(gallery, min_match=0)
    searched = {result.item.id: result.match for result in gallery.search(ADMIN, Query(like=[1], top_k=40)).matches}
    assert plain == pytest.approx(searched | {1: 1}, abs=1e-3)
    rival = max(set(plain) - {1, 2}, key=plain.get)
    ((twin,),) = (outcome.ids for outcome in add(gallery, [pictures[rival - 1]], camera="yard", captured_at=NOON))
    rejected, confirmed = (trail(gallery, min_match=0, **{how: [rival]}) for how in ("unlike", "like"))
    assert rival not in rejected and rejected[twin] < 0.75 * plain[rival] < plain[rival] < confirmed[twin]
    assert confirmed[rival] == 1
    with pytest.raises(PasserbyError, match="cannot be both"):
        trail(gallery, unlike=[1])
    monkeypatch.setattr(trails, "FEW", 5)
    assert len(trail(gallery, min_match=0)) == 41
    monkeypatch.setattr(trails, "MOST", 10)
    assert gallery.trails.follow(ADMIN, 1, TrailQuery(min_match=0)).truncated


def test_someone_in_the_same_frame_counts_as_rejected(gallery, tmp_path):
    street([Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]).save(tmp_path / "two.png")
    for camera in ("gate", "yard"):
        add(gallery, [tmp_path / "two.png"], camera=camera, captured_at=NOON)
    found = trail(gallery, min_match=0)
    searched = {result.item.id: result.match for result in gallery.search(ADMIN, Query(like=[1])).matches}
    assert found[4] < 0.8 * searched[4] and found[4] < found[3]
    assert found[4] == pytest.approx(trail(gallery, min_match=0, unlike=[2])[4])
    # Boxes that lie on each other may be one person whom the tracker has split.
    with gallery.database.write() as (connection, _):
        connection.execute(schema.appearances.update().values(box=[100, 120, 150, 250]))
    assert trail(gallery, min_match=0)[4] == pytest.approx(searched[4], abs=1e-3)


def test_a_trail_at_the_end_of_the_calendar_or_without_a_calibration(gallery, pictures, stock):
    add(gallery, pictures[:30], captured_at=datetime.max.replace(tzinfo=UTC) - HOUR)
    activate(gallery, gallery.registry.add(ModelFolder.open(stock), "plain", "test"), "test")
    assert list(trail(gallery).values()) == [None] * (1 + trails.UNCALIBRATED)
    with pytest.raises(PasserbyError, match="no calibration"):
        trail(gallery, min_match=0.5)
