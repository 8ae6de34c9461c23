"""Scenes and videos, with the real detector."""

import io
import random
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from PIL import ExifTags, Image

from benchmarks.street import Walker, crowd, film, street
from index.gallery import Gallery
from index.ingest import footage
from index.ingest.footage import Footage, add_footage
from index.ingest.scenes import is_crop
from index.ingest.tracking import Tracker
from index.ingest.video import Video, VideoError
from index.store import schema
from index.store.items import Filter, count_items, get_item
from index.switching.activation import activate
from index.upkeep.backup import backup, restore
from index.upkeep.check import check
from index.upkeep.erasure import erase_item, erase_matching
from models.detection.detector import Detector, Found, covered
from models.folder import ModelFolder
from models.hub import base_folder
from models.pictures import decode
from tests.helpers import add, dressed_in, mutated, on_both, share_of

RED, GREEN, BLUE = map(dressed_in, ("red", "green", "blue"))
STANDING = [Walker(RED, 80, 120), Walker(GREEN, 300, 140), Walker(BLUE, 500, 100)]
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def scene_of(gallery, item_id):
    return decode(gallery.storage.scene(get_item(gallery.database, item_id).scene).read_bytes())


def wearing(gallery, colour, ids):
    return max(
        ids,
        key=lambda i: share_of(
            colour, decode(gallery.storage.picture(get_item(gallery.database, i).digest).read_bytes())
        ),
    )


@pytest.mark.parametrize(
    ("size", "crop"),
    [
        ((64, 128), 1),
        ((146, 164), 1),
        ((358, 800), 1),
        ((224, 224), 1),
        ((320, 240), 0),
        ((1080, 1920), 0),
        ((480, 640), 0),
        ((1080, 2340), 0),
        ((720, 1600), 0),
        ((600, 1800), 1),
    ],
)
def test_what_is_shaped_like_a_crop(size, crop):
    assert is_crop(*size) == crop


@on_both
def test_people_are_found_in_a_turned_photo_and_painted_out_when_erased(gallery, tmp_path, cache):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.DateTimeOriginal: "2027:03:01 13:00:00", ExifTags.Base.OffsetTimeOriginal: "+01:00"}
    )
    street(STANDING).rotate(90, expand=True).save(photo := tmp_path / "photo.jpg", exif=exif, quality=95)
    assert [(o.status, o.ids) for o in add(gallery, [photo]) + add(gallery, [photo])] == [
        ("added", [1, 2, 3]),
        ("duplicate", [1, 2, 3]),
    ]
    for item_id, walker in enumerate(STANDING, start=1):
        item = get_item(gallery.database, item_id)
        assert covered(item.source["box"], walker.box()) > 0.85 and covered(walker.box(), item.source["box"]) > 0.5
        assert (item.source["width"], item.source["height"], item.captured_at) == (640, 360, NOON)
    assert share_of("red", scene_of(gallery, 2)) > 0.002
    erase_item(gallery, 1, "test")
    assert share_of("red", scene_of(gallery, 2)) == 0 and share_of("blue", scene_of(gallery, 2)) > 0.002
    backup(gallery, tmp_path / "backup")
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        assert restore(tmp_path / "backup", restored) == 2 and check(restored) == check(gallery) == []
        assert scene_of(restored, 3) == scene_of(gallery, 3)
    erase_matching(gallery, Filter(), "test")
    assert not list(gallery.storage.files()) and not gallery.database.rows(sa.select(schema.appearances))


def test_an_empty_scene_says_so_and_never_takes_it_whole(gallery, tmp_path):
    street([]).save(empty := tmp_path / "empty.png")
    ((outcome,), (whole,)) = add(gallery, [empty]), add(gallery, [empty], detect="never")
    assert outcome.status == "rejected" and "Nobody" in outcome.error
    assert whole.status == "added" and get_item(gallery.database, 1).source is None


def test_a_detector_that_cannot_load_is_not_tried_for_each_scene(gallery, tmp_path, monkeypatch):
    tries = []
    monkeypatch.setattr(Detector, "load", lambda *_: tries.append(1) or base_folder(str(tmp_path / "no detector")))
    street([]).save(empty := tmp_path / "empty.png")
    assert all("is missing" in outcome.error for outcome in add(gallery, [empty] * 3)) and tries == [1]


def test_a_video_killed_half_way_gives_each_passer_by_once(gallery, tmp_path, stock, monkeypatch):
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("index.ingest.tracking.PATIENCE_SECONDS", 1)
    # Red leaves at 3 s. Blue crosses Green, who stands at first sight further off than ever after.
    walkers = [Walker(RED, 200, 200, speed=-75), Walker(GREEN, 400, 100), Walker(BLUE, 560, 130, speed=-70)]
    path = film(tmp_path / "street.mp4", walkers, seconds=6)

    def add_it(report=lambda *_: None):
        with path.open("rb") as file:
            return add_footage(gallery, Footage("street.mp4", file, "gate", NOON), "test", report)

    def killed(stage, done, total):
        if count_items(gallery.database, Filter()):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add_it(killed)
    red = get_item(gallery.database, 1)
    assert red.source["first_seen"] == 0 and 2 <= red.source["last_seen"] <= 3
    assert red.last_seen_at == NOON + timedelta(seconds=red.source["last_seen"])
    erase_item(gallery, 1, "test")
    outcome = add_it()
    assert (outcome.status, outcome.ids, outcome.error) == ("added", [2, 3], None)
    assert {wearing(gallery, colour, [2, 3]) for colour in ("green", "blue")} == {2, 3}
    assert [share_of("red", scene_of(gallery, item)) for item in (2, 3)] == [0, 0]
    assert count_items(gallery.database, Filter(since=NOON + timedelta(seconds=5))) == 2
    assert len(gallery.database.rows(sa.select(schema.crops))) >= 2 and add_it().status == "duplicate"
    activate(gallery, gallery.registry.add(ModelFolder.open(stock), "other", "test"), "test")
    assert check(gallery) == []
    erase_matching(gallery, Filter(), "test")
    assert not list(gallery.storage.files()) and not gallery.database.rows(sa.select(schema.footage))


def test_still_frames_are_not_examined(gallery, tmp_path, monkeypatch):
    detector, calls = gallery.detector(), []
    people = detector.people
    monkeypatch.setattr(detector, "people", lambda *arguments: calls.append(1) or people(*arguments))
    with film(tmp_path / "still.mkv", STANDING[:1], seconds=15, rate=2).open("rb") as file:
        (item_id,) = add_footage(gallery, Footage("still.mkv", file), "test").ids
    assert len(calls) == 1 and get_item(gallery.database, item_id).source["last_seen"] == 14.5


@pytest.mark.parametrize("seed", range(3))
def test_the_tracker_keeps_a_crowd_apart_though_the_detector_misses_some(seed):
    rng, size, tracker, tracks = random.Random(seed), (768, 576), Tracker(), []
    walkers = crowd(20, 2, size, seed)
    for step in range(40):
        boxes = [box for walker in walkers if (box := walker.box(step / 2))[0] >= 0 and box[2] <= size[0]]
        tracker.see(
            street(walkers, size, step / 2), size, [Found(b, 1.0) for b in boxes if rng.random() > 0.1], step / 2
        )
        tracks += tracker.leave()
    # Of twelve, one may be split in two or taken for another.
    assert abs(len(tracks + tracker.leave(everyone=True)) - len(walkers)) <= 1


@pytest.mark.parametrize(
    ("name", "codec", "turned"),
    [("a.mp4", "libx264", False), ("a.mov", "libx264", True), ("a.mkv", "libx264", False), ("a.avi", "mpeg4", False)],
)
def test_each_format_is_read_upright_and_resumes(tmp_path, name, codec, turned):
    path = film(tmp_path / name, STANDING, seconds=3, rate=5, codec=codec, turned=turned)
    with Video(io.BytesIO(path.read_bytes())) as video, Video(io.BytesIO(path.read_bytes())) as again:
        frames = list(video.frames())
        assert [frame.seconds for frame in frames] == [0, 0.6, 1, 1.6, 2, 2.6] and not video.damage
        assert share_of("red", frames[0].picture().crop(STANDING[0].box())) > 0.15 and frames[0].size == (640, 360)
        assert [frame.seconds for frame in again.frames(after=1.6)] == [2, 2.6]


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "mpeg4"), ("a.avi", "mpeg4")])
def test_a_damaged_video_gives_what_it_can_and_says_where_it_stopped(tmp_path, name, codec):
    whole = film(tmp_path / name, [Walker(RED, 0, 10, 80, 10)], 12, (160, 120), codec=codec).read_bytes()
    with Video(io.BytesIO(whole[: len(whole) // 2])) as video:
        assert 3 < list(video.frames())[-1].seconds < 9
        assert f"stopped at {video.read_until:.1f} s of 12.0 s" in video.damage
    rng, read = random.Random(0), 0
    for _ in range(40):
        try:
            with Video(io.BytesIO(mutated(whole, rng))) as video:
                read += len([frame.glimpse() for frame in video.frames()])
        except VideoError:
            pass
    assert read


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile 'real.mp4'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n",
        "",
    ],
)
def test_a_playlist_is_refused(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "real.mp4", [], 1, (64, 64))
    (tmp_path / "list.m3u8").write_text(playlist)
    for path in (tmp_path / "list.m3u8", shutil.copy(tmp_path / "list.m3u8", tmp_path / "list.mp4")):
        with path.open("rb") as file, pytest.raises(VideoError, match="not an MP4"):
            Video(file)
