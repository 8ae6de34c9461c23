"""Chooses the frames that people are followed through (samples), and those in which the detector is asked (looks)."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from index.ingest.attention import PERSON_HEIGHT, Attention, Part
from index.ingest.frames import Frame
from index.ingest.motion import Change, Motion, camera_motion, explains, jumps
from index.ingest.saved import Array, Saved
from index.ingest.track import SETTLED, Track
from models.detection.boxes import Box, Found, Size, edges_touched, rescaled, within
from models.detection.detector import Pixels
from models.detection.regions import FRAME_PIXELS, SMALLEST, Region, size_of, whole

# The least times between samples and between looks, each a little under what common frame rates give.
SAMPLE_SECONDS, LOOK_SECONDS, MOVING_LOOK_SECONDS = 0.11, 0.49, 0.32
# While things move, the whole frame is searched this often, for anyone whom movement did not give away.
WHOLE_LOOK_SECONDS = 30
# A gap in the recording that is longer than this ends all tracks.
GAP_SECONDS = 5
# The camera is moving if this share of the view changes between looks, and a corner shifts by so many grey pixels.
_CAMERA_SHARE, _CAMERA_PIXELS = 0.03, 2.0
# Its motion is followed for this much longer, since a pan or a hand pauses before it turns back.
_CAMERA_SECONDS = 1.0
# The place where someone was lost is searched until they have been missed this often.
_MISSES_IF_WALKING, _MISSES_IF_STANDING = 4, 12
# Small people are enlarged at most so much. Parts that cost this share of the whole frame give way to it.
_MOST_ZOOM, _CHEAPER = 1.5, 0.7
# Frames of a time-lapse are taken to be this far apart in life. Votes settle whether a video is one.
_LAPSE_SECONDS, _LAPSE_VOTES = 1.0, 5


@dataclass
class Sample:
    frame: Frame
    grey: Pixels
    clock: float
    # Nothing before it carries over.
    fresh: bool
    change: Change | None = None  # for a look
    regions: Sequence[Region] = ()
    # It is for the main detector, whatever the light one would say.
    thorough: bool = False
    # The moving shapes that people must account for. None tells anything if the camera moves.
    shapes: Sequence[Box] = ()
    # The light detector's answer.
    glance: Future[list[list[Found]]] | None = None

    @cached_property
    def pixels(self) -> Pixels:
        return self.frame.pixels()


class Sampler(Saved):
    """`seconds` is the time in the video, and `clock` the time in life."""

    seconds: float = -1
    clock: float = 0
    sampled_at: float = -math.inf
    next_look: float = -math.inf
    next_whole_look: float = -math.inf
    moving: bool = False
    camera_moved_at: float = -math.inf
    lapse_votes: int = 0
    looked_at: Array | None = None
    motion: Motion = Motion()
    attention: Attention = Attention()
    # Samples and looks come this many times more rarely, for a stream that Passerby is behind with.
    pace: float = 1

    @classmethod
    def of_a_stream(cls) -> Self:
        """It is no time-lapse, even when frames are left out."""
        return cls(lapse_votes=-_LAPSE_VOTES)

    def sample(self, frame: Frame, ahead: Sequence[Frame], turns: int, tracks: Sequence[Track]) -> Sample | None:
        """Called with every frame, and the two that follow it."""
        passed, self.seconds = frame.seconds - self.seconds, frame.seconds
        self.clock += max(passed, _LAPSE_SECONDS) if self.lapse_votes > 0 else passed
        fresh = frame.after_break or passed > GAP_SECONDS
        look = fresh or not ahead or self.clock >= self.next_look
        if not (look or (self.moving and self.clock - self.sampled_at >= SAMPLE_SECONDS * self.pace)):
            return None
        frame = replace(frame, turns=turns)
        grey, self.sampled_at = frame.grey(), self.clock
        fresh = fresh or self.looked_at is None or self.looked_at.shape != grey.shape
        sample = Sample(frame, grey, self.clock, fresh)
        if look or fresh:
            self.plan(sample, () if fresh else tracks)
            if self.moving and abs(self.lapse_votes) < _LAPSE_VOTES and len(ahead) == 2:
                second, third = (replace(later, turns=turns).grey() for later in ahead)
                vote = jumps(grey, second, third, ahead[0].seconds - frame.seconds)
                self.lapse_votes += 0 if vote is None else 1 if vote else -1
        return sample

    def camera_moves_at(self, clock: float) -> bool:
        return clock - self.camera_moved_at <= _CAMERA_SECONDS

    def plan(self, sample: Sample, tracks: Sequence[Track]) -> None:
        """Make the sample a look: choose what the detector is shown of it, and when the next look is due."""
        before, self.looked_at = None if sample.fresh else self.looked_at, sample.grey
        if sample.fresh:
            self.motion, self.attention = Motion(), Attention()
        change, size = self.motion.change(sample.grey), size_of(sample.grey)
        to_grey = size[1] / sample.frame.size[1]
        blobs = self.attention.worth_a_look(change.blobs, size, SMALLEST / 2 * to_grey)
        sample.change, self.moving = change._replace(blobs=blobs), sample.fresh or bool(blobs)

        shortest = PERSON_HEIGHT / _MOST_ZOOM * to_grey
        parts = self.attention.parts([*blobs, *_in_doubt(tracks, size)], size, shortest)
        cost = sum(part.cost for part in parts)

        camera_moves = before is not None and _camera_moves(before, sample.grey, change)
        sample.thorough = sample.fresh or (bool(blobs) and sample.clock >= self.next_whole_look)
        if sample.thorough:
            self.next_whole_look = sample.clock + WHOLE_LOOK_SECONDS
        if sample.thorough or camera_moves or cost > _CHEAPER * FRAME_PIXELS:
            sample.regions = [whole(0, size_of(sample.pixels), FRAME_PIXELS)]
        else:
            sample.regions = [_region(part, sample) for part in parts]
        if camera_moves:
            self.camera_moved_at = sample.clock
        else:
            sample.shapes = blobs
        self.next_look = sample.clock + (MOVING_LOOK_SECONDS if camera_moves else LOOK_SECONDS) * self.pace


def _camera_moves(before: Pixels, now: Pixels, change: Change) -> bool:
    if change.mask.mean() <= _CAMERA_SHARE:
        return False
    corners = np.array([(x, y, 1) for x in (0, now.shape[1]) for y in (0, now.shape[0])])
    motion = camera_motion(before, now)
    return bool(np.abs(corners @ motion.T - corners[:, :2]).max() > _CAMERA_PIXELS) and explains(motion, before, now)


def _in_doubt(tracks: Sequence[Track], size: Size) -> Iterator[Box]:
    """The places of those who are new or were lost, since movement does not point out anyone who stands."""
    for track in tracks:
        box = within(track.seen_box.tolist(), size)
        if not track.misses:
            doubted = track.hits < SETTLED and not track.walks
        elif track.walks:
            doubted = track.misses <= _MISSES_IF_WALKING and not edges_touched(box, size)
        else:
            doubted = track.misses <= _MISSES_IF_STANDING and track.hits > 1
        if doubted:
            yield box


def _region(part: Part, sample: Sample) -> Region:
    size, grey_size = size_of(sample.pixels), size_of(sample.grey)
    return Region(0, rescaled(part.box, grey_size, size), PERSON_HEIGHT / part.person_height * grey_size[1] / size[1])
