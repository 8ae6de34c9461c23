"""The frames of an RTSP stream. A thread takes its packets as they come, so a slow reader never stalls the camera."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple, Self

import av

from index.ingest.decoding import Decoder
from index.ingest.frames import Converters, Frame
from index.ingest.sampling import GAP_SECONDS
from index.ingest.video import MAX_FRAME_PIXELS
from models.support.errors import PasserbyError

TIMEOUT_SECONDS = 10.0
# Whatever has waited for longer, or lies beyond this size, is left out up to a keyframe.
MOST_BEHIND_SECONDS, MOST_BYTES = 10.0, 32 << 20
_OPENING = {
    "protocol_whitelist": "tcp,tls,rtp,udp",
    # Over UDP, a busy machine loses packets.
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    # By default FFmpeg studies seconds of the stream before it gives the first packet.
    "probesize": "32",
    "analyzeduration": "1",
    "fpsprobesize": "0",
}
# Timestamps that step further back, or further ahead of the time that has passed, are those of a clock that was reset.
_BACK_SECONDS, _AHEAD_SECONDS = 1.0, 5.0
# A packet is never early, so the least delay dates the stream. That may grow by this much a second, as clocks drift.
_DRIFT = 0.05
_REFUSED = "The camera refused the user name or the password."
_FAILURES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: _REFUSED,
    av.error.HTTPForbiddenError: _REFUSED,
    av.error.HTTPNotFoundError: "The camera has no stream at this path.",
    av.error.ConnectionRefusedError: "The camera refused the connection.",
    av.error.ExitError: "The camera did not answer in time.",
    av.error.TimeoutError: "The camera did not answer in time.",
}


class SourceError(PasserbyError):
    """A camera's stream or folder cannot be read just now."""

    @property
    def is_refused_login(self) -> bool:
        return str(self) == _REFUSED


class Gap(NamedTuple):
    since: datetime
    until: datetime
    # Whether the frames came and were left out. Otherwise the camera sent none.
    left_out: bool


class _Waiting(NamedTuple):
    packet: "av.Packet[av.VideoStream]"
    arrived: float


class Stream:
    """A `FrameSource` whose seconds count from the connection. Its frames end when it breaks, or `stopped` is true."""

    def __init__(self, url: str, stopped: Callable[[], bool]) -> None:
        self.failure: SourceError | None = None
        self.gaps: list[Gap] = []
        # How long the latest packet had waited here.
        self.lag = 0.0
        self._stopped, self._closed, self._left_out = stopped, False, False
        self._waiting, self._bytes, self._changed = deque[_Waiting](), 0, threading.Condition()
        self._epoch = time.time()  # when second 0 was
        try:
            container = av.open(url, "r", "rtsp", container_options=_OPENING, timeout=TIMEOUT_SECONDS)
        except (av.FFmpegError, ValueError, OSError) as error:
            raise _failure(error) from None
        if not (video := next((stream for stream in container.streams.video if stream.codec_context), None)):
            container.close()
            raise SourceError("The stream has no video that can be decoded.")
        # A decoder of our own, since the container is another thread's to close.
        codec = av.CodecContext.create(video.codec_context.name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.extradata, codec.options = video.codec_context.extradata, {"max_pixels": str(MAX_FRAME_PIXELS)}
        self._pixel_shape = min(max(float(video.sample_aspect_ratio or 1), 0.25), 4)
        self._decoder = Decoder(codec, float(video.time_base or 1 / 90_000), lambda: None, Converters())
        threading.Thread(target=self._receive, args=(container, video), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True

    def moment(self, seconds: float) -> datetime:
        """By this machine's clock. A camera's own is often wrong."""
        return datetime.fromtimestamp(self._epoch + seconds, UTC)

    def frames(self, after: float = -1) -> Iterator[Frame]:
        latest = None
        for decoded in self._decoder.every_frame(self._packets()):
            self._decoded_at = time.monotonic()
            if (seconds := round(decoded.stamp, 3)) > (after if latest is None else latest):
                if latest is not None and seconds - latest > (_BACK_SECONDS if self._left_out else GAP_SECONDS):
                    self.gaps.append(Gap(self.moment(latest), self.moment(seconds), self._left_out))
                    self._left_out = False
                latest = seconds
                yield Frame(seconds, decoded.frame, self._decoder.converters, self._pixel_shape)

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        self._decoded_at = time.monotonic()
        while not self._stopped():
            with self._changed:
                if not self._changed.wait_for(lambda: self._waiting or self._closed, 0.2):
                    continue
                if not self._waiting:
                    return
                while time.monotonic() - self._waiting[0].arrived > MOST_BEHIND_SECONDS and self._skip_to_keyframe():
                    pass
                packet, arrived = self._waiting.popleft()
                self._bytes -= packet.size
            self.lag = time.monotonic() - arrived
            if arrived - self._decoded_at > 3 * TIMEOUT_SECONDS:
                self.failure = SourceError("The stream's video cannot be decoded.")
                return
            yield packet

    def _skip_to_keyframe(self) -> bool:
        """False if no later one is waiting."""
        count = next((n for n, (packet, _) in enumerate(self._waiting) if n and packet.is_keyframe), 0)
        for _ in range(count):
            self._bytes -= self._waiting.popleft().packet.size
            self._left_out = True
        return bool(count)

    def _receive(self, container: av.container.InputContainer, video: av.VideoStream) -> None:
        failure = SourceError("The camera ended the stream.")
        try:
            with container:
                for packet in self._timed(container.demux(video)):
                    if self._closed:
                        break
                    with self._changed:
                        self._waiting.append(_Waiting(packet, time.monotonic()))
                        self._bytes += packet.size
                        while self._bytes > MOST_BYTES:
                            if not self._skip_to_keyframe():
                                self._waiting.clear()
                                self._bytes, self._left_out = 0, True
                        self._changed.notify()
        except Exception as error:
            failure = _failure(error)
        with self._changed:
            self.failure, self._closed = self.failure or failure, True
            self._changed.notify()

    def _timed(self, packets: Iterator["av.Packet[av.VideoStream]"]) -> Iterator["av.Packet[av.VideoStream]"]:
        """With timestamps that start at 0 and never jump."""
        tick, shift, latest, received = self._decoder.tick, None, 0.0, None
        for packet in (packet for packet in packets if packet.size):
            arrived = time.time()
            passed, first, received = max(arrived - (received or arrived), 0), received is None, arrived
            stamp = None if packet.pts is None else packet.pts * tick
            if stamp is not None and (
                shift is None or not -_BACK_SECONDS <= stamp + shift - latest <= passed + _AHEAD_SECONDS
            ):
                shift = latest + passed + 0.001 - stamp
            seconds = latest + passed if stamp is None or shift is None else stamp + shift
            latest = max(latest, seconds)
            delayed = arrived - latest
            self._epoch = (
                delayed if first else max(min(self._epoch + _DRIFT * passed, delayed), delayed - TIMEOUT_SECONDS)
            )
            packet.pts, packet.dts = round(seconds / tick), None
            yield packet


def _failure(error: Exception) -> SourceError:
    """Never with the error's own text, in which PyAV quotes the URL."""
    known = next((reason for kind, reason in _FAILURES.items() if isinstance(error, kind)), None)
    detail = error.strerror if isinstance(error, av.FFmpegError) else type(error).__name__
    return SourceError(known or f"The camera cannot be reached or read: {detail}.")
