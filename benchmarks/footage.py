"""Times videos against bare DETR, and scores the people found against true tracks."""

import resource
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import psutil
import torch
import typer

from app.cli.terminal import print_table
from benchmarks.harness import Site
from benchmarks.street import crowd, film
from benchmarks.tracks import read_tracks, score
from models.config import DEFAULT_DETECTOR
from models.detection.pretrained import PretrainedDetector
from models.detection.regions import FRAME_PIXELS
from models.runtime.session import cores

BARE_RATE, BARE_FRAMES = 2, 8


def main(videos: list[Path], model: str = "person", speed: bool = True, light_detector: str = "auto") -> None:
    """A video's true tracks, if any, are in a .txt file of the same name, in MOTChallenge's format.

    Times run from the call to the end. CPU seconds are given too, since other work on the machine changes them less.
    """
    timings, scores, settings = [], [], {"model": model, "light_detector": light_detector}
    with TemporaryDirectory() as folder, Site(Path(folder, "served"), **settings) as site:
        first = film(Path(folder, "warm-up.mp4"), crowd(1, 2, (640, 360)), 1)
        site.add_video(first)
        (unserved := Site(Path(folder, "unserved"), **settings)).run("add", first)
        for video in videos:
            served = _timed(partial(site.add_video, video, camera=video.name))
            with av.open(str(video)) as container:
                rate, length = float(container.streams.video[0].average_rate or 0), (container.duration or 0) / 1e6
            if (truth := video.with_suffix(".txt")).is_file():
                found = score([item["source"] for item in site.items(cameras=video.name)], read_tracks(truth), rate)
                each = f"{found.theirs / max(found.found, 1):.2f}"
                people = f"{found.found} of {found.people}", f"{found.plain_found} of {found.plain}"
                scores.append((video.name, *people, found.items, each, found.mixed, found.nobody))
            if speed:
                ways = {"HTTP": served, "passerby add": _timed(partial(unserved.run, "add", video))}
                bare = _bare_detr(video) * length * BARE_RATE
                for way, took in (ways | {"bare DETR": bare}).items():
                    ratios = (length / took[0], *(bare / took))
                    timings.append((video.name, way, *(f"{t:.1f} s" for t in took), *(f"{r:.1f} x" for r in ratios)))
    if timings:
        print_table(("video", "way", "took", "CPU", "real time", "bare DETR", "bare DETR, by CPU"), timings)
    if scores:
        print_table(("video", "found", "in plain view", "items", "items each", "mixed up", "nobody"), scores)


def _bare_detr(video: Path) -> np.ndarray:
    """The times for one frame, in float32 with torch on all cores, at no more than 768 x 576 pixels."""
    torch.set_num_threads(cores())
    detector = PretrainedDetector(DEFAULT_DETECTOR)
    with torch.inference_mode():
        times = [_timed(partial(detector.people, torch.tensor(frame[None]))) for frame in _first_frames(video)]
    return np.array([statistics.median(column) for column in zip(*times, strict=True)])


def _first_frames(video: Path) -> Iterator[np.ndarray]:
    with av.open(str(video)) as container:
        for _, frame in zip(range(BARE_FRAMES), container.decode(video=0), strict=False):
            scale = min(FRAME_PIXELS / (frame.width * frame.height), 1) ** 0.5
            yield frame.to_ndarray(width=round(frame.width * scale), height=round(frame.height * scale), format="rgb24")


def _timed(work: Callable[[], object]) -> np.ndarray:
    """Seconds on the clock, and seconds of CPU in this process and all below it."""
    cpu, started = _cpu_seconds(), time.perf_counter()
    work()
    return np.array([time.perf_counter() - started, _cpu_seconds() - cpu])


def _cpu_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = time.process_time() + ended.ru_utime + ended.ru_stime
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


if __name__ == "__main__":
    typer.run(main)
