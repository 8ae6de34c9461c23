"""A recorder's folder, with drawn people and the real detector."""

import os
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from app.background import repeating
from benchmarks.street import Walker, film
from index.door.cameras import Source
from index.ingest import growing, watched_folder
from index.ingest.footage import Footage
from index.store import outages, schema
from index.store.filters import Filter
from index.upkeep.check import check
from index.upkeep.erasure import erase_matching
from models.support.errors import PasserbyError
from tests.helpers import ADMIN, add, dressed_in, eventually, on_both

RED, BLUE = dressed_in("red"), dressed_in("blue")
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Red is in view throughout, and Blue comes at 4 s."""
    folder, walkers = (
        tmp_path_factory.mktemp("films"),
        [Walker(RED, 30, 60, speed=45), Walker(BLUE, 900, 210, speed=-65)],
    )
    return {kind: film(folder / f"street.{kind}", walkers, seconds=7).read_bytes() for kind in ("ts", "mp4")}


@pytest.fixture
def folder(gallery, tmp_path, monkeypatch):
    for module in (growing, watched_folder):
        monkeypatch.setattr(module, "SETTLE_SECONDS", 1)
    monkeypatch.setattr(watched_folder, "_LIST_SECONDS", 0.1)
    (folder := tmp_path / "recorder" / "gate").mkdir(parents=True)
    gallery.cameras.set_up(ADMIN, "gate", None, 0, Source(folder="gate", root=folder.parent))
    return folder


@contextmanager
def reading(gallery, folder, keep_free_gb=None):
    intake = gallery.cameras.intake(folder.parent, keep_free_gb)
    with repeating([(intake.tend, 0.1)], threading.Event()):
        yield
    intake.close()


def status(gallery):
    return gallery.cameras.statuses(ADMIN, gallery.cameras.all(ADMIN))[0]


def recordings(gallery):
    return [
        (row.filename, row.status, items)
        for row, items, _ in gallery.recordings.page(ADMIN, Filter(), None, None, 99, None)[0]
    ]


def settle(gallery):
    """Until every file has been listed and dealt with."""
    time.sleep(1.5)
    eventually(lambda: status(gallery).behind_seconds == 0)


def append(path, content, pause=0.0):
    with path.open("ab", buffering=0) as file:
        for start in range(0, len(content), step := len(content) // 20 + 1):
            file.write(content[start : start + step])
            time.sleep(pause)


@on_both
def test_a_file_is_read_as_it_grows_and_read_on_after_a_pause_and_a_new_name(gallery, folder, videos):
    content, half = videos["ts"], len(videos["ts"]) // 2
    with reading(gallery, folder):
        append(folder / "a.tmp", content[:half], pause=0.1)
        eventually(lambda: recordings(gallery) == [("a.tmp", "added", 1)])
    (red,) = gallery.database.rows(sa.select(schema.items))
    append(folder / "a.tmp", content[half:])
    (folder / "a.tmp").rename(folder / "a.ts")
    with reading(gallery, folder):
        eventually(lambda: recordings(gallery) == [("a.ts", "added", 2)])
        (folder / "a.ts").rename(folder / "b.ts")
        (folder / "copy.ts").write_bytes(content)
        settle(gallery)
    later = gallery.items.get(ADMIN, red.id)
    assert red.source["last_seen"] < 4.5 < 6 < later.source["last_seen"] and len(recordings(gallery)) == 1
    with (folder / "b.ts").open("rb") as file:
        assert gallery.add_video(ADMIN, Footage("b.ts", file, "gate")).status == "duplicate"
    assert sorted(path.name for path in folder.iterdir()) == ["b.ts", "copy.ts"] and check(gallery) == []


def test_an_mp4_is_read_once_it_is_whole_and_stays_erased(gallery, folder, videos):
    content = videos["mp4"]
    with reading(gallery, folder):
        append(folder / "a.mp4", content[:-2000])
        eventually(lambda: recordings(gallery) == [("a.mp4", "rejected", 0)])
        append(folder / "a.mp4", content[-2000:])
        eventually(lambda: recordings(gallery) == [("a.mp4", "added", 2)])
        files = sum(path.stat().st_size for _, path in gallery.storage.files())
        assert status(gallery).disk_bytes == pytest.approx(files, rel=0.3)
        erase_matching(gallery, Filter(["gate"]), "test")
        (folder / "a.mp4").touch()
        (folder / "copy.mp4").write_bytes(content)
        settle(gallery)
    assert recordings(gallery) == [] and (folder / "a.mp4").read_bytes() == content


@on_both
def test_a_gap_between_files_is_an_outage_until_a_file_fills_it(gallery, folder, tmp_path):
    def record(seconds, length):
        name = f"{NOON + timedelta(seconds=seconds):%Y%m%d%H%M%S}.mp4"
        film(tmp_path / name, [], seconds=length).rename(folder / name)

    def gaps():
        found, _ = gallery.cameras.outages(ADMIN, Filter(until=NOON + timedelta(seconds=59)), 10)
        return sorted(
            (round((o.since - NOON).total_seconds()), round((o.until - NOON).total_seconds())) for o in found if o.until
        )

    record(0, 1), record(60, 2)
    with reading(gallery, folder):
        eventually(lambda: gaps() == [(1, 60)])
        record(6, 3)
        eventually(lambda: gaps() == [(9, 60)])


def test_a_file_that_is_overwritten_is_another_video(gallery, folder, videos, tmp_path):
    other = film(tmp_path / "other.ts", [Walker(BLUE, 200, 100, speed=20)], seconds=9).read_bytes()
    with reading(gallery, folder):
        (folder / "ring.ts").write_bytes(videos["ts"])
        eventually(lambda: recordings(gallery) == [("ring.ts", "added", 2)])
        (folder / "ring.ts").write_bytes(other)
        eventually(lambda: recordings(gallery) == [("ring.ts", "added", 1), ("ring.ts", "added", 2)])


def test_passerby_does_not_read_its_own_files_in_again(gallery, folder, pictures):
    add(gallery, pictures[:1], camera="gate")
    gallery.cameras.set_up(ADMIN, "gate", None, 0, Source(folder=".", root=gallery.root.parent))
    with reading(gallery, gallery.root):
        eventually(lambda: status(gallery).state == "live")
        settle(gallery)
    assert len(recordings(gallery)) == 1


def test_nothing_outside_the_root_is_read(gallery, folder, videos, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.mp4").write_bytes(videos["mp4"])
    (folder.parent / "link").symlink_to(outside)
    for path, root in (
        ("link", folder.parent),
        ("../outside", folder.parent),
        (str(outside), folder.parent),
        ("gate", None),
    ):
        with pytest.raises(PasserbyError, match="under"):
            gallery.cameras.set_up(ADMIN, "other", None, 0, Source(folder=path, root=root))
    (folder / "a.mp4").symlink_to(outside / "a.mp4")
    (folder / "more").symlink_to(outside)
    (folder / "notes.txt").write_text("hello")
    with reading(gallery, folder):
        eventually(lambda: status(gallery).passed_over == 3)
        (outage,), _ = gallery.cameras.outages(ADMIN, Filter(["gate"]), 10)
        assert (status(gallery).state, outage.cause, outage.until) == ("live", "no_recording", None)
        folder.rename(tmp_path / "moved")
        folder.symlink_to(outside)
        eventually(lambda: status(gallery).state == "offline")
    assert recordings(gallery) == []


def test_intake_pauses_before_the_disk_is_full_and_catches_up(gallery, folder, videos):
    (folder / "a.mp4").write_bytes(videos["mp4"])
    with reading(gallery, folder, keep_free_gb=1e9):
        eventually(lambda: status(gallery).state == "paused")
        assert "disk" in status(gallery).reason and recordings(gallery) == []
    assert status(gallery).state == "offline"
    with reading(gallery, folder):
        eventually(lambda: recordings(gallery) == [("a.mp4", "added", 2)])
        assert status(gallery).state == "live"


@on_both
def test_older_items_are_measured_and_old_outages_expire(gallery, folder, pictures):
    add(gallery, pictures[:3], camera="gate")
    size = status(gallery).disk_bytes
    with gallery.database.write() as (connection, _):
        connection.execute(schema.items.update().values(size=None))
        outages.add(connection, "gate", NOON, NOON + timedelta(minutes=1), "offline", "Gone.")
    assert len(gallery.cameras.outages(ADMIN, Filter(until=NOON), 10)[0]) == 1
    gallery.cameras.tidy(timedelta(days=1))
    assert status(gallery).disk_bytes == size > 0 and gallery.cameras.outages(ADMIN, Filter(until=NOON), 10)[0] == []


def test_a_backlog_is_not_taken_for_files_that_are_being_written(folder):
    for name in ("old", "new", "growing"):
        (folder / name).write_bytes(b"a")
    os.utime(folder / "old", (0, 0))
    (listing := watched_folder._Listing(str(folder), folder.parent, set())).files()
    (folder / "growing").write_bytes(b"ab")
    (folder / "moved").write_bytes(b"a")
    os.utime(folder / "moved", (0, 0))
    assert {file.name for file in listing.files() if file.is_live} == {"new", "growing"}
    assert {file.name for file in listing.files() if file.is_live} == {"new", "growing", "moved"}


def test_a_picture_with_no_time_gets_that_of_its_file(gallery, folder, pictures):
    (folder / "snap.jpg").write_bytes(pictures[0].read_bytes())
    os.utime(folder / "snap.jpg", (NOON.timestamp(),) * 2)
    with reading(gallery, folder):
        (item,) = eventually(lambda: gallery.database.rows(sa.select(schema.items)))
        eventually(lambda: status(gallery).last_frame_at == NOON)
    assert item.captured_at == NOON
