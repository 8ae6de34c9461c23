import io
from fractions import Fraction

import av
import pytest

from benchmarks.street import Walker, street
from index.ingest.video import Video
from index.ingest.views import without_repeats
from tests.helpers import dressed_in

RED, GREEN = (Walker(dressed_in(colour), -150, 150, speed=100) for colour in ("red", "green"))


def recorded(*tracks):
    """Each track is its walkers, its size, its frames a second and its length. All begin with the same empty street."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as container:
        streams = [container.add_stream("libx264", rate, {"preset": "veryfast"}) for _, _, rate, _ in tracks]
        for stream, (_, size, _, _) in zip(streams, tracks, strict=True):
            stream.codec_context.width, stream.codec_context.height = size
        for stream, (walkers, size, rate, seconds) in zip(streams, tracks, strict=True):
            for number in range(seconds * rate):
                frame = av.VideoFrame.from_image(street(walkers, seconds=number / rate).resize(size))
                frame.pts, frame.time_base = number, Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    ("walkers", "seconds", "is_read"), [([RED], 3, False), ([GREEN], 3, True), ([], 3, True), ([RED], 4, True)]
)
def test_a_sub_stream_is_left_out_only_if_the_main_stream_shows_all_of_it(walkers, seconds, is_read):
    with Video(recorded((walkers, (352, 288), 4, seconds), ([RED], (640, 360), 8, 3))) as video:
        sources = without_repeats(video.tracks)
        assert video.read_until is None
        assert [len(list(source.frames(-1))) for source in sources] == [4 * seconds * is_read, 24]
