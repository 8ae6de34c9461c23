"""Reads a few frames a second from a video, in memory that does not grow with its length."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO, Self

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from index.ingest.scenes import SCENE_SIDE
from models.errors import PasserbyError

FRAMES_A_SECOND = 2
MAX_FRAME_PIXELS = 8192 * 4320
# Formats that hold their own pictures. Playlists and the like could name other files or URLs.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,gif,mpegts,mpeg,dhav,h264,hevc,asf,flv", "protocol_whitelist": "none"}
_GLIMPSE = 160
# A file's stated length may include a last frame's or its sound's.
_SLACK_SECONDS = 1.5


class VideoError(PasserbyError):
    """This file is not a video that can be read."""


@contextmanager
def _converting() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise VideoError(f"The video's colours are in a form that cannot be read: {error.strerror}.") from error


@dataclass(frozen=True)
class Frame:
    seconds: float
    _decoded: av.VideoFrame
    _pixel_shape: float

    @property
    def size(self) -> tuple[int, int]:
        """As a player shows it."""
        size = (max(1, round(self._decoded.width * self._pixel_shape)), self._decoded.height)
        return size[::-1] if self._turns % 2 else size

    @_converting()
    def glimpse(self) -> NDArray[np.int16]:
        """Small and grey, which is enough to tell whether anything has moved."""
        small = self._decoded.reformat(_GLIMPSE, _GLIMPSE * 3 // 4, "gray", interpolation="AREA")
        return small.to_ndarray().astype(np.int16)

    @_converting()
    def picture(self) -> Image.Image:
        factor = max(1, min(self.size) // SCENE_SIDE)
        width, height = (max(1, side // factor) for side in (self.size[::-1] if self._turns % 2 else self.size))
        return self._decoded.to_image(width=width, height=height).rotate(90 * self._turns, expand=True)

    @property
    def _turns(self) -> int:
        return round(self._decoded.rotation / 90) % 4


class Video:
    """After `frames` ends, `damage` says what could not be read."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                "The file is not an MP4, MOV, MKV, AVI or GIF video, or its index is missing because it was cut short."
            ) from error
        moving = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not moving or not moving[0].codec_context:
            raise VideoError("The file has no video that can be decoded.")
        self._stream = stream = moving[0]
        if stream.width * stream.height > MAX_FRAME_PIXELS:
            raise VideoError("The video's frames are larger than 8K.")
        stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS + 1_000_000)}
        stream.thread_type = "AUTO"
        self._start = float((stream.start_time or 0) * (stream.time_base or 0))
        self._interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        self.seconds, self.read_until, self.damage = self._length(), 0.0, ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def recorded_at(self) -> datetime | None:
        with suppress(KeyError, ValueError):
            moment = datetime.fromisoformat(self._container.metadata["creation_time"])
            # A camera whose clock was never set writes 1904 or 1970.
            return moment.replace(tzinfo=moment.tzinfo or UTC) if 1990 < moment.year < 9000 else None
        return None

    def frames(self, after: float = -1) -> Iterator[Frame]:
        """The first frame of each sampling interval later than that of `after`."""
        if after > 0:
            with suppress(av.FFmpegError):
                self._container.seek(int((after + self._start) * av.time_base))
        slot, shape = after * FRAMES_A_SECOND // 1, min(max(float(self._stream.sample_aspect_ratio or 1), 0.25), 4)
        for decoded in self._decode():
            seconds = -math.inf if decoded.time is None else decoded.time - self._start
            # One wild timestamp must not make all later frames look old.
            if not self.read_until - 1 <= seconds <= (self.seconds + 60 if self.seconds > 0 else math.inf):
                seconds = self.read_until + self._interval
            self.read_until = seconds = round(max(self.read_until, seconds), 3)
            if seconds * FRAMES_A_SECOND // 1 > slot:
                slot = seconds * FRAMES_A_SECOND // 1
                yield Frame(seconds, decoded, shape)
        if self.read_until + self._interval + _SLACK_SECONDS < self.seconds:
            self.damage = f"The video is damaged: reading stopped at {self.read_until:.1f} s of {self.seconds:.1f} s."

    def _decode(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self.damage = (
                        self.damage or f"The video is damaged from {self.read_until:.1f} s, where frames were lost."
                    )
        except (av.FFmpegError, IndexError):
            self.damage = f"The video is damaged: reading stopped at {self.read_until:.1f} s."

    def _length(self) -> float:
        """The stated length of the pictures alone, where the format gives it."""
        stream = self._stream
        if self._container.format.name == "avi" and stream.frames:
            # For a file that was cut short, FFmpeg scales the duration down, but not this count.
            return stream.frames * float(stream.time_base or 0)
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        with suppress(KeyError, ValueError):
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            return 3600 * hours + 60 * minutes + seconds - self._start
        return (self._container.duration or 0) / av.time_base - self._start
