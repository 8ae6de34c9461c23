"""Reading frames, from the kinds of file that recorders and phones write."""

import io
import random
import struct
from datetime import UTC, datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest

from index.ingest.frames import VideoError
from index.ingest.video import Video

WIDTH, HEIGHT, RATE = 128, 96, 10
ENCODERS = {"libx264": {"g": "8", "sc_threshold": "0"}, "libx265": {"x265-params": "log-level=0:keyint=8"}}


def numbered(number):
    """Red at the top left, and a grey at the bottom that tells which frame it is."""
    pixels = np.full((HEIGHT, WIDTH, 3), 20 + 7 * number, np.uint8)
    pixels[: HEIGHT // 2, : WIDTH // 2] = (200, 30, 30)
    return pixels


def number_of(frame):
    return round((frame.pixels()[-20:].mean() - 20) / 7)


def written(form, codec="libx264", ticks=range(30), draw=numbered, prepare=lambda stream: None, rate=RATE, tracks=1):
    file = io.BytesIO()
    with av.open(file, "w", format=form) as container:
        streams = [container.add_stream(codec, rate, ENCODERS.get(codec, {}), bit_rate=10**6) for _ in range(tracks)]
        for stream in streams:
            stream.codec_context.height, stream.codec_context.width = draw(0).shape[:2]
            prepare(stream)
        for number, tick in enumerate(ticks):
            for offset, stream in enumerate(streams):
                frame = av.VideoFrame.from_ndarray(draw(number + offset), "rgb24")
                frame.pts, frame.time_base = tick, Fraction(1, rate)
                container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode())
    return file.getvalue()


def read(content, after=-1, track=0):
    with Video(io.BytesIO(content)) as video:
        return list(video.tracks[track].frames(after)), video


def told(frames):
    return [(frame.seconds, number_of(frame), frame.after_break) for frame in frames]


FORMS = [
    *((form, "libx264") for form in ("mp4", "3gp", "matroska", "mpegts", "vob", "flv", "avi", "h264")),
    *[("hevc", "libx265"), ("mpegts", "libx265"), ("asf", "wmv2"), ("avi", "mpeg4")],
]


@pytest.mark.parametrize(("form", "codec"), FORMS)
def test_each_format_is_read_in_time_and_resumes_exactly(form, codec):
    frames, video = read(content := written(form, codec))
    assert len(frames) >= 15 and not video.damage and frames[0].size == (WIDTH, HEIGHT)
    assert all(abs(seconds - number / RATE) <= 0.41 for seconds, number, _ in told(frames))
    assert np.abs(frames[0].pixels()[10, 10] - np.array([200, 30, 30])).max() < 12
    for place in (3, len(frames) * 2 // 3, len(frames) - 1):
        assert told(read(content, after=frames[place].seconds)[0]) == told(frames[place + 1 :])


def test_a_dahua_file_is_read_with_its_recorders_clock():
    content, bare = b"", written("h264", prepare=lambda stream: setattr(stream.codec_context, "max_b_frames", 0))
    with av.open(io.BytesIO(bare), format="h264") as container:
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            clock = (26 << 26) + (3 << 22) + (1 << 17) + (8 << 12) + number // RATE
            size, kind = packet.size + 40, 0xFD if packet.is_keyframe else 0xFC
            content += b"DHAV" + struct.pack("<B3xIIIHBx", kind, number, size, clock, number * 100, 8)
            content += bytes([0x80, 0, WIDTH // 8, HEIGHT // 8, 0x81, 0, 8, RATE]) + bytes(packet)
            content += b"dhav" + struct.pack("<I", size)
    frames, video = read(content)
    assert told(frames)[-1] == (2.9, 29, False)
    assert video.recorded_at("a.dav", ZoneInfo("America/New_York")) == datetime(2026, 3, 1, 13, tzinfo=UTC)


def test_a_phones_note_to_turn_the_frames_is_followed():
    content = written("mov", draw=lambda n: np.rot90(numbered(n)).copy(), prepare=lambda s: s.set_display_rotation(-90))
    frame = read(content)[0][5]
    assert frame.size == (WIDTH, HEIGHT) and np.abs(frame.pixels() - numbered(5).astype(int)).mean() < 4


def test_every_track_is_read():
    content = written("matroska", ticks=range(3), tracks=2)
    assert [[number_of(frame) for frame in read(content, track=track)[0]] for track in (0, 1)] == [[0, 1, 2], [1, 2, 3]]


def test_a_gap_keeps_its_length():
    frames, video = read(written("matroska", ticks=[*range(10), *range(36_000, 36_010)]))
    assert [frame.seconds for frame in frames][9:11] == [0.9, 3600] and len(frames) == 20 and not video.damage


@pytest.mark.parametrize("start", [0, 50])
def test_recordings_joined_end_to_end_are_all_read_and_resume(start):
    content = written("mpegts", ticks=range(start, start + 30)) + written("mpegts") * 2
    frames = read(content)[0]
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(90) / RATE)
    assert [place for place, frame in enumerate(frames) if frame.after_break] == [30, 60]
    assert told(read(content, after=frames[70].seconds)[0]) == told(frames[71:])


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("seed", range(3))
def test_quiet_stretches_are_not_decoded_but_whoever_crosses_between_two_keyframes_is(codec, seed):
    rng = np.random.default_rng(seed)
    scene, coat = (rng.integers(0, 255, (*size, 3), dtype=np.uint8) for size in ((24, 32), (60, 20)))
    scene, arrival = scene.repeat(8, axis=0).repeat(8, axis=1) // 2, 81 + int(rng.integers(0, 8))

    def draw(number):
        pixels, step = scene.copy(), number - arrival
        if 0 <= step < 10:
            pixels[90:150, 22 * step : 22 * step + 20] = np.roll(coat, step, axis=0)
        return pixels

    def as_a_camera(stream):
        settings = {"libx264": "x264-params", "libx265": "x265-params"}
        common = "keyint=20:min-keyint=20:scenecut=0:open-gop=0:bframes=0"
        stream.codec_context.options = {"crf": "23", settings[codec]: common + ":log-level=0" * (codec == "libx265")}

    frames = read(content := written("mp4", codec, range(200), draw, as_a_camera))[0]
    numbers = [round(frame.seconds * RATE) for frame in frames]
    assert set(range(arrival, arrival + 10)) <= set(numbers) and len(numbers) < 120 and max(np.diff(numbers)) <= 11
    for place in range(0, len(frames), 9):
        assert [round(frame.seconds * RATE) for frame in read(content, frames[place].seconds)[0]] == numbers[
            place + 1 :
        ]


@pytest.mark.parametrize(("keyframes", "noise", "top"), [(20, 0, 90), (20, 3, 4), (60, 0, 4), (60, 3, 90)])
def test_someone_tiny_who_is_in_view_for_a_second_between_keyframes_is_not_left_out(keyframes, noise, top):
    rng = np.random.default_rng(keyframes)
    scene, arrival = rng.integers(20, 120, (24, 32, 3)).repeat(8, axis=0).repeat(8, axis=1), 124

    def draw(number):
        pixels = (scene + rng.integers(0, noise + 1, scene.shape)).astype(np.uint8)
        if 0 <= (step := number - arrival) < 11:
            pixels[top : top + 9, 100 + step : 103 + step] = 230
        return pixels

    def as_a_camera(stream):
        stream.codec_context.options = {"crf": "23", "g": str(keyframes), "sc_threshold": "0"}

    frames = read(written("mp4", "libx264", range(300), draw, as_a_camera))[0]
    numbers = {round(frame.seconds * RATE) for frame in frames}
    assert set(range(arrival, arrival + 11)) <= numbers and len(numbers) < 220


def test_an_interlaced_frame_has_no_comb():
    def combed(_):
        pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        pixels[::2, :60], pixels[1::2, 30:90] = 220, 220
        return pixels

    def interlace(stream):
        stream.codec_context.options = {"flags": "+ildct+ilme", "x264-params": "tff=1"}

    pixels = read(written("mpegts", ticks=range(3), draw=combed, prepare=interlace))[0][0].pixels()
    assert np.abs(np.diff(pixels.astype(int), axis=0)).mean() < 2


# BT.2408's table 1 gives the signals of a grey card and of white. The red is BT.709's at half of white's light.
@pytest.mark.parametrize(
    ("transfer", "signal", "shown"),
    [
        (16, (0.38,) * 3, (108,) * 3),
        (18, (0.38,) * 3, (108,) * 3),
        (16, (0.58,) * 3, (250,) * 3),
        (18, (0.75,) * 3, (250,) * 3),
        (16, (0.464, 0.270, 0.177), (191, 0, 0)),
    ],
)
def test_hdr_has_its_true_colours(transfer, signal, shown):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    plain = np.full((HEIGHT, WIDTH, 3), np.rint(np.multiply(signal, 255)), np.uint8)
    frame = read(written("mp4", ticks=range(1), draw=lambda _: plain, prepare=tag))[0][0]
    assert all(
        abs(ours - theirs) <= (12 if theirs else 25)
        for ours, theirs in zip(frame.pixels()[9, 9].tolist(), shown, strict=True)
    )


def test_a_tag_that_is_not_utf8_is_no_obstacle():
    content = written("avi", "mpeg4")
    assert b"Lavf" in content and len(read(content.replace(b"Lavf", b"\xb5\xff\xfe\xb5"))[0]) == 30


@pytest.mark.parametrize("form", ["matroska", "avi"])
def test_a_video_cut_short_gives_what_it_can_and_says_where_it_stopped(form):
    noise = np.random.default_rng(0).integers(0, 255, (HEIGHT, WIDTH, 3), dtype=np.uint8)
    whole = written(form, "mpeg4", range(120), lambda number: np.roll(noise, number * 9))
    frames, video = read(whole[: len(whole) // 2])
    assert 3 < frames[-1].seconds < 9 and f"stopped at {frames[-1].seconds:.1f} s of 12.0 s" in video.damage


@pytest.mark.parametrize(("form", "codec"), FORMS)
def test_a_mutated_video_is_read_in_order_or_refused(form, codec, tmp_path):
    whole, rng, count = written(form, codec, range(10)), random.Random(0), 0
    for _ in range(25):
        content = bytearray(whole)
        for _ in range(4):
            content[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / "video").write_bytes(content)
        try:
            with (tmp_path / "video").open("rb") as file, Video(file) as video:
                times = [frame.seconds for frame in video.tracks[0].frames() if frame.grey().size]
        except VideoError:
            continue
        assert times == sorted(set(times))
        count += len(times)
    assert count


@pytest.mark.parametrize("good_reads", [0, 12])
def test_a_failing_disk_is_not_taken_for_a_damaged_video(good_reads):
    class Failing(io.BytesIO):
        reads = 0

        def read(self, size=-1):
            self.reads += 1
            if self.reads > good_reads:
                raise OSError(5, "Input/output error")
            return super().read(size)

    noise = np.random.default_rng(0).integers(0, 255, (60, HEIGHT, WIDTH, 3), dtype=np.uint8)
    content = written("matroska", "ffv1", range(60), noise.__getitem__)
    with pytest.raises(OSError, match="Input/output"), Video(Failing(content)) as video:
        list(video.tracks[0].frames())


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile 'real.mp4'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n",
        "",
    ],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_is_refused(tmp_path, monkeypatch, playlist, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp4").write_bytes(written("mp4"))
    (tmp_path / name).write_text(playlist)
    with (tmp_path / name).open("rb") as file, pytest.raises(VideoError, match="not a video"):
        Video(file)
