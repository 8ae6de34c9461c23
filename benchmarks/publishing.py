"""Plays a video file to an RTSP server in real time, as a camera would."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import av


class Publisher:
    """`began` is when the file's first frame was sent, by `time.time`."""

    def __init__(self, video: Path, url: str, skip: float = 0) -> None:
        self._video, self._url, self._skip = video, url, skip
        self.stop, self.ready, self.began = threading.Event(), threading.Event(), 0.0

    def play(self) -> None:
        """Over and over, from the first keyframe after `skip` seconds, until it is stopped or the server goes."""
        with (
            suppress(av.FFmpegError),
            av.open(self._url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out,
        ):
            stream = None
            for lap in count():
                with av.open(str(self._video)) as source:
                    video = source.streams.video[0]
                    assert video.duration and video.time_base
                    stream = stream or out.add_stream_from_template(video)
                    for packet in source.demux(video):
                        if packet.pts is None or packet.dts is None:
                            continue
                        packet.pts, packet.dts = (stamp + lap * video.duration for stamp in (packet.pts, packet.dts))
                        seconds = float(packet.dts * video.time_base)
                        if not self.began and (seconds < self._skip - 0.5 or not packet.is_keyframe):
                            continue
                        self.began = self.began or time.time() - seconds
                        if self.stop.wait(self.began + seconds - time.time()):
                            return
                        packet.stream = stream
                        out.mux(packet)
                        self.ready.set()


@contextmanager
def publishing(video: Path, url: str, skip: float = 0) -> Iterator[Publisher]:
    publisher = Publisher(video, url, skip)
    thread = threading.Thread(target=publisher.play, daemon=True)
    thread.start()
    try:
        if not publisher.ready.wait(20):
            raise RuntimeError("The RTSP server took no video.")
        yield publisher
    finally:
        publisher.stop.set()
        thread.join()
