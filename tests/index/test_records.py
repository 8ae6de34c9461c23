"""Cameras, recordings, time zones and corrections."""

import io
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from benchmarks.street import Walker, film, street
from index.gallery import Gallery
from index.ingest import footage
from index.ingest.footage import Footage
from index.ingest.pictures import Postponed, Upload
from index.search.query import Query
from index.store import schema
from index.store.filters import Filter, Selection
from index.store.labels import Labels
from index.upkeep.correction import Correction
from models.support.errors import ConflictError, PasserbyError, UnavailableError
from tests.helpers import ADMIN, add, dressed_in, files_holding, on_both

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
WALL_NOON, HOUR = NOON.replace(tzinfo=None), timedelta(hours=1)
# The second comes into view after a second, and the first has left before the end.
WALKERS = [Walker(dressed_in("red"), 120, 200, speed=-75), Walker(dressed_in("blue"), 700, 130, speed=-70)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "a.mp4", WALKERS, seconds=8, rate=4).read_bytes()


def add_video(gallery, content, name="unsaid.mp4", report=lambda *_: None, skip_erased=False, **origin):
    return gallery.add_video(ADMIN, Footage(name, io.BytesIO(content), **origin), report, skip_erased)


def listed(gallery, **where):
    """The record and the index must agree."""
    found = gallery.items.page(ADMIN, Filter(**where), 100, None)[0].rows[::-1]
    searched = gallery.search(ADMIN, Query("a man", 100, Filter(**where))).matches
    assert sorted(result.item.id for result in searched) == [item.id for item in found]
    return found


def recordings(gallery):
    return gallery.recordings.page(ADMIN, Filter(), None, None, 100, None)[0][::-1]


@on_both
def test_names_that_differ_by_case_are_one_camera(gallery, pictures):
    add(gallery, pictures[:1], camera="Straße")
    assert [outcome.status for outcome in add(gallery, pictures[:2], camera=" STRASSE ")] == ["duplicate", "added"]
    assert [item.camera for item in listed(gallery, cameras=["strasse"])] == ["Straße"] * 2
    assert gallery.cameras.unknown(ADMIN, Filter(["STRASSE", "Strase"])) == ["Strase"]
    gallery.cameras.set_up(ADMIN, "yard", "Asia/Tokyo", 90)
    assert gallery.cameras.names(ADMIN) == ["Straße", "yard"]
    gallery.items.erase_matching(ADMIN, Filter())
    assert gallery.cameras.names(ADMIN) == ["yard"]
    gallery.cameras.remove(ADMIN, "YARD")
    assert gallery.cameras.names(ADMIN) == []


def test_a_time_without_an_offset_is_in_the_cameras_zone_or_else_the_sites(gallery, pictures):
    gallery.zone = ZoneInfo("Europe/Berlin")
    gallery.cameras.set_up(ADMIN, "tokyo", "Asia/Tokyo", 0)
    for camera, time in (("tokyo", WALL_NOON), ("gate", WALL_NOON), (None, WALL_NOON), ("gate", NOON), ("gate", None)):
        add(gallery, pictures[:1], camera=camera, captured_at=time)
    named = Upload("20270301120000.jpg", 0, pictures[1].read_bytes, "tokyo")
    list(gallery.add_pictures(ADMIN, [named]))
    hours = [item.captured_at and item.captured_at.hour for item in listed(gallery)]
    assert hours == [3, 11, 11, 12, None, 3]
    at_noon = {"since": WALL_NOON, "until": WALL_NOON}
    assert [item.id for item in listed(gallery, **at_noon)] == [2, 3]
    assert [item.id for item in listed(gallery, cameras=["tokyo"], **at_noon)] == [1, 6]
    assert [gallery.items.undated(ADMIN, Filter(names, NOON)) for names in (None, ["tokyo"])] == [1, 0]
    with pytest.raises(PasserbyError, match="Asia/Tokyo, Europe/Berlin"):
        listed(gallery, cameras=["tokyo", "gate"], **at_noon)
    with pytest.raises(PasserbyError, match="later than"):
        listed(gallery, since=NOON, until=WALL_NOON)
    (outcome,) = add(gallery, pictures[:1], captured_at=datetime.fromisoformat("0001-01-01"))
    assert outcome.status == "rejected" and "years 1 and 9999" in outcome.error


@on_both
def test_a_correction_reaches_every_process_and_adds_nobody_twice(gallery, pictures, cache, engines):
    add(gallery, pictures[:2], camera="wrong", captured_at=NOON)
    add(gallery, pictures[2:3], camera="wrong")
    with closing(Gallery(gallery.root, cache, "cpu", engines)) as second:
        assert len(listed(second, cameras=["wrong"])) == 3
        assert gallery.items.correct(ADMIN, Selection(["wrong"]), Correction("right", shift=HOUR))[:2] == (3, 1)
        assert gallery.cameras.names(ADMIN) == ["right"] and not listed(second, cameras=["wrong"])
        assert [item.captured_at for item in listed(second, cameras=["right"])] == [NOON + HOUR] * 2 + [None]
        gallery.items.correct(ADMIN, Selection(ids=[3]), Correction(captured_at=WALL_NOON))
        assert [item.id for item in listed(second, until=NOON)] == [3]
    for camera, time in (("wrong", NOON), ("right", NOON), ("right", NOON + HOUR)):
        assert add(gallery, pictures[:1], camera=camera, captured_at=time)[0].status == "duplicate"
    with pytest.raises(PasserbyError, match="9999"):
        gallery.items.correct(ADMIN, Selection(), Correction("lost", shift=timedelta(days=3_000_000)))
    assert gallery.cameras.names(ADMIN) == ["right"]


def test_a_videos_people_keep_their_distance_in_time(gallery, video):
    add_video(gallery, video)
    (recording,) = recordings(gallery)
    assert (recording.row.status, recording.row.captured_at, recording.items) == ("added", None, 2)
    gallery.items.correct(ADMIN, Selection(recording=recording.row.id), Correction("gate", NOON))
    for item in listed(gallery, cameras=["gate"], since=NOON):
        times = [NOON + timedelta(seconds=item.source[name]) for name in ("first_seen", "last_seen")]
        assert [item.captured_at, item.last_seen_at] == times
    assert add_video(gallery, video, camera="gate", captured_at=NOON).status == "duplicate"
    late = max(listed(gallery), key=lambda item: item.captured_at)
    gallery.items.correct(ADMIN, Selection(ids=[late.id]), Correction(captured_at=NOON + HOUR))
    assert gallery.items.get(ADMIN, late.id).captured_at == NOON + HOUR != late.captured_at + HOUR
    assert recordings(gallery)[0].row.captured_at == NOON
    add_video(gallery, video, camera="yard")
    with pytest.raises(PasserbyError, match="several videos"):
        gallery.items.correct(ADMIN, Selection(), Correction(captured_at=NOON))


def test_a_wrong_choice_of_detection_is_put_right(gallery, tmp_path):
    street([Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]).save(path := tmp_path / "a.png")
    add(gallery, [path], camera="gate", detect="never")
    gallery.items.correct(ADMIN, Selection(), Correction(captured_at=NOON))
    assert add(gallery, [path], camera="gate")[0].status == "duplicate"
    assert gallery.items.correct(ADMIN, Selection(ids=[1]), Correction(detect="always")).corrected == 2
    assert [(item.id, item.camera, item.captured_at) for item in listed(gallery)] == [
        (2, "gate", NOON),
        (3, "gate", NOON),
    ]
    gallery.items.label(ADMIN, {2: Labels(["a red coat"], None)})
    assert "labels" in add(gallery, [path], camera="gate", detect="never")[0].error
    gallery.items.label(ADMIN, {2: Labels([], None)})
    assert add(gallery, [path], camera="gate", detect="never")[0].ids == [4] == [item.id for item in listed(gallery)]
    assert [found.row.kind for found in recordings(gallery)] == ["picture"]
    assert gallery.upkeep.check(ADMIN) == [] and len(list(gallery.storage.files())) == 2


def test_a_sideways_cameras_scenes_are_turned(gallery, tmp_path):
    walker = Walker(dressed_in("red"), 100, 120)
    street([walker]).rotate(90, expand=True).save(path := tmp_path / "a.png")
    gallery.cameras.set_up(ADMIN, "gate", None, 90)
    add(gallery, [path], camera="gate")
    assert [item.source["box"] for item in listed(gallery)] == [pytest.approx(walker.box(), abs=20)]


@on_both
def test_a_clip_is_served_backed_up_and_erased(gallery, video, tmp_path, cache):
    first, second = add_video(gallery, video).ids
    clip = gallery.items.clip(ADMIN, first)
    assert clip[4:8] == b"ftyp"
    gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        restored.upkeep.restore(ADMIN, tmp_path / "backup")
        assert restored.items.clip(ADMIN, first) == clip and add_video(restored, video).status == "duplicate"
    gallery.items.erase(ADMIN, first)
    assert [path.read_bytes() for path in gallery.storage.root.glob("clips/*/*")] == [gallery.items.clip(ADMIN, second)]


def test_a_backup_in_mid_video_reads_on_to_the_same_people(gallery, video, tmp_path, cache, monkeypatch):
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)

    def back_up(*_):
        if listed(gallery) and not (tmp_path / "backup").exists():
            assert gallery.upkeep.backup(ADMIN, tmp_path / "backup") == 1

    add_video(gallery, video, report=back_up, captured_at=NOON)
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        restored.upkeep.restore(ADMIN, tmp_path / "backup")
        assert recordings(restored)[0].row.status == "unfinished"
        assert add_video(restored, video, captured_at=NOON).status == "added"
        assert [(i.digest, i.captured_at) for i in listed(restored)] == [
            (i.digest, i.captured_at) for i in listed(gallery)
        ]


def test_an_erased_file_comes_back_only_if_asked_and_leaves_no_name(gallery, video, pictures, tmp_path):
    job = gallery.submit_video(ADMIN, Footage("unsaid-cancelled.mp4", io.BytesIO(video), "unsaid-yard"))
    gallery.jobs.cancel(ADMIN, job.id)
    add(gallery, pictures[:1])
    add_video(gallery, video, camera="unsaid-gate")
    add_video(gallery, film(tmp_path / "b.mp4", [], seconds=1).read_bytes(), "unsaid-empty.mp4")
    outcomes = [(found.row.status, found.items, found.job) for found in recordings(gallery)]
    assert outcomes == [("cancelled", 0, job.id), ("added", 1, None), ("added", 2, None), ("rejected", 0, None)]
    assert gallery.items.erase_matching(ADMIN, Filter()) == 3
    assert recordings(gallery) == [] and files_holding(gallery.root, b"unsaid") == []
    upload = Upload.of_file("a.jpg", pictures[0])
    assert [outcome.status for outcome in gallery.add_pictures(ADMIN, [upload], skip_erased=True)] == ["erased"]
    assert add_video(gallery, video, camera="unsaid-gate", skip_erased=True).status == "erased"
    assert add(gallery, pictures[:1])[0].status == add_video(gallery, video, camera="unsaid-gate").status == "added"


def test_erasing_a_recording_stops_its_reading(gallery, video, monkeypatch):
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)

    def erase(*_):
        if listed(gallery):
            gallery.recordings.erase(ADMIN, 1)

    with pytest.raises(PasserbyError):
        add_video(gallery, video, report=erase)
    gallery.upkeep.tidy()
    assert not listed(gallery) and not recordings(gallery) and not list(gallery.storage.files())


def test_a_video_that_left_nobody_is_read_again_only_for_a_reason(gallery, tmp_path):
    empty = film(tmp_path / "night.mp4", [], seconds=1).read_bytes()

    def was_read(skip_erased):
        stages = []
        outcome = add_video(gallery, empty, "a", lambda stage, *_: stages.append(stage), skip_erased, camera="gate")
        assert outcome.status == "rejected" and "Nobody" in outcome.error
        return bool(stages)

    assert [was_read(skip) for skip in (True, True, False)] == [True, False, True]
    gallery.cameras.set_up(ADMIN, "gate", None, 180)
    assert [was_read(True), was_read(True)] == [True, False]


def stop(stage, *_):
    if stage == "finding people":
        raise KeyboardInterrupt


def test_a_model_that_cannot_load_is_a_passing_fault(gallery, video, cache, pictures):
    next(gallery.root.glob("models/*/config.json")).unlink()
    with closing(Gallery(gallery.root, cache, "cpu")) as second:
        with pytest.raises(UnavailableError):
            add_video(second, video)
        assert isinstance(add(second, pictures[:1])[0], Postponed)


def test_an_unfinished_video_keeps_its_time_and_outlives_a_confirmed_deletion(gallery, video, monkeypatch):
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        add_video(gallery, video, report=stop, camera="gate", captured_at=NOON)
    with pytest.raises(ConflictError, match="unfinished"):
        gallery.items.correct(ADMIN, Selection(recording=1), Correction(shift=HOUR))
    gallery.items.erase_matching(ADMIN, Selection(max_id=0))
    assert [found.row.captured_at for found in recordings(gallery)] == [NOON]
    # What it has read so far was looked at the wrong way up.
    assert gallery.database.rows(sa.select(schema.footage))
    gallery.cameras.set_up(ADMIN, "gate", None, 180)
    assert not gallery.database.rows(sa.select(schema.footage))


def test_another_choice_of_detection_brings_nobody_back_unasked(gallery, tmp_path):
    street([Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]).save(path := tmp_path / "a.png")
    add(gallery, [path])
    gallery.items.erase(ADMIN, 1)
    (outcome,) = gallery.add_pictures(ADMIN, [Upload.of_file("a.png", path, detect="never")], skip_erased=True)
    assert (outcome.status, outcome.ids) == ("duplicate", [2]) and "erased" in outcome.error
    assert gallery.items.correct(ADMIN, Selection(), Correction(detect="never")).corrected == 1
    (outcome,) = gallery.add_pictures(ADMIN, [Upload.of_file("a.png", path, detect="always")], skip_erased=True)
    assert (outcome.status, outcome.ids) == ("duplicate", [3])
