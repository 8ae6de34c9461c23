"""Turns a source of frames into passers-by. It goes in steps, between which its state can be saved and taken up again.

In each step, a few frames a second are sampled. People are followed through all of them, and about two a second are
looks, in which the detector is shown what has moved. All the looks of a step go to the detector together.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from index.ingest import renditions
from index.ingest.attention import PERSON_HEIGHT, Attention, Part
from index.ingest.frames import Frame, FrameSource
from index.ingest.motion import Change, Motion, camera_shift, jumps
from index.ingest.orientation import Orientation
from index.ingest.passages import BEST_CROPS, Passage, Still, is_describable, merit
from index.ingest.saved import Array, Saved
from index.ingest.tracking import JOINING_SECONDS, SETTLED, FlowTracker, Look, Track, Tracker
from models.detection.boxes import Box, Found, Size, covered, edges_touched, hull, rescaled, within
from models.detection.detector import SURE, Detector, Pixels
from models.detection.regions import FRAME_PIXELS, SMALLEST, Region, search, size_of, whole

# The least times between samples and between looks, each a little under what common frame rates give.
SAMPLE_SECONDS, LOOK_SECONDS, MOVING_LOOK_SECONDS, SLOWEST_LOOK_SECONDS = 0.11, 0.49, 0.32, 0.7
# Looks come less often if they would show the detector more pixels a second than this.
_PIXELS_A_SECOND = FRAME_PIXELS / 3
# While things move, the whole frame is searched this often, for anyone whom movement did not give away.
WHOLE_LOOK_SECONDS = 30
_STEP_SECONDS, _STEP_PIXELS = 1.9, 48_000_000
# A gap in the recording that is longer than this ends all tracks.
GAP_SECONDS = 5
# Whoever is in view for this long is stored without waiting for them to leave.
STAY_SECONDS = 20
# The camera is moving if the view shifts by this many pixels of the grey frame between looks.
_CAMERA_PIXELS, _CAMERA_SHARE = 1.0, 0.05
# Only looks this far apart take in people who walk alone, and the places of those who are in doubt.
THOROUGH_LOOK_SECONDS = 0.95
# The place where someone was lost is searched until this many misses, by whether they were walking.
_DOUBTED_MISSES = {True: 4, False: 12}
# Small people are enlarged at most so much. Parts that cost this share of the whole frame give way to it.
_MOST_ZOOM, _CHEAPER = 1.5, 0.7
# The detector has been shown a person if it has been shown this much of their box.
_SHOWN_SHARE = 0.8
# Frames of a time-lapse are taken to be this far apart in life. Votes settle whether a video is one.
_LAPSE_SECONDS, _LAPSE_VOTES = 1.0, 5


class Watch(Saved):
    """All that is known after a step. `seconds` is the time in the video, and `clock` the time in life."""

    seconds: float = -1
    clock: float = 0
    sampled_at: float = -math.inf
    next_look: float = -math.inf
    next_thorough_look: float = -math.inf
    next_whole_look: float = -math.inf
    moving: bool = False
    camera_moved_at: float = -math.inf
    lapse_votes: int = 0
    looked_at: Array | None = None
    motion: Motion = Motion()
    attention: Attention = Attention()
    orientation: Orientation = Orientation()
    tracker: FlowTracker = FlowTracker()
    passages: dict[int, Passage] = {}  # by the number of their track
    stills: dict[str, Still] = {}

    def names(self) -> set[str]:
        """Of everyone who is in view, or in a frame that is being kept."""
        return {p.name for p in self.passages.values()} | {name for s in self.stills.values() for name in s.boxes}


@dataclass(frozen=True)
class Passer:
    passage: Passage
    still: Still
    seen_until: float  # by the clock


@dataclass
class _Sample:
    frame: Frame
    grey: Pixels
    clock: float
    # Nothing before it carries over.
    fresh: bool
    change: Change | None = None  # for a look
    regions: Sequence[Region] = ()

    @cached_property
    def pixels(self) -> Pixels:
        return self.frame.pixels()


@dataclass
class Watcher:
    """`origin` sets this source's names apart. The same frames under the same origin always give the same names."""

    detector: Detector
    origin: str
    state: Watch
    turns: int = 0  # quarter turns clockwise that make the frames upright
    stay_seconds: float = STAY_SECONDS

    def steps(self, source: FrameSource) -> Iterator[list[Passer]]:
        """Those who have left, or have stayed long enough to be stored. The latter come again when they leave."""
        samples: list[_Sample] = []
        for frame, ahead in _with_next_two(source.frames(self.state.seconds)):
            if sample := self._sample(frame, ahead):
                samples.append(sample)
                held = len(samples) * frame.size[0] * frame.size[1]
                # A fresh look goes alone, so that the next ones know how tall people are here.
                full = sample.fresh or sample.clock - samples[0].clock >= _STEP_SECONDS or held > _STEP_PIXELS
                if sample.change and full:
                    yield self._step(samples)
                    samples = []
        if samples:
            yield self._step(samples)

    def finish(self) -> list[Passer]:
        """Those who were still in view when the source ended."""
        return self._leave(everyone=True)

    def staying(self) -> list[Passer]:
        """Those who have been stored and are still in view."""
        return [self._passer(track) for track in self._tracker.tracks if self.state.passages[track.number].stored]

    @property
    def _turns(self) -> int:
        return self.turns or self.state.orientation.turns

    @property
    def _tracker(self) -> Tracker:
        return self.state.tracker

    def _sample(self, frame: Frame, ahead: Sequence[Frame]) -> _Sample | None:
        state = self.state
        passed, state.seconds = frame.seconds - state.seconds, frame.seconds
        state.clock += max(passed, _LAPSE_SECONDS) if state.lapse_votes > 0 else passed
        fresh = frame.after_break or passed > GAP_SECONDS
        if not ahead:
            state.next_look = state.next_thorough_look = state.clock
        look = fresh or state.clock >= state.next_look
        if not (look or (state.moving and state.clock - state.sampled_at >= SAMPLE_SECONDS)):
            return None
        frame = replace(frame, turns=self._turns)
        grey, state.sampled_at = frame.grey(), state.clock
        fresh = fresh or state.looked_at is None or state.looked_at.shape != grey.shape
        sample = _Sample(frame, grey, state.clock, fresh)
        if look or fresh:
            self._plan(sample)
            if state.moving and abs(state.lapse_votes) < _LAPSE_VOTES and len(ahead) == 2:
                vote = jumps(grey, *(replace(later, turns=frame.turns).grey() for later in ahead))
                state.lapse_votes += 0 if vote is None else 1 if vote else -1
        return sample

    def _plan(self, sample: _Sample) -> None:
        """Make the sample a look: choose what the detector is shown of it, and when the next look is due."""
        state, size = self.state, size_of(sample.grey)
        if sample.fresh:
            state.motion, state.attention = Motion(), Attention()
        change, before, state.looked_at = state.motion.change(sample.grey), state.looked_at, sample.grey
        to_grey = size[1] / sample.frame.size[1]
        blobs = state.attention.worth_a_look(change.blobs, size, SMALLEST / 2 * to_grey)
        sample.change, state.moving = change._replace(blobs=blobs), sample.fresh or bool(blobs)
        if thorough := sample.clock >= state.next_thorough_look:
            state.next_thorough_look = sample.clock + THOROUGH_LOOK_SECONDS
        shortest = PERSON_HEIGHT / _MOST_ZOOM * to_grey
        parts = state.attention.parts([*blobs, *(self._in_doubt(size) if thorough else ())], size, shortest)
        parts = [part for part in parts if thorough or not part.is_one_walker(size)]
        cost, wait = sum(part.cost for part in parts), LOOK_SECONDS
        camera_moves = False
        if before is not None and not sample.fresh and change.mask.mean() > _CAMERA_SHARE:
            camera_moves = bool(np.linalg.norm(camera_shift(before, sample.grey)) > _CAMERA_PIXELS)
        due = bool(blobs) and sample.clock >= state.next_whole_look
        if sample.fresh or due or camera_moves or cost > _CHEAPER * FRAME_PIXELS:
            sample.regions = [whole(0, size_of(sample.pixels), FRAME_PIXELS)]
            state.next_whole_look = sample.clock + WHOLE_LOOK_SECONDS
        else:
            sample.regions = [_region(part, sample) for part in parts]
        if camera_moves:
            state.camera_moved_at, wait = sample.clock, MOVING_LOOK_SECONDS
        elif not sample.fresh:
            wait = min(max(cost / _PIXELS_A_SECOND, LOOK_SECONDS), SLOWEST_LOOK_SECONDS)
        state.next_look = sample.clock + wait

    def _in_doubt(self, size: Size) -> Iterator[Box]:
        """The places of those who are new or were lost, since movement does not point out anyone who stands."""
        for track in self._tracker.tracks if self.state.attention.people else ():
            box = within(track.seen_box.tolist(), size)
            lost = 0 < track.misses <= _DOUBTED_MISSES[track.walks] and track.hits > 1 and not edges_touched(box, size)
            if lost or not (track.misses or track.hits >= SETTLED or track.walks):
                yield box

    def _step(self, samples: Sequence[_Sample]) -> list[Passer]:
        state, looks = self.state, [sample for sample in samples if sample.regions]
        regions = [region._replace(picture=number) for number, look in enumerate(looks) for region in look.regions]
        found = search(self.detector, [look.pixels for look in looks], regions)
        if looks and not self.turns:
            everyone = [person for people in found for person in people]
            shapes = [blob for look in looks if look.change for blob in look.change.blobs]
            if state.orientation.corrects(self.detector, looks[-1].frame, everyone, shapes, looks[-1].clock):
                return self._start_upright(samples[-1])
        results, ready = iter(found), list[Passer]()
        for sample in samples:
            if sample.fresh:
                ready, state.attention = ready + self._leave(everyone=True), Attention()
            self._tracker.follow(sample.grey, sample.clock, state.camera_moved_at >= samples[0].clock)
            if sample.change:
                self._look(sample, sample.change, next(results) if sample.regions else [])
                ready += self._leave()
            self._film(sample)
        ready += self._stayed()
        kept = {passage.still for passage in state.passages.values()}
        state.stills = {name: still for name, still in state.stills.items() if name in kept}
        return ready

    def _start_upright(self, last: _Sample) -> list[Passer]:
        """What was seen the wrong way up is dropped."""
        stored = [passer for passer in self._leave(everyone=True) if passer.passage.stored]
        frame = replace(last.frame, turns=self._turns)
        self._plan(sample := _Sample(frame, frame.grey(), last.clock, fresh=True))
        return stored + self._step([sample])

    def _look(self, sample: _Sample, change: Change, found: Sequence[Found]) -> None:
        state, size, seconds = self.state, size_of(sample.grey), sample.frame.seconds
        pixels = sample.pixels if sample.regions else sample.grey
        in_grey = {person._replace(box=rescaled(person.box, size_of(pixels), size)): person for person in found}
        shown = [rescaled(region.box, size_of(pixels), size) for region in sample.regions]
        look = Look(
            pixels, list(in_grey), change.is_still, lambda box: any(covered(box, by) > _SHOWN_SHARE for by in shown)
        )
        present = self._tracker.match(look)
        state.attention.learn(change.blobs, [p.box for p in in_grey if p.confidence >= SURE and not p.cut], size)
        for track, _ in present:
            if track.number not in state.passages:
                name = self._name(seconds, track.box.tolist())
                state.passages[track.number] = Passage(name=name, first_seen=seconds, last_seen=seconds)
            state.passages[track.number].reach(seconds, within(track.box.tolist(), size), size)
        if detected := {track.number: in_grey[person] for track, person in present if person}:
            self._keep_crops(sample, detected)
        for old, new in self._tracker.join():
            passage, later = state.passages[old], state.passages.pop(new)
            passage.absorb(later)
            for still in state.stills.values():
                still.rename(later.name, passage.name)

    def _keep_crops(self, sample: _Sample, detected: dict[int, Found]) -> None:
        state, size, frame = self.state, size_of(sample.pixels), sample.frame
        boxes = self._boxes(sample) | {number: person.box for number, person in detected.items()}
        picture, name = Image.fromarray(sample.pixels), self._name(frame.seconds, size)
        for number, person in detected.items():
            passage = state.passages[number]
            passage.describable |= is_describable(rescaled(person.box, size, frame.size), frame.size)
            worth = merit(
                person, (boxes[t.number] for t in self._tracker.tracks if t.number != number and not t.misses), size
            )
            if (place := passage.place_of(worth)) is None:
                continue
            passage.crops.insert(place, (worth, renditions.crop(picture, person.box)))
            del passage.crops[BEST_CROPS:]
            if place == 0:
                passage.still, passage.box = name, person.box
                state.stills[name] = state.stills.get(name) or Still(
                    content=renditions.scene(picture),
                    size=size,
                    original_size=frame.size,
                    seconds=frame.seconds,
                    boxes={state.passages[other].name: box for other, box in boxes.items()},
                )

    def _film(self, sample: _Sample) -> None:
        passages = [
            (t.number, self.state.passages[t.number]) for t in self._tracker.tracks if t.flowing and not t.misses
        ]
        if filmed := [(number, p.clip) for number, p in passages if not p.stored and p.clip.wants(sample.clock)]:
            boxes = self._boxes(sample)
            for number, clip in filmed:
                others = [box for other, box in boxes.items() if other != number]
                clip.add(sample.clock, sample.pixels, boxes[number], others)

    def _boxes(self, sample: _Sample) -> dict[int, Box]:
        """In the sample's pixels. Whoever was lost may still be in view, on the way to where they were going."""
        size, boxes = size_of(sample.grey), {}
        for track in (track for track in self._tracker.tracks if not track.walked_out):
            box, last = within(track.box.tolist(), size), within(track.seen_box.tolist(), size)
            exact = track.box.tolist() if track.flowing and not track.misses else hull(box, last)
            boxes[track.number] = rescaled(exact, size, size_of(sample.pixels))
        return boxes

    def _leave(self, everyone: bool = False) -> list[Passer]:
        gone = self._tracker.leave(everyone)
        ready = [self._passer(track) for track in gone if self._counts(track)]
        for track in gone:
            del self.state.passages[track.number]
        return ready

    def _stayed(self) -> list[Passer]:
        ready = []
        for track in self._tracker.tracks:
            passage = self.state.passages[track.number]
            stayed = track.seen_at - track.first_seen_at >= self.stay_seconds
            if stayed and not passage.stored and self._counts(track) and self._names_are_final(passage):
                ready.append(replace(self._passer(track), passage=passage.model_copy(deep=True)))
                passage.stored, passage.crops, passage.clip.frames = True, [], []
        return ready

    def _names_are_final(self, passage: Passage) -> bool:
        """A frame that is stored with someone under a name that they then lose would escape their erasure."""
        open_tracks = (t for t in self._tracker.tracks if self.state.clock - t.first_seen_at <= JOINING_SECONDS)
        doubtful = {self.state.passages[track.number].name for track in open_tracks if track.may_be}
        return doubtful.isdisjoint(self.state.stills[passage.still or ""].boxes)

    def _counts(self, track: Track) -> bool:
        passage = self.state.passages[track.number]
        return passage.stored or (track.is_person and passage.describable)

    def _passer(self, track: Track) -> Passer:
        passage = self.state.passages[track.number]
        assert passage.still
        return Passer(passage, self.state.stills[passage.still], track.seen_at)

    def _name(self, seconds: float, place: Sequence[float]) -> str:
        """Shaped like a digest, so that what tidies stored pictures tidies scenes too."""
        return hashlib.sha256(repr((self.origin, seconds, place)).encode()).hexdigest()


def _region(part: Part, sample: _Sample) -> Region:
    size, grey_size = size_of(sample.pixels), size_of(sample.grey)
    return Region(0, rescaled(part.box, grey_size, size), PERSON_HEIGHT / part.person_height * grey_size[1] / size[1])


def _with_next_two(frames: Iterator[Frame]) -> Iterator[tuple[Frame, list[Frame]]]:
    held: list[Frame] = []
    for frame in frames:
        held.append(frame)
        if len(held) == 3:
            yield held.pop(0), held
    while held:
        yield held.pop(0), held
