"""Decodes a track's packets, leaving out the stretches between keyframes in which nothing happens.

Decoding is nearly all the work on a quiet camera. So each stretch is first skimmed, on all cores and at a lower
quality, for one frame a second. It is left out if these and the next keyframe look the same. The sizes of its packets
would be a cheaper sign, but a distant person adds only about 30 bytes to each.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple, cast

import av

from index.ingest.frames import Converters, Frame, VideoError
from index.ingest.motion import looks_the_same
from models.detection.detector import Pixels
from models.runtime.threads import cores

# This many stretches are always decoded first. Only their frames tell whether the file asks for them to be turned.
HISTORY = 1
# Packets are held until the next keyframe, or this many. A stretch of a few is not worth skimming.
_MOST_PACKETS, _MOST_BYTES, _FEWEST_PACKETS = 1000, 32 << 20, 8
# A whole picture is at least this many times as large as a change to one.
_KEYFRAME_RATIO = 3
# Skimmed frames are at most this far apart. An early one ends the skimming of a busy stretch.
_SKIM_SECONDS, _EARLY_SECONDS = 1.05, 0.15
# Cameras' codecs, which are slow to decode and all that they need of the container.
_SKIMMED = ("h264", "hevc")
_FROM_THE_CONTAINER = ("extradata", "color_range", "colorspace", "color_trc", "color_primaries")
_SKIMMING = {"skip_loop_filter": "nokey", "skip_frame": "noref"}
_MOST_SKIMMERS = 4
# The keyframe is shown again this often while it stands for a stretch.
_REPEAT_SECONDS = 1.0


class Decoded(NamedTuple):
    frame: av.VideoFrame
    stamp: float  # in seconds, by the file's own clock


class _Skim(NamedTuple):
    keyframe: av.VideoFrame
    grey: Pixels
    still: bool


@dataclass
class _Stretch:
    packets: list["av.Packet[av.VideoStream]"] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    size: int = 0

    @property
    def stands_alone(self) -> bool:
        """It starts with a whole picture, and has no frames that lean on the stretch before."""
        if len(self.packets) <= _FEWEST_PACKETS or not self.packets[0].is_keyframe or min(self.stamps) < self.stamps[0]:
            return False
        return self.packets[0].size > _KEYFRAME_RATIO * self.size / len(self.packets)

    def moments(self) -> list[float]:
        """When it is looked at, between its keyframe and the next."""
        start, span = self.stamps[0], (max(self.stamps) - self.stamps[0]) * len(self.stamps) / (len(self.stamps) - 1)
        steps = min(math.ceil(span / _SKIM_SECONDS), len(self.stamps))
        return [start + min(_EARLY_SECONDS, span / 2), *(start + span * step / steps for step in range(1, steps))]


class _Skimmer(threading.local):
    """Each thread has a decoder of its own."""

    def __init__(self, codec: str, settings: dict[str, object], tick: float) -> None:
        self._codec = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._converters, self._tick = Converters(), tick
        for name, value in settings.items():
            setattr(self._codec, name, copy(value))  # opening a decoder empties its options

    def skim(self, stretch: _Stretch) -> _Skim | None:
        if not stretch.stands_alone:
            return None
        try:
            frames = (frame for packet in chain(stretch.packets, [None]) for frame in self._codec.decode(packet))
            if not (keyframe := next(frames, None)):
                return None
            grey = self._grey(keyframe)
            latest: av.VideoFrame | None = keyframe
            for moment in stretch.moments():
                while latest and (latest.pts or 0) * self._tick < moment:
                    latest = next(frames, None)
                if not (latest and looks_the_same(grey, self._grey(latest))):
                    return _Skim(keyframe, grey, still=False)
            return _Skim(keyframe, grey, still=True)
        except (av.FFmpegError, VideoError):
            # The stretch is then decoded in full, which reports the fault.
            return None
        finally:
            self._codec.flush_buffers()

    def _grey(self, frame: av.VideoFrame) -> Pixels:
        return Frame(0, frame, self._converters).grey()


@dataclass
class Decoder:
    """A stretch's frames depend only on it and the next one, so reading resumes exactly."""

    codec: av.VideoCodecContext
    tick: float
    on_damage: Callable[[], None]
    converters: Converters
    _turned: bool = False

    def frames(self, packets: Iterable["av.Packet[av.VideoStream]"]) -> Iterator[Decoded]:
        if self.codec.name not in _SKIMMED:
            yield from self.every_frame(packets)
            return
        skimmed = chain(self._skimmed(self._stretches(packets)), [(_Stretch(), None)])
        for number, ((stretch, skim), (_, following)) in enumerate(pairwise(skimmed)):
            if number >= HISTORY and skim and skim.still and following and looks_the_same(skim.grey, following.grey):
                yield from self._drained()
                if not self._turned:
                    yield from _repeated(skim.keyframe, stretch.stamps)
                    continue
            for packet in stretch.packets:
                yield from self._decoded(packet)
        yield from self._drained()

    def every_frame(self, packets: Iterable["av.Packet[av.VideoStream]"]) -> Iterator[Decoded]:
        """As soon as each packet has come, with nothing left out."""
        for packet in packets:
            yield from self._decoded(packet)
        yield from self._drained()

    def _stretches(self, packets: Iterable["av.Packet[av.VideoStream]"]) -> Iterator[_Stretch]:
        stretch = _Stretch()
        for packet in packets:
            full = len(stretch.packets) >= _MOST_PACKETS or stretch.size >= _MOST_BYTES
            if stretch.packets and (packet.is_keyframe or full):
                yield stretch
                stretch = _Stretch()
            stretch.packets.append(packet)
            stretch.stamps.append((packet.pts or 0) * self.tick)
            stretch.size += packet.size
        yield stretch

    def _skimmed(self, stretches: Iterable[_Stretch]) -> Iterator[tuple[_Stretch, _Skim | None]]:
        settings = {name: getattr(self.codec, name) for name in _FROM_THE_CONTAINER}
        settings |= {"options": self.codec.options | _SKIMMING, "thread_count": 1}
        skimmer, threads = _Skimmer(self.codec.name, settings, self.tick), min(cores(), _MOST_SKIMMERS)
        ahead = deque[tuple[_Stretch, Future[_Skim | None]]]()
        with ThreadPoolExecutor(threads, "skimmer") as pool:
            for stretch in stretches:
                ahead.append((stretch, pool.submit(skimmer.skim, stretch)))
                if len(ahead) > threads + 1:
                    oldest, skim = ahead.popleft()
                    yield oldest, skim.result()
            yield from ((stretch, skim.result()) for stretch, skim in ahead)

    def _decoded(self, packet: "av.Packet[av.VideoStream] | None") -> list[Decoded]:
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self.on_damage()
            return []
        self._turned = self._turned or any(frame.rotation for frame in frames)
        return [Decoded(frame, frame.pts * self.tick) for frame in frames if frame.pts is not None]

    def _drained(self) -> list[Decoded]:
        frames = self._decoded(None)
        self.codec.flush_buffers()
        return frames


def _repeated(keyframe: av.VideoFrame, stamps: list[float]) -> Iterator[Decoded]:
    due = stamps[0]
    for stamp in sorted(stamps):
        if stamp >= due:
            yield Decoded(keyframe, stamp)
            due = stamp + _REPEAT_SECONDS
