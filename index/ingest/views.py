"""Finds the tracks of a video that only repeat another, as a recorder's sub-stream repeats its main stream."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from index.ingest.frames import Frame, FrameSource
from index.ingest.video import VideoTrack
from models.detection.detector import Pixels

# Frames are compared at this size, without the bands in which each stream has its own clock and name.
_SIZE, _MIDDLE, _BLUR = (160, 120), slice(14, -14), (3, 3)
# They differ if more than this many values do, by so many levels.
_FEW, _LEVELS = 6, 32
# They are compared this often, or so many times in a long video. Two streams' clocks may be this far apart.
_STEP_SECONDS, _MOST_STEPS, _SLACK_SECONDS = 0.5, 600, 0.2


class _Opening(NamedTuple):
    pixels: int
    number: int
    thumbnail: Pixels


class _Nothing:
    def frames(self, after: float) -> Iterator[Frame]:
        return iter(())


def without_repeats(tracks: Sequence[VideoTrack]) -> list[FrameSource]:
    """A track that shows what a larger one does, from start to end, keeps its place but gives no frames."""
    sources: list[FrameSource] = list(tracks)
    if len(tracks) == 1:
        return sources
    video, openings = tracks[0].video, []
    progress = video.read_until, video.damage
    for number, track in enumerate(tracks):
        if first := next(track.frames(), None):
            openings.append(_Opening(first.size[0] * first.size[1], number, _thumbnail(first)))
    for larger, smaller in combinations(sorted(openings, key=lambda opening: -opening.pixels), 2):
        both_read = all(sources[one.number] is tracks[one.number] for one in (larger, smaller))
        alike = both_read and _same(larger.thumbnail, smaller.thumbnail)
        if alike and _shows_all(tracks[larger.number], _samples(tracks[smaller.number])):
            sources[smaller.number] = _Nothing()
    video.read_until, video.damage = progress
    return sources


def _samples(track: VideoTrack) -> list[tuple[float, Pixels]]:
    samples, step = list[tuple[float, Pixels]](), _STEP_SECONDS
    for frame in track.frames():
        if not samples or frame.seconds >= samples[-1][0] + step:
            samples.append((frame.seconds, _thumbnail(frame)))
        if len(samples) > _MOST_STEPS:
            samples, step = samples[::2], 2 * step
    return samples


def _shows_all(track: VideoTrack, samples: Iterable[tuple[float, Pixels]]) -> bool:
    wanted = deque(samples)
    for frame in track.frames():
        while wanted and frame.seconds >= wanted[0][0] - _SLACK_SECONDS and _same(_thumbnail(frame), wanted[0][1]):
            wanted.popleft()
        if not wanted or frame.seconds > wanted[0][0] + _SLACK_SECONDS:
            break
    return not wanted


def _thumbnail(frame: Frame) -> Pixels:
    return cv2.blur(cv2.resize(frame.pixels(), _SIZE, interpolation=cv2.INTER_AREA), _BLUR)[_MIDDLE]


def _same(one: Pixels, other: Pixels) -> bool:
    return bool(np.count_nonzero(cv2.absdiff(one, other) > _LEVELS) <= _FEW)
