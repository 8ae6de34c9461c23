"""A reader that cannot keep up with a real RTSP server."""

import time

import pytest

from benchmarks import servers
from benchmarks.harness import free_port
from benchmarks.publishing import publishing
from benchmarks.street import film
from index.ingest import stream
from index.ingest.stream import Stream
from tests.conftest import needs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("limit", "value"), [("MOST_BEHIND_SECONDS", 1), ("MOST_BYTES", 1)])
def test_a_slow_reader_skips_ahead_and_says_what_it_left_out(tmp_path, monkeypatch, limit, value):
    needs("mediamtx")
    video = film(tmp_path / "a.mp4", [], seconds=1, size=(320, 180), rate=8)
    monkeypatch.setattr(stream, limit, video.stat().st_size * 3 // 2 if limit == "MOST_BYTES" else value)
    with (
        servers.rtsp(port := free_port(), "password"),
        publishing(video, f"rtsp://127.0.0.1:{port}/a"),
        Stream(f"rtsp://viewer:password@127.0.0.1:{port}/a", lambda: False) as live,
    ):
        frames = live.frames()
        first = next(frames)
        time.sleep(4.5)
        later = next(frame for frame in frames if live.gaps or frame.seconds > first.seconds + 8)
        (gap,) = live.gaps
        assert gap.left_out and gap.since.timestamp() == pytest.approx(live.moment(first.seconds).timestamp(), abs=1)
        assert later.seconds - first.seconds > 2 and live.lag < 2.5
