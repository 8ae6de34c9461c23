"""Decodes a track's packets, leaving out the stretches between keyframes in which nothing happens.

Decoding is nearly all the work on a quiet camera. A stretch is left out if the keyframes at its ends look the same and
its packets are hardly larger than those of the stretches before: someone who came and went
would have cost bytes.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import av
import numpy as np

from index.ingest.frames import Converters, Frame
from index.ingest.motion import looks_the_same

# How many earlier stretches a stretch is compared with.
HISTORY = 2
# Packets are held until the next keyframe, or this many.
_MOST_PACKETS, _MOST_BYTES = 1000, 32 << 20
# Sizes are compared as means over this many packets, and may exceed the usual by this share and this many bytes.
_WINDOW, _SHARE, _BYTES = 8, 0.3, 80
# In a longer stretch than this, packets must be so small that a distant person would stand out among them.
_SHORT_SECONDS, _SMALL_BYTES = 2.1, 600
# A whole picture is at least this many times as large as a change to one.
_KEYFRAME_RATIO = 3
# The keyframe is shown again this often while it stands for a stretch.
_REPEAT_SECONDS = 1.0


class Decoded(NamedTuple):
    frame: av.VideoFrame
    stamp: float  # in seconds, by the file's own clock


@dataclass
class _Stretch:
    packets: list["av.Packet[av.VideoStream]"] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    size: int = 0

    @property
    def stands_alone(self) -> bool:
        """It starts with a whole picture, and has no frames that lean on the stretch before."""
        if len(self.packets) <= _WINDOW or not self.packets[0].is_keyframe or min(self.stamps) < self.stamps[0]:
            return False
        return self.packets[0].size > _KEYFRAME_RATIO * self.size / len(self.packets)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The running mean of the packets after the keyframe."""
        return np.convolve([packet.size for packet in self.packets[1:]], np.ones(_WINDOW) / _WINDOW, "valid")

    def is_quiet(self, earlier: Iterable["_Stretch"]) -> bool:
        alike = [other for other in earlier if len(other.packets) == len(self.packets)]
        if not (alike and self.stands_alone):
            return False
        if max(self.stamps) - self.stamps[0] <= _SHORT_SECONDS:
            # Few people can pass unseen between keyframes so close, so only a peak above the encoder's own matters.
            usual = min(other.sizes.max() for other in alike)
        elif np.median(self.sizes) <= _SMALL_BYTES:
            usual = np.min([other.sizes for other in alike], axis=0)
        else:
            return False
        return bool((self.sizes <= (1 + _SHARE) * usual + _BYTES).all())


@dataclass
class Decoder:
    """A stretch's frames depend only on it, the next one and `HISTORY` earlier ones, so reading resumes exactly."""

    codec: av.VideoCodecContext
    tick: float
    on_damage: Callable[[], None]
    converters: Converters

    def frames(self, packets: Iterable["av.Packet[av.VideoStream]"]) -> Iterator[Decoded]:
        earlier, ahead = deque[_Stretch](maxlen=HISTORY), None
        for stretch, following in pairwise(chain(self._stretches(packets), [_Stretch()])):
            opening, ahead = ahead, None
            if stretch.is_quiet(earlier) and following.stands_alone:
                yield from self._drained()
                opening, ahead = opening or self._keyframe(stretch), self._keyframe(following)
            if opening and ahead and looks_the_same(self._grey(opening), self._grey(ahead)):
                yield from _repeated(opening, stretch.stamps)
            else:
                for packet in stretch.packets:
                    yield from self._decoded(packet)
            earlier.append(stretch)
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

    def _decoded(self, packet: "av.Packet[av.VideoStream] | None") -> list[Decoded]:
        try:
            return [
                Decoded(frame, frame.pts * self.tick) for frame in self.codec.decode(packet) if frame.pts is not None
            ]
        except av.FFmpegError:
            self.on_damage()
            return []

    def _drained(self) -> list[Decoded]:
        frames = self._decoded(None)
        self.codec.flush_buffers()
        return frames

    def _keyframe(self, stretch: _Stretch) -> av.VideoFrame | None:
        frames = self._decoded(stretch.packets[0]) + self._drained()
        return frames[0].frame if frames else None

    def _grey(self, frame: av.VideoFrame) -> np.ndarray:
        return Frame(0, frame, self.converters).grey()


def _repeated(keyframe: av.VideoFrame, stamps: list[float]) -> Iterator[Decoded]:
    due = stamps[0]
    for stamp in sorted(stamps):
        if stamp >= due:
            yield Decoded(keyframe, stamp)
            due = stamp + _REPEAT_SECONDS
