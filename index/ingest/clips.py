"""A small video that follows one passer-by, with everyone else painted out."""

import io
from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import numpy as np

from index.ingest.saved import Array, Saved
from index.ingest.scenes import PAINT, with_margin
from models.detection.boxes import Box, covered, within
from models.detection.detector import Pixels
from models.detection.regions import size_of

WIDTH, HEIGHT, SECONDS = 128, 192, 8
# The view is this many times as tall as the person, and goes this share of the way to them at each frame.
_ROOM, _FOLLOWING = 1.45, (0.7, 0.5, 0.2)
_TICKS, _LAST_FRAME_TICKS = 1000, 200
# A frame is left out if this much of someone else lies in the person's own box, where nothing is painted.
_TOO_CLOSE = 0.5
_ENCODER = {"preset": "veryfast", "crf": "27", "bf": "0", "threads": "1"}


class Clip(Saved):
    frames: list[tuple[float, bytes]] = []  # as JPEG, each with its time
    view: Array | None = None  # its middle and its height

    def wants(self, clock: float) -> bool:
        return not self.frames or clock - self.frames[0][0] <= SECONDS

    def absorb(self, later: "Clip") -> None:
        if later.frames and self.wants(start := later.frames[0][0]):
            self.frames = [frame for frame in self.frames if frame[0] < start]
            self.frames, self.view = self.frames + [frame for frame in later.frames if self.wants(frame[0])], later.view

    def add(self, clock: float, pixels: Pixels, box: Box, others: Sequence[Box]) -> None:
        if self.frames and any(covered(other, box) > _TOO_CLOSE for other in others):
            return
        left, top, right, bottom = box
        aim = np.array([(left + right) / 2, (top + bottom) / 2, _ROOM * max(bottom - top, right - left)])
        self.view = aim if self.view is None else self.view + _FOLLOWING * (aim - self.view)
        scale = HEIGHT / self.view[2]
        offset = np.array([WIDTH, HEIGHT]) / 2 - scale * self.view[:2]

        def in_view(box: Box) -> tuple[slice, slice]:
            edges = np.rint(np.reshape(box, (2, 2)) * scale + offset).clip(0, (WIDTH, HEIGHT)).astype(int)
            return slice(*edges[:, 1]), slice(*edges[:, 0])

        seen = within((np.array([[0, 0], [WIDTH, HEIGHT]]) / scale - offset / scale).ravel().tolist(), size_of(pixels))
        frame = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        if (target := frame[in_view(seen)]).size:
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            target[:] = cv2.resize(pixels[seen[1] : seen[3], seen[0] : seen[2]], size_of(target), interpolation=method)
        subject = frame[in_view(box)].copy()
        for other in others:
            frame[in_view(with_margin(other))] = PAINT
        frame[in_view(box)] = subject
        self.frames.append((clock, cv2.imencode(".jpg", frame[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()))

    def mp4(self, until: float) -> bytes:
        """H.264, which every browser plays."""
        content, tick = io.BytesIO(), Fraction(1, _TICKS)
        with av.open(content, "w", format="mp4") as container:
            stream = container.add_stream("libx264", _TICKS // _LAST_FRAME_TICKS, _ENCODER, time_base=tick)
            codec = stream.codec_context
            codec.width, codec.height, codec.time_base = WIDTH, HEIGHT, tick
            packets = []
            for clock, jpeg in self.frames:
                if clock <= until:
                    pixels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
                    frame = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(format="yuv420p", threads=1)
                    frame.pts, frame.time_base = round((clock - self.frames[0][0]) * _TICKS), tick
                    packets += stream.encode(frame)
            packets += stream.encode()
            packets[-1].duration = _LAST_FRAME_TICKS
            container.mux(packets)
        return content.getvalue()
