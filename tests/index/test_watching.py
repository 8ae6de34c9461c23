"""Steps over made-up frames, with a detector that errs at random."""

import json
import zlib
from dataclasses import dataclass

import av
import cv2
import numpy as np
import pytest

from index.ingest.finding import Finder
from index.ingest.frames import Converters, Frame
from index.ingest.watching import Watch, Watcher
from models.detection.boxes import Found, within


@dataclass
class Blocks:
    """Bright blocks that drift about, with gaps in time and changes of size."""

    seed: int

    def frames(self, after):
        rng, seconds, size, converters = np.random.default_rng(self.seed), 0, (320, 240), Converters()
        places, speeds = rng.uniform(0, 1, (5, 2)), rng.normal(0, 0.015, (5, 2))
        for _ in range(90):
            seconds += 10 if rng.random() < 0.01 else 0.2
            size = [(320, 240), (640, 480), (320, 180), (32, 300)][rng.integers(4)] if rng.random() < 0.02 else size
            pixels, places = np.full((size[1], size[0], 3), 60, np.uint8), (places + speeds) % 1
            for number, (x, y) in enumerate((places * size).astype(int)):
                pixels[y : y + size[1] // 3, x : x + size[1] // 8] = (255, 50 * number, 100)
            if seconds > after:
                yield Frame(seconds, av.VideoFrame.from_ndarray(pixels, "rgb24"), converters)


@dataclass
class Erratic:
    unchecked: bool = False

    def detect(self, pictures):
        return [list(self._guesses(picture)) for picture in pictures]

    def _guesses(self, picture):
        rng, size = np.random.default_rng(zlib.crc32(picture.tobytes())), picture.shape[1::-1]
        for x, y, w, h, _ in cv2.connectedComponentsWithStats((picture[..., 0] > 160).view(np.uint8))[2][1:]:
            for _ in range(rng.choice(3, p=(0.2, 0.7, 0.1))):
                box = within((np.array([x, y, x + w, y + h]) + rng.normal(0, 4, 4)).tolist(), size)
                yield Found(box, float(rng.choice((0.7, 0.99, 0.99, 0.99))), unchecked=self.unchecked)


def erratic(light):
    return Finder(Erratic(), Erratic(unchecked=True) if light else None)


def told(passers):
    return [(passer.passage.model_dump_json(), passer.still.model_dump_json()) for passer in passers]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_watch_that_is_saved_at_any_step_goes_on_as_if_unbroken(seed):
    watcher, steps, saved, everyone = Watcher(erratic(light=seed % 2), "test", Watch()), [], [], []
    for passers in watcher.steps(Blocks(seed)):
        steps.append(told(passers))
        saved.append(watcher.state.model_dump_json())
        everyone += passers
    last = watcher.finish()
    everyone += last
    assert len({passer.passage.name for passer in everyone}) == len(everyone) > 0
    for passer in everyone:
        assert passer.passage.name in passer.still.boxes and passer.passage.crops
        assert b"ftyp" in passer.passage.clip.mp4(passer.seen_until)
    step = np.random.default_rng(seed).integers(len(steps))
    resumed = Watcher(erratic(light=seed % 2), "test", Watch.model_validate_json(saved[step]))
    assert [told(passers) for passers in resumed.steps(Blocks(seed))] == steps[step + 1 :]
    assert told(resumed.finish()) == told(last)


def test_a_watch_that_version_0_4_0_saved_goes_on_with_its_people():
    watcher = Watcher(erratic(light=False), "test", Watch())
    next(_ for _ in watcher.steps(Blocks(0)) if any(track.may_be for track in watcher.state.tracker.tracks))
    saved = json.loads(watcher.state.model_dump_json())
    for track in saved["tracker"]["tracks"]:
        track["may_be"] = list(map(int, track["may_be"]))
        del track["hits_beyond_doubt"], track["unchecked_hits"], track["checked_at"], track["best_check"]
    resumed = Watcher(erratic(light=True), "test", Watch.model_validate_json(json.dumps(saved)))
    assert resumed.state.names() == watcher.state.names()
    assert [passer for passers in resumed.steps(Blocks(0)) for passer in passers] + resumed.finish()
