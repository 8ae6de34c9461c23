"""Drawn people walking down a street, as stills and videos whose truth is known."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageFilter

from training.drawn.figure import Figure
from training.drawn.paint import cut_out


@dataclass(frozen=True)
class Walker:
    figure: Figure
    left: float  # at second 0
    top: int
    height: int = 130
    speed: float = 0  # pixels a second

    def box(self, seconds: float = 0) -> tuple[int, int, int, int]:
        left = round(self.left + self.speed * seconds)
        return left, self.top, left + self.height * 3 // 8, self.top + self.height


def street(walkers: Sequence[Walker], size: tuple[int, int] = (640, 360), seconds: float = 0) -> Image.Image:
    scene = Image.new("RGB", size, (150, 148, 140))
    scene.paste((200, 205, 210), (0, 0, size[0], size[1] // 4))
    for walker in sorted(walkers, key=lambda walker: walker.top + walker.height):
        if -walker.height < walker.box(seconds)[0] < size[0]:
            pose = random.Random(f"{walker} {int(4 * seconds) if walker.speed else 0}")
            scene.paste(figure := cut_out(walker.figure, pose, walker.height), walker.box(seconds)[:2], figure)
    # A detector that learnt from photographs takes these for people only with a lens's blur and grain.
    grain = np.random.default_rng(0).integers(-12, 13, (size[1], size[0], 1), dtype=np.int16)
    return Image.fromarray((np.asarray(scene.filter(ImageFilter.GaussianBlur(1.7))) + grain).clip(0, 255).astype("u1"))


def film(
    path: Path,
    walkers: Sequence[Walker],
    seconds: float,
    size: tuple[int, int] = (640, 360),
    rate: int = 4,
    codec: str = "libx264",
    turned: bool = False,
) -> Path:
    """`turned` stores the frames on their side, with a note to turn them back, as phones do."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, bit_rate=3_000_000)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = size[::-1] if turned else size
        if turned:
            stream.set_display_rotation(-90)
        for number in range(round(seconds * rate)):
            frame = street(walkers, size, number / rate).rotate(90 * turned, expand=True)
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return path


def crowd(seconds: float, every: float, size: tuple[int, int], seed: int = 0) -> list[Walker]:
    """Someone sets out from one side or the other each `every` seconds, and takes about ten to cross."""
    rng, walkers = random.Random(seed), []
    for start in np.arange(-6, seconds - 3, every).tolist():
        depth, speed = rng.random(), rng.choice((-1, 1)) * size[0] / rng.uniform(9, 12)
        left = (-60 if speed > 0 else size[0]) - speed * start
        walkers.append(
            Walker(Figure.invent(rng), left, round(size[1] * (0.2 + 0.45 * depth)), round(90 + 70 * depth), speed)
        )
    return walkers
