"""Videos of drawn people, with the real detector."""

import io
import random
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av
import numpy as np
import pytest
import sqlalchemy as sa
from PIL import Image

from benchmarks.street import Walker, film, street
from index.gallery import Gallery
from index.ingest import footage
from index.ingest.footage import Footage
from index.store import schema
from index.store.items import get_item
from index.switching.activation import activate
from index.upkeep.check import check
from index.upkeep.erasure import erase_item
from models.folder import ModelFolder
from models.pictures import decode
from models.support.errors import UnavailableError
from tests.helpers import ADMIN, dressed_in, share_of

RED, GREEN, BLUE = map(dressed_in, COLOURS := ("red", "green", "blue"))
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
# Red leaves at 3 s. Blue crosses Green, who stands. Another in red comes at 9 s.
WALKERS = [
    Walker(RED, 200, 200, speed=-75),
    Walker(GREEN, 400, 100),
    Walker(BLUE, 560, 130, speed=-70),
    Walker(RED, -720, 190, speed=80),
]


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "street.mp4", WALKERS, seconds=13, rate=6).read_bytes()


@pytest.fixture
def eager(monkeypatch):
    """Saves at every step."""
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)


def add(gallery, content, report=lambda *_: None, camera="gate", **more):
    return gallery.add_video(ADMIN, Footage("street.mp4", io.BytesIO(content), camera, NOON, **more), report)


def stored(gallery, ids=None):
    found = gallery.database.rows(sa.select(schema.items).order_by(schema.items.c.id))
    return [item for item in found if ids is None or item.id in ids]


def colour_of(gallery, item):
    crop = decode(gallery.storage.picture(item.digest).read_bytes())
    return max(COLOURS, key=lambda colour: share_of(colour, crop))


def video_of(*tracks, ticks=None, rate=6):
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as container:
        streams = [container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "16"}) for _ in tracks]
        for stream, pictures in zip(streams, tracks, strict=True):
            stream.codec_context.width, stream.codec_context.height = pictures[0].size
        for stream, pictures in zip(streams, tracks, strict=True):
            for tick, picture in zip(ticks or range(len(pictures)), pictures, strict=True):
                frame = av.VideoFrame.from_image(picture)
                frame.pts, frame.time_base = tick, Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return file.getvalue()


def walking(count=6, step=1 / 6, walkers=WALKERS[:3]):
    return [street(walkers, seconds=number * step) for number in range(count)]


def test_each_passer_by_is_one_item_with_their_times_and_path(gallery, passing, stock):
    outcome = add(gallery, passing)
    assert (outcome.status, outcome.error, outcome.captured_at) == ("added", None, NOON)
    people = sorted(stored(gallery), key=lambda item: (item.source["first_seen"], item.source["path"][0][1]))
    assert [colour_of(gallery, item) for item in people] == ["red", "green", "blue", "red"]
    for item, walker, times in zip(people, WALKERS, [(0, 2.7), (0, 12.8), (0, 8), (9, 12.8)], strict=True):
        assert (item.source["first_seen"], item.source["last_seen"]) == pytest.approx(times, abs=0.7)
        assert item.last_seen_at == NOON + timedelta(seconds=item.source["last_seen"])
        for seconds, x, y in item.source["path"]:
            left, _, right, bottom = walker.box(seconds)
            assert (x, y) == pytest.approx(((left + right) / 2, bottom), abs=35)
    assert add(gallery, passing).status == "duplicate"
    activate(gallery, gallery.registry.add(ModelFolder.open(stock), "other", "test"), "test")
    assert check(gallery) == []


def test_any_interruptions_end_with_the_people_of_an_unbroken_run(gallery, passing, eager, monkeypatch):
    def people(outcome):
        return sorted((i.digest, i.captured_at, i.last_seen_at, str(i.source)) for i in stored(gallery, outcome.ids))

    # The detector gives the same for the same input, so it is asked only once.
    detector, answers = gallery.detector(), {}
    detect = detector.detect
    monkeypatch.setattr(
        detector,
        "detect",
        lambda pictures: [answers.get(k := p.tobytes()) or answers.setdefault(k, detect([p])[0]) for p in pictures],
    )
    two_tracks = video_of(walking(18), walking(18, walkers=WALKERS[1:]))
    for content, seeds in ((passing, range(4)), (two_tracks, range(4, 7))):
        expected = people(add(gallery, content))
        assert len(expected) >= 4
        for seed in seeds:
            rng, outcome, stops = random.Random(seed), None, iter(range(4))

            def interrupt(stage, done, total, rng=rng, stops=stops):
                if stage == "finding people" and rng.random() < 0.4 and next(stops, None) is not None:
                    raise KeyboardInterrupt

            while not outcome:
                monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", rng.choice((0, 0, 1000)))
                with suppress(KeyboardInterrupt):
                    outcome = add(gallery, content, interrupt, camera=f"seed {seed}")
                # A cancellation, a failure, an erasure and a backup may all drop the checkpoint.
                if rng.random() < 0.5:
                    with gallery.database.write() as (connection, _):
                        connection.execute(schema.footage.update().values(checkpoint=None))
            assert outcome.status == "added" and people(outcome) == expected, seed
    assert check(gallery) == [] and not gallery.database.rows(sa.select(schema.footage))


@pytest.mark.parametrize("dropped", [False, True])
def test_someone_erased_half_way_stays_erased_and_is_painted_out(gallery, passing, monkeypatch, dropped):
    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)

    def red():
        return [item.id for item in stored(gallery) if colour_of(gallery, item) == "red"]

    def stop_at_the_first(*_):
        if red():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add(gallery, passing, stop_at_the_first)
    erase_item(gallery, *red(), "test")
    if dropped:
        with gallery.database.write() as (connection, _):
            connection.execute(schema.footage.update().values(checkpoint=None))
    people = stored(gallery, add(gallery, passing).ids)
    assert sorted(colour_of(gallery, item) for item in people) == ["blue", "green", "red"]
    early = [item for item in people if item.source["seconds"] < 9]
    assert early and not any(share_of("red", decode(gallery.storage.scene(i.scene).read_bytes())) for i in early)


def test_someone_who_stands_is_searchable_early_and_costs_few_looks(gallery, eager, monkeypatch):
    detector, inputs, found_at = gallery.detector(), [], []
    detect = detector.detect
    monkeypatch.setattr(detector, "detect", lambda pictures: inputs.extend(pictures) or detect(pictures))
    content = video_of([street([Walker(RED, 80, 120)])] * 60, rate=2)
    (item_id,) = add(gallery, content, lambda _, done, __: stored(gallery) and found_at.append(done)).ids
    item = get_item(gallery.database, item_id)
    assert found_at[0] <= 3 and len(inputs) <= 2
    assert (item.source["last_seen"], item.last_seen_at) == (29.5, NOON + timedelta(seconds=29.5))


def test_a_gap_ends_all_tracks(gallery):
    people = stored(gallery, add(gallery, video_of(walking(12), ticks=[*range(6), *range(21_600, 21_606)])).ids)
    assert sorted(round(item.source["first_seen"] / 3600) for item in people) == [0, 0, 0, 1, 1, 1]
    assert all(item.source["last_seen"] - item.source["first_seen"] < 1 for item in people)


@pytest.mark.parametrize(("degrees", "told"), [(90, 0), (270, 0), (180, 180)])
def test_a_camera_on_its_side_is_turned_upright(gallery, degrees, told):
    content = video_of([picture.rotate(degrees, expand=True) for picture in walking()])
    gallery.cameras.set_up(ADMIN, "gate", None, told)
    people = stored(gallery, add(gallery, content).ids)
    assert sorted(colour_of(gallery, item) for item in people) == sorted(COLOURS)
    (green,) = (item for item in people if colour_of(gallery, item) == "green")
    assert green.source["box"] == pytest.approx(WALKERS[1].box(), abs=20)


def test_a_time_lapse_is_looked_at_frame_by_frame(gallery):
    people = stored(gallery, add(gallery, video_of(walking(24, 1, WALKERS), rate=30)).ids)
    assert sorted(colour_of(gallery, item) for item in people) == ["blue", "green", "red", "red"]


def test_a_change_of_size_doubles_nobody(gallery):
    def bare(pictures):
        with av.open(io.BytesIO(video_of(pictures))) as source, av.open(file := io.BytesIO(), "w", "h264") as target:
            stream = target.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux() if packet.size):
                packet.stream = stream
                target.mux(packet)
        return file.getvalue()

    pictures = walking(12)
    assert len(add(gallery, bare(pictures[:6]) + bare([p.resize((1280, 720)) for p in pictures[6:]])).ids) == 3


def test_a_clip_follows_its_person_and_shows_nobody_else(gallery, passing, eager):
    (blue,) = (item for item in stored(gallery, add(gallery, passing).ids) if colour_of(gallery, item) == "blue")
    clip = gallery.storage.clip(blue.clip).read_bytes()
    with av.open(io.BytesIO(clip)) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert len(frames) > 30 and 7 < frames[-1][0] <= 8 and len(clip) < 150_000
    assert np.median([share_of("blue", Image.fromarray(pixels[:, 32:96])) for _, pixels in frames]) > 0.1
    # Only where Blue's own box overlaps Green can any green remain.
    assert (
        max(share_of("green", Image.fromarray(pixels[:, [*range(24), *range(104, 128)]])) for _, pixels in frames)
        < 0.01
    )


def test_a_detector_that_is_not_available_rejects_no_video(gallery, passing, tmp_path, cache):
    without = Gallery(gallery.root, cache, "cpu", detector=str(tmp_path / "nothing"))
    with closing(without), pytest.raises(UnavailableError):
        add(without, passing)
    assert len(add(gallery, passing).ids) == 4


def test_a_video_that_version_0_3_left_half_read_is_finished(gallery, passing):
    """That version had stored only Red by second 10, without a path, and kept another kind of checkpoint."""
    add(gallery, passing)
    red, *others = sorted(stored(gallery), key=lambda item: item.source["last_seen"])
    for item in others:
        erase_item(gallery, item.id, "test")
    with gallery.database.write() as (connection, _):
        without_path = {name: value for name, value in red.source.items() if name != "path"}
        connection.execute(schema.items.update().values(source=without_path))
        old = {"upload": red.upload, "seconds": 10, "checkpoint": '{"seconds": 10, "tracks": []}'}
        connection.execute(schema.footage.insert(), old)
    video = Footage("street.mp4", io.BytesIO(passing), "gate", NOON, key=red.upload)
    footage.add_footage(gallery, video, "test", lambda *_: None, lambda *_: None)
    assert sorted(colour_of(gallery, item) for item in stored(gallery)) == ["blue", "green", "red", "red"]


def test_a_video_that_version_0_3_left_half_read_loses_nobody(gallery, monkeypatch):
    def at(seconds):
        walkers = [WALKERS[0]] if seconds < 3 else [Walker(BLUE, -260, 130, speed=30)] if 12 <= seconds < 18 else []
        return street(walkers + ([Walker(GREEN, 830, 200, speed=-15)] if seconds >= 18 else []), seconds=seconds)

    monkeypatch.setattr(footage, "CHECKPOINT_SECONDS", 0)
    content = video_of([at(number / 10) for number in range(330)], rate=10)
    red, *rest = stored(gallery, add(gallery, content).ids)
    for item in rest:
        erase_item(gallery, item.id, "test")
    with gallery.database.write() as (connection, _):
        connection.execute(schema.items.update().values(source={k: v for k, v in red.source.items() if k != "path"}))
        connection.execute(schema.recordings.update().values(status="unfinished"))
        connection.execute(schema.footage.insert(), {"upload": red.upload, "seconds": 10})
    assert sorted(colour_of(gallery, item) for item in stored(gallery, add(gallery, content).ids)) == sorted(COLOURS)
