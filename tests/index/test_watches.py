"""Watches, through the door and with no server, so that each test says when they look."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from index.caller import Caller, Role
from index.gallery import Gallery
from index.notifications import outbox
from index.search import lookout
from index.search.query import Query
from index.search.watches import NewWatch
from index.store import corrections, schema, watches
from index.store.audit import AuditFilter
from index.store.filters import Selection
from index.switching.activation import activate
from index.upkeep.correction import Correction
from index.upkeep.erasure import delete_items
from models.encoder import DescriptionError
from models.folder import ModelFolder
from models.support.errors import ConflictError, ForbiddenError, NotFoundError, PasserbyError
from tests.helpers import ADMIN, add, files_holding, on_both
from tests.receiver import TOKEN, receiving

NOON, HOUR = datetime(2027, 3, 1, 12, tzinfo=UTC), timedelta(hours=1)
COAT = "a man in a red coat"


def watch(gallery, caller=ADMIN, **asked):
    """Unless told otherwise, everyone is a hit."""
    asked = {"reason": "lost", "description": None if "like" in asked else COAT, "min_match": 0} | asked
    return gallery.watches.create(caller, NewWatch(**asked)).watch.id


def hits(gallery, watch_id):
    return {hit.id: hit.match for hit in gallery.watches.hits(ADMIN, watch_id, 1000, None).rows}


def actions(gallery):
    return [entry.action for entry in gallery.audit_record(ADMIN, AuditFilter(), 1000, None).rows]


def deliver(gallery):
    gallery.watches.look()
    for thread in gallery.addresses.deliver("https://passerby.example/"):
        thread.join()


@pytest.fixture
def receiver(gallery, monkeypatch):
    for wait in ("PAUSE", "FIRST_RETRY"):
        monkeypatch.setattr(outbox, wait, timedelta(0))
    with receiving() as running:
        gallery.addresses.set_up(ADMIN, "Desk", running.url, None)
        yield running


@pytest.mark.parametrize(
    "asked",
    [
        {"description": "Please help! Last seen at 14:30 on gate 4: a man in a red coat, no backpack."},
        {"description": COAT, "exclude": ["backpack"], "like": [1]},
        {"description": None, "like": [1, 2]},
    ],
)
def test_a_watch_finds_among_new_arrivals_what_a_search_would(gallery, pictures, asked):
    add(gallery, pictures[:10])
    add(gallery, pictures[10:20], camera="gate 4")
    floor = gallery.search(ADMIN, Query(top_k=20, rerank=False, **asked)).matches[10].match * 0.999
    made = gallery.watches.create(ADMIN, NewWatch("lost", min_match=floor, **asked))
    add(gallery, pictures[20:60])
    answer = gallery.search(ADMIN, Query(top_k=60, min_match=floor, **asked))
    expected = {result.item.id: result.match for result in answer.matches if result.item.id > 20}
    assert 0 < len(expected) < 40 and hits(gallery, made.watch.id) == pytest.approx(expected, rel=1e-3)
    assert made.watch.understood == answer.understood
    assert made.watch.ends_at - made.watch.row.created_at == timedelta(days=1)


def test_what_cannot_be_watched_is_refused(gallery, pictures):
    add(gallery, pictures[:1], captured_at=NOON)
    add(gallery, pictures[1:2], captured_at=NOON + 25 * HOUR)
    for error, words, asked in (
        (DescriptionError, "ethnicity", {"description": "Asian"}),
        (NotFoundError, "no picture 3", {"like": [1, 3]}),
        (PasserbyError, "more than a day apart", {"like": [1, 2]}),
        (PasserbyError, "a day at most", {"like": [1], "expires_at": schema.now() + 48 * HOUR}),
        (PasserbyError, "already passed", {"expires_at": schema.now() - HOUR}),
    ):
        with pytest.raises(error, match=words):
            watch(gallery, **asked)
    with pytest.raises(PasserbyError, match="a day at most"):
        gallery.watches.change(ADMIN, watch(gallery, like=[1]), schema.now() + 25 * HOUR, None)


@on_both
def test_each_passer_by_is_one_hit_however_many_look(gallery, pictures, cache, engines, monkeypatch):
    monkeypatch.setattr(lookout, "ITEMS_AT_ONCE", 3)
    rng, first_items, added = random.Random(0), {}, 0
    with closing(Gallery(gallery.root, cache, "cpu", engines)) as other, ThreadPoolExecutor(2) as pool:
        for _ in range(8):
            first_items[watch(rng.choice((gallery, other)))] = added + 1
            looking = [pool.submit(one.watches.look) for one in (gallery, other)]
            added += len(add(gallery, pictures[added : added + rng.randint(1, 7)], camera="gate"))
            gallery.items.correct(ADMIN, Selection(ids=[rng.randint(1, added)]), Correction(captured_at=NOON))
            assert all(one.exception() is None for one in looking)
    for watch_id, first in first_items.items():
        assert sorted(hits(gallery, watch_id)) == list(range(first, added + 1))
    found, last = gallery.watches.new_hits(ADMIN, 0, 1000)
    assert [hit.number for hit in found] == list(range(1, last + 1))
    assert gallery.watches.new_hits(ADMIN, None, 10) == ([], last) == gallery.watches.new_hits(ADMIN, last, 10)


def test_a_live_item_hits_once_when_it_is_seen_better_or_merged(gallery, pictures, receiver):
    def show(item_id, like):
        vector = sa.select(schema.vectors.c.vector).filter_by(item_id=like).scalar_subquery()
        with gallery.database.write() as (connection, _):
            connection.execute(schema.vectors.update().filter_by(item_id=item_id).values(vector=vector))
            connection.execute(schema.items.update().filter_by(id=item_id).values(last_seen_at=schema.now()))
            corrections.record(connection, [item_id])
        deliver(gallery)

    add(gallery, pictures[:8:2], captured_at=schema.now())
    own = gallery.search(ADMIN, Query(like=[1], top_k=1)).matches[0].match
    watch_id = watch(gallery, like=[1], min_match=own - 1e-6)
    add(gallery, pictures[8:12:2], captured_at=schema.now())
    assert not hits(gallery, watch_id)
    for like in (1, 2, 1):
        show(5, like)
    assert list(hits(gallery, watch_id)) == [5] and len(receiver.messages) == 1
    with gallery.database.write() as (connection, _):
        watches.carry_over(connection, 5, 6)
        watches.carry_over(connection, 1, 4)
        delete_items(connection, [5], "test")
    show(4, like=1)
    gallery.items.erase(ADMIN, 1)
    show(6, like=4)
    assert list(hits(gallery, watch_id)) == [6] and len(receiver.messages) == 1
    # Stored before the watch began, but still in view.
    show(3, like=4)
    assert sorted(hits(gallery, watch_id)) == [3, 6]


@on_both
def test_a_marked_person_is_followed_for_a_day_and_corrections_count(gallery, pictures):
    add(gallery, pictures[:1], camera="gate", captured_at=NOON - timedelta(days=400))
    watch_id = watch(gallery, like=[1], cameras=["GATE", "gaet"])
    described = gallery.watches.get(ADMIN, watch_id)
    assert "across days" in described.notice and described.unknown_cameras == ["gaet"]
    for picture, camera, hours in zip(pictures[1:], ("gate", "gate", "yard"), (23, 25, 1), strict=False):
        add(gallery, [picture], camera=camera, captured_at=described.since + (24 + hours) * HOUR)
    assert set(hits(gallery, watch_id)) == {2}
    for item_id, change, expected in (
        (4, Correction(camera="gate"), {2, 4}),
        (3, Correction(shift=-2 * HOUR), {2, 3, 4}),
        (2, Correction(camera="yard"), {3, 4}),
        (1, Correction(shift=-5 * HOUR), {4}),
    ):
        gallery.items.correct(ADMIN, Selection(ids=[item_id]), change)
        assert set(hits(gallery, watch_id)) == expected
    assert not gallery.upkeep.check(ADMIN)


def test_an_undated_mark_does_not_gather_a_month_of_footage(gallery, pictures):
    add(gallery, pictures[:1])
    watch_id = watch(gallery, like=[1])
    for days in (0, 2, 30):
        add(gallery, pictures[:1], captured_at=schema.now() - timedelta(days=days))
    assert set(hits(gallery, watch_id)) == {2}


def test_an_ended_watch_still_takes_those_who_came_before_its_end(gallery, pictures, cache, monkeypatch):
    monkeypatch.setattr(lookout, "GRACE", timedelta(0))
    watch_id = watch(gallery)
    add(gallery, pictures[:2])
    with gallery.database.write() as (connection, _):
        connection.execute(schema.watches.update().values(expires_at=schema.now()))
    add(gallery, pictures[2:4])
    assert set(hits(gallery, watch_id)) == {1, 2} and gallery.watches.get(ADMIN, watch_id).watch.row.finished
    with pytest.raises(ConflictError, match="has ended"):
        gallery.watches.change(ADMIN, watch_id, schema.now() + HOUR, None)
    running = watch(gallery)
    gallery.upkeep.tidy(timedelta(microseconds=1))
    assert [one.watch.id for one in gallery.watches.page(ADMIN, True, 10, None)[0]] == [running]


def test_a_watch_outlasts_models_and_says_when_one_has_no_calibration(gallery, pictures, stock, headed, receiver):
    add(gallery, pictures[:1])
    by_words, by_picture = watch(gallery), watch(gallery, like=[1])
    activate(gallery, gallery.registry.add(ModelFolder.open(stock), "plain", "test"), "test")
    add(gallery, pictures[1:4])
    deliver(gallery)
    paused = gallery.watches.get(ADMIN, by_words)
    assert paused.watch.state == "paused" and "plain has no calibration" in paused.notice and not paused.up_to_date
    assert "Watch 1 is paused" in receiver.messages[0] and not hits(gallery, by_picture)
    with pytest.raises(ConflictError, match="no calibration"):
        watch(gallery)
    activate(gallery, gallery.registry.add(ModelFolder.open(headed), "next", "test"), "test")
    deliver(gallery)
    for watch_id, query in ((by_words, Query(COAT)), (by_picture, Query(like=[1]))):
        expected = {one.item.id: one.match for one in gallery.search(ADMIN, query).matches if one.item.id > 1}
        assert hits(gallery, watch_id) == pytest.approx(expected, rel=1e-3) and len(expected) == 3
    assert "Watch 1 is running again" in receiver.messages[1] and "Watch 2: 3 hits" in receiver.messages[1]
    assert {"create_watch", "pause_watch", "resume_watch", "hit", "notify", "view_hits"} <= set(actions(gallery))


@on_both
def test_erasing_a_marked_person_empties_their_watch(gallery, pictures, receiver):
    add(gallery, pictures[:2])
    marked, other = watch(gallery, like=[1, 2], description=COAT, exclude=["backpack"]), watch(gallery)
    add(gallery, pictures[2:5])
    assert len(hits(gallery, marked)) == 3
    for item_id in (3, 1):
        gallery.items.erase(ADMIN, item_id)
    add(gallery, pictures[5:6])
    deliver(gallery)
    ended = gallery.watches.get(ADMIN, marked)
    assert ended.watch.state == "ended" and "no longer there" in ended.notice
    assert not ended.watch.marks and not ended.hits
    assert not any(word in str(ended.watch.row) for word in ("coat", "backpack", "lost"))
    assert set(hits(gallery, other)) == {4, 5, 6}
    assert receiver.messages[0].splitlines()[:2] == ["Watch 1 has stopped.", "Watch 2: 3 hits."]


def test_a_watch_has_only_its_makers_cameras_and_time(gallery, pictures):
    guard = Caller("guard", Role.viewer, frozenset(["gate"]), expires_at=schema.now() + HOUR)
    for picture, camera in zip(pictures, ("Gate", "yard"), strict=False):
        add(gallery, [picture], camera=camera)
    theirs, marked, admins = watch(gallery, guard), watch(gallery, guard, like=[1]), watch(gallery)
    for picture, camera in zip(pictures[2:], ("Gate", "yard", None), strict=False):
        add(gallery, [picture], camera=camera)
    assert set(hits(gallery, theirs)) == {3} and gallery.watches.get(guard, theirs).watch.ends_at == guard.expires_at
    assert {hit.watch_id for hit in gallery.watches.new_hits(guard, 0, 10)[0]} == {theirs, marked}
    for error, attempt in (
        (NotFoundError, lambda: gallery.watches.hits(guard, admins, 10, None)),
        (NotFoundError, lambda: gallery.watches.delete(Caller("colleague", Role.editor), theirs)),
        (NotFoundError, lambda: watch(gallery, guard, like=[2])),
        (ForbiddenError, lambda: watch(gallery, guard, cameras=["yard"])),
        (ForbiddenError, lambda: gallery.watches.change(guard, theirs, schema.now() + 2 * HOUR, None)),
    ):
        with pytest.raises(error):
            attempt()
    gallery.items.correct(ADMIN, Selection(["gate"]), Correction(camera="yard"))
    assert gallery.watches.new_hits(guard, 0, 10) == ([], 0) and not gallery.watches.get(guard, marked).watch.marks


def test_a_notification_is_retried_and_says_little(gallery, pictures, receiver, caplog):
    gallery.cameras.set_up(ADMIN, "gate", "Asia/Tokyo", 0)
    watch(gallery, reason="a runaway")
    add(gallery, pictures[:1], camera="gate", captured_at=NOON)
    receiver.status = 503
    deliver(gallery)
    add(gallery, pictures[1:2], camera="gate", captured_at=NOON + HOUR)
    deliver(gallery)
    (address,) = gallery.addresses.all(ADMIN)
    assert address.waiting == 2 and "503" in address.error and not receiver.messages
    receiver.status = 200
    for _ in range(2):
        deliver(gallery)
    assert receiver.messages == [
        "Watch 1: 2 hits at gate, the latest 2027-03-01 22:00:00 JST.\nhttps://passerby.example/#/watches?id=1"
    ]
    assert not any(word in str(receiver.tried) for word in ("coat", "runaway", ".jpg"))
    gallery.addresses.set_up(ADMIN, "desk", None, ["Yard"])
    for picture, camera in zip(pictures[2:], ("gate", "yard"), strict=False):
        add(gallery, [picture], camera=camera)
        deliver(gallery)
    assert len(receiver.messages) == 2 and receiver.messages[1].startswith("Watch 1: 1 hit at yard.")
    shown = caplog.text, gallery.addresses.all(ADMIN), gallery.audit_record(ADMIN, AuditFilter(), 100, None)
    assert TOKEN not in str(shown)
    gallery.addresses.remove(ADMIN, "DESK")
    assert not files_holding(gallery.root, TOKEN.encode())


@on_both
def test_a_backup_keeps_watches_and_hits_but_no_url(gallery, pictures, receiver, tmp_path, cache):
    add(gallery, pictures[:1])
    watch_id = watch(gallery, like=[1])
    add(gallery, pictures[1:3])
    deliver(gallery)
    add(gallery, pictures[3:4])
    gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    assert not files_holding(tmp_path / "backup", TOKEN.encode())
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        restored.upkeep.restore(ADMIN, tmp_path / "backup")
        assert set(hits(restored, watch_id)) == {2, 3, 4} and watch(restored) == watch_id + 1
        (fault,) = restored.upkeep.check(ADMIN)
        assert "Desk has no URL" in fault
        restored.addresses.set_up(ADMIN, "desk", receiver.url, None)
        deliver(restored)
        assert not restored.upkeep.check(ADMIN)
    assert [message.splitlines()[0] for message in receiver.messages] == ["Watch 1: 2 hits.", "Watch 1: 1 hit."]
