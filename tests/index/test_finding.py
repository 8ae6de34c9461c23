"""How two detectors share a video. People are blocks, and each detector sees those of some colours."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
import pytest

from index.ingest.finding import Finder
from index.ingest.frames import Converters, Frame
from index.ingest.watching import Watch, Watcher
from models.detection.boxes import Found

RED, GREEN = range(2)


@dataclass
class Sees:
    channels: tuple[int, ...]
    unchecked: bool = False
    pixels: int = 0

    def detect(self, pictures):
        self.pixels += sum(picture.size for picture in pictures)
        return [[person for channel in self.channels for person in self._blocks(p, channel)] for p in pictures]

    def _blocks(self, picture, channel):
        for x, y, w, h, _ in cv2.connectedComponentsWithStats((picture[..., channel] > 160).view(np.uint8))[2][1:]:
            yield Found((int(x), int(y), int(x + w), int(y + h)), 0.99, unchecked=self.unchecked)


@dataclass
class Crossing:
    """One of each colour comes after a second, so that the first whole look finds nobody."""

    channels: tuple[int, ...]

    def frames(self, after):
        converters, grain = Converters(), np.random.default_rng(0).integers(200, 256, (120, 40), np.uint8)
        for number in range(100):
            pixels, left = np.full((360, 640, 3), 30, np.uint8), 5 * number
            for channel in self.channels if number >= 5 else ():
                pixels[30 + 170 * channel : 150 + 170 * channel, left : left + 40, channel] = grain
            yield Frame(number / 5, av.VideoFrame.from_ndarray(pixels, "rgb24"), converters)


def passers(channels, main, light):
    """The colour of each."""
    watcher = Watcher(Finder(main, light), "test", Watch())
    everyone = [passer for step in watcher.steps(Crossing(channels)) for passer in step] + watcher.finish()
    return sorted(passer.passage.box[1] // 170 for passer in everyone)


def test_the_main_detector_is_spared_most_of_its_work():
    alone, helped = Sees((RED, GREEN)), Sees((RED, GREEN))
    assert passers((RED, GREEN), alone, None) == [RED, GREEN]
    assert passers((RED, GREEN), helped, Sees((RED, GREEN), unchecked=True)) == [RED, GREEN]
    assert helped.pixels < alone.pixels / 3


@pytest.mark.parametrize("channels", [(RED,), (RED, GREEN)])
def test_those_whom_the_light_detector_cannot_see_are_found(channels):
    assert passers(channels, Sees(channels), Sees((GREEN,), unchecked=True)) == list(channels)


def test_what_only_the_light_detector_takes_for_a_person_is_not_kept():
    assert passers((RED, GREEN), Sees((RED,)), Sees((RED, GREEN), unchecked=True)) == [RED]
