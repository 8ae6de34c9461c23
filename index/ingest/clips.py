"""A small video that follows one passer-by, with everyone else painted out."""

import io
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
from pydantic import TypeAdapter

from index.ingest.frames import VideoError
from index.ingest.saved import Array, Saved
from index.ingest.scenes import PAINT, with_margin
from models.detection.boxes import Box, covered, overlap, within
from models.detection.detector import Pixels
from models.detection.regions import resized, size_of

WIDTH, HEIGHT, SECONDS = 128, 192, 8
# The view is this many times as tall as the person, and goes this share of the way to them at each frame.
_ROOM, _FOLLOWING = 1.45, (0.7, 0.5, 0.2)
_TICKS, _LAST_FRAME_TICKS = 1000, 200
# Nothing is painted in the person's own box, so a frame is left out if this much of someone else lies in it, or if
# the two boxes overlap by that much, as intersection over union.
_TOO_CLOSE, _ALIKE = 0.5, 0.33
_ENCODER = {"preset": "veryfast", "bf": "0", "threads": "1"}
_STORED_CRF, _JPEG_QUALITY = 27, 90


class Layout(NamedTuple):
    """Where a clip's frame was cut from the camera's, and who stood there, all in the camera's frame."""

    view: tuple[int, int, int]  # its middle and its height
    subject: Box
    others: list[Box]

    def in_view(self, box: Sequence[float]) -> Box:
        """In the clip's frame, beyond whose edges it may reach."""
        x, y, height = self.view
        corners = (np.reshape(box, (2, 2)) - (x, y)) * HEIGHT / height + (WIDTH / 2, HEIGHT / 2)
        left, top, right, bottom = np.rint(corners).astype(int).ravel().tolist()
        return left, top, right, bottom

    def place(self, box: Sequence[float]) -> tuple[slice, slice]:
        left, top, right, bottom = (max(edge, 0) for edge in self.in_view(box))
        return slice(top, bottom), slice(left, right)

    @property
    def field(self) -> tuple[float, float, float, float]:
        x, y, height = self.view
        return x - height * WIDTH / HEIGHT / 2, y - height / 2, x + height * WIDTH / HEIGHT / 2, y + height / 2


class Shot(NamedTuple):
    jpeg: bytes
    layout: Layout


# Layouts travel in the MP4's comment, so that an export knows who is who in each frame.
_LAYOUTS = TypeAdapter(list[Layout])


class Clip(Saved):
    frames: list[tuple[float, Shot]] = []  # each with its time
    view: Array | None = None  # its middle and its height

    def wants(self, clock: float) -> bool:
        return not self.frames or clock - self.frames[0][0] <= SECONDS

    def absorb(self, later: "Clip") -> None:
        if later.frames and self.wants(start := later.frames[0][0]):
            self.frames = [frame for frame in self.frames if frame[0] < start]
            self.frames, self.view = self.frames + [frame for frame in later.frames if self.wants(frame[0])], later.view

    def add(self, clock: float, pixels: Pixels, box: Box, others: Sequence[Box]) -> None:
        if self.frames and any(covered(other, box) > _TOO_CLOSE or overlap(other, box) > _ALIKE for other in others):
            return
        left, top, right, bottom = box
        aim = np.array([(left + right) / 2, (top + bottom) / 2, _ROOM * max(bottom - top, right - left)])
        self.view = aim if self.view is None else self.view + _FOLLOWING * (aim - self.view)
        layout = Layout(tuple(np.rint(self.view).astype(int).tolist()), box, [])
        layout.others.extend(other for other in others if covered(with_margin(other), layout.field))
        seen, frame = within(layout.field, size_of(pixels)), np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        if (target := frame[layout.place(seen)]).size:
            target[:] = resized(pixels[seen[1] : seen[3], seen[0] : seen[2]], size_of(target))
        subject = frame[layout.place(box)].copy()
        for other in layout.others:
            frame[layout.place(with_margin(other))] = PAINT
        frame[layout.place(box)] = subject
        jpeg = cv2.imencode(".jpg", frame[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
        self.frames.append((clock, Shot(jpeg, layout)))

    def mp4(self, until: float) -> bytes:
        kept = [frame for frame in self.frames if frame[0] <= until]
        pictures = (cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB) for _, shot in kept)
        timed = zip((clock - kept[0][0] for clock, _ in kept), pictures, strict=True)
        return write_clip(timed, _STORED_CRF, _LAYOUTS.dump_json([shot.layout for _, shot in kept]).decode())


def write_clip(frames: Iterable[tuple[float, Pixels]], crf: int, comment: str = "") -> bytes:
    """H.264, which every browser plays. A lower `crf` keeps more detail."""
    content, tick = io.BytesIO(), Fraction(1, _TICKS)
    with av.open(content, "w", format="mp4") as container:
        container.metadata["comment"] = comment
        options = _ENCODER | {"crf": str(crf)}
        stream = container.add_stream("libx264", _TICKS // _LAST_FRAME_TICKS, options, time_base=tick)
        codec = stream.codec_context
        codec.width, codec.height, codec.time_base = WIDTH, HEIGHT, tick
        packets = []
        for seconds, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p", threads=1)
            frame.pts, frame.time_base = round(seconds * _TICKS), tick
            packets += stream.encode(frame)
        packets += stream.encode()
        packets[-1].duration = _LAST_FRAME_TICKS
        container.mux(packets)
    return content.getvalue()


def read_clip(stored: bytes) -> list[tuple[float, Pixels, Layout]]:
    try:
        with av.open(io.BytesIO(stored), "r", format="mp4") as container:
            layouts = _LAYOUTS.validate_json(container.metadata.get("comment", ""))
            frames = zip(container.decode(video=0), layouts, strict=True)
            return [
                (frame.time or 0, np.asarray(frame.to_ndarray(format="rgb24"), np.uint8), at) for frame, at in frames
            ]
    except (av.FFmpegError, ValueError) as error:
        raise VideoError("The clip is damaged.") from error
