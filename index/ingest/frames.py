"""One frame of a file or a stream, and the forms in which its pixels are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from index.ingest.hdr import HDR_TRANSFERS, to_srgb
from index.ingest.scenes import SCENE_SIDE
from models.detection.boxes import Size
from models.detection.detector import Pixels
from models.support.errors import PasserbyError

# Movement is measured on a grey copy with this longer side, whatever the size of the frame.
GREY_SIDE = 640
_SHORTEST_GREY_SIDE = 16
_CLOCKWISE = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


class VideoError(PasserbyError):
    """This file is not a video that can be read."""

    code = "bad_video"


@dataclass(frozen=True)
class Converters:
    """Shared by the frames of a source, since setting one up takes longer than using it."""

    grey: VideoReformatter = field(default_factory=VideoReformatter)
    colour: VideoReformatter = field(default_factory=VideoReformatter)


@dataclass(frozen=True)
class Frame:
    seconds: float
    decoded: av.VideoFrame
    converters: Converters
    pixel_shape: float = 1
    # The recording stopped for an unknown time before this frame.
    after_break: bool = False
    # Quarter turns clockwise, on top of those that the file asks for.
    turns: int = 0

    @property
    def size(self) -> Size:
        """Upright, and with square pixels."""
        return self._turned(self._stored_size)

    def grey(self) -> Pixels:
        width, height = (
            max(round(side * GREY_SIDE / max(self.size)), _SHORTEST_GREY_SIDE) for side in self._stored_size
        )
        return self._upright(self._converted(self.converters.grey, (width, height), "gray"))

    def pixels(self) -> Pixels:
        """In sRGB, reduced as a scene is."""
        factor = max(1, min(self.size) // SCENE_SIDE)
        width, height = (max(1, side // factor) for side in self._stored_size)
        if self.decoded.interlaced_frame:
            # The two fields were taken at different moments, so one of them is stretched to the full height.
            both = self._converted(self.converters.colour, (width, self.decoded.height), "rgb24")
            pixels = np.asarray(cv2.resize(both[::2], (width, height)), np.uint8)
        else:
            pixels = self._converted(self.converters.colour, (width, height), "rgb24")
        if self.decoded.color_trc in HDR_TRANSFERS:
            pixels = to_srgb(pixels, self.decoded.color_trc)
        return self._upright(pixels)

    @property
    def _stored_size(self) -> Size:
        return max(1, round(self.decoded.width * self.pixel_shape)), self.decoded.height

    @property
    def _all_turns(self) -> int:
        return (self.turns - round(self.decoded.rotation / 90)) % 4

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._all_turns % 2 else size

    def _upright(self, pixels: Pixels) -> Pixels:
        turns = self._all_turns
        return np.ascontiguousarray(cv2.rotate(pixels, _CLOCKWISE[turns]) if turns else pixels, np.uint8)

    def _converted(self, converter: VideoReformatter, size: Size, form: str) -> Pixels:
        try:
            converted = converter.reformat(self.decoded, *size, form, interpolation="AREA", threads=1)
        except av.FFmpegError as error:
            raise VideoError(f"The video's colours are in a form that cannot be read: {error.strerror}.") from error
        return np.asarray(converted.to_ndarray(), np.uint8)


class FrameSource(Protocol):
    """What one camera saw: a track of a video file, or a stream."""

    def frames(self, after: float) -> Iterator[Frame]:
        """The frames later than `after` seconds, in order, and the same ones each time that they are asked for."""
