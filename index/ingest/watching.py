"""Turns a source of frames into passers-by. It goes in steps, between which its state can be saved and taken up again.

A step is a second or two of samples. All its looks go to the detector together, and then people are followed
through it. It knows nothing of who has been stored: `keeping.py` does.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from PIL import Image

from index.ingest import renditions
from index.ingest.attention import Attention
from index.ingest.finding import Finder, View
from index.ingest.frames import Frame, FrameSource
from index.ingest.joining import may_yet_join
from index.ingest.likeness import Likeness
from index.ingest.motion import Change
from index.ingest.orientation import Orientation
from index.ingest.passages import BEST_CROPS, Passage, Still, is_describable, merit
from index.ingest.sampling import Sample, Sampler
from index.ingest.saved import Saved
from index.ingest.track import Track
from index.ingest.tracking import FlowTracker, Look, Tracker
from models.detection.boxes import Box, Found, covered, hull, rescaled, within
from models.detection.detector import SURE
from models.detection.regions import size_of

# A step holds this many seconds of samples, or fewer if they have this many pixels.
STEP_SECONDS, _STEP_PIXELS = 1.9, 48_000_000
# Someone in view is worth storing this long after they came, or that long if they may be someone who was lost.
_ARRIVAL_SECONDS, _DOUBT_SECONDS = 0.9, 2.4
# The detector has been shown a person if it has been shown this much of their box.
_SHOWN_SHARE = 0.8


class Watch(Saved):
    """All that is known after a step."""

    sampler: Sampler = Sampler()
    orientation: Orientation = Orientation()
    tracker: FlowTracker = FlowTracker()
    passages: dict[int, Passage] = {}  # by the number of their track
    stills: dict[str, Still] = {}
    # Since they were last cleared: the names that turned out to be another's, and those of what was no person.
    joined: dict[str, str] = {}
    mistaken: list[str] = []

    @property
    def seconds(self) -> float:
        return self.sampler.seconds

    def names(self) -> set[str]:
        """Of everyone who is in view, or in a frame that is being kept."""
        return {p.name for p in self.passages.values()} | {name for s in self.stills.values() for name in s.boxes}


@dataclass(frozen=True)
class Passer:
    passage: Passage
    still: Still
    seen_until: float  # by the clock
    gone: bool = False


@dataclass
class Watcher:
    """`origin` sets this source's names apart. The same frames under the same origin always give the same names."""

    finder: Finder
    origin: str
    state: Watch
    turns: int = 0  # quarter turns clockwise that make the frames upright
    step_seconds: float = STEP_SECONDS
    likeness: Likeness | None = None
    # By the number of their track, everyone's best view in this step, with its merit.
    _views: dict[int, tuple[float, View]] = field(default_factory=dict)

    def steps(self, source: FrameSource) -> Iterator[list[Passer]]:
        """After each step, those who have left."""
        samples: list[Sample] = []
        for frame, ahead in _with_next_two(source.frames(self.state.seconds)):
            if sample := self.state.sampler.sample(frame, ahead, self._turns, self._tracker.tracks):
                samples.append(sample)
                self.finder.begin(sample)
                held = len(samples) * frame.size[0] * frame.size[1]
                # A fresh look goes alone, so that the next ones know how tall people are here.
                full = sample.fresh or sample.clock - samples[0].clock >= self.step_seconds or held > _STEP_PIXELS
                if sample.change and full:
                    yield self._step(samples)
                    samples = []
        if samples:
            yield self._step(samples)

    def finish(self) -> list[Passer]:
        """Those who were still in view when the source ended."""
        return self._leave(everyone=True)

    def in_view(self, wait_if_walking: float = 0) -> list[Passer]:
        """Those who can be stored already. One may yet turn out to be someone who was lost, or no person."""
        tracks = self._tracker.tracks

        def has_arrived(track: Track) -> bool:
            wait = _DOUBT_SECONDS if may_yet_join(track, tracks) else _ARRIVAL_SECONDS
            return self.state.sampler.clock - track.first_seen_at >= max(wait, wait_if_walking * track.walks)

        return [self._passer(track) for track in tracks if has_arrived(track) and self._counts(track)]

    @property
    def _turns(self) -> int:
        return self.turns or self.state.orientation.turns

    @property
    def _tracker(self) -> Tracker:
        return self.state.tracker

    def _step(self, samples: Sequence[Sample]) -> list[Passer]:
        state, looks = self.state, [sample for sample in samples if sample.regions]
        found = self.finder.find(looks)
        if looks and not self.turns:
            everyone = [person for people in found for person in people]
            shapes = [blob for look in looks if look.change for blob in look.change.blobs]
            if state.orientation.corrects(self.finder.detector, looks[-1].frame, everyone, shapes, looks[-1].clock):
                return self._start_upright(samples[-1])
        results, ready = iter(found), list[Passer]()
        for sample in samples:
            if sample.fresh:
                self._check()
                ready, state.sampler.attention = ready + self._leave(everyone=True), Attention()
            self._tracker.follow(sample.grey, sample.clock, state.sampler.camera_moves_at(samples[0].clock))
            if sample.change:
                self._look(sample, sample.change, next(results) if sample.regions else [])
                ready += self._leave()
            self._film(sample)
        self._check()
        kept = {passage.still for passage in state.passages.values()}
        state.stills = {name: still for name, still in state.stills.items() if name in kept}
        return ready

    def _check(self) -> None:
        views, self._views = self._views, {}
        tracks = [track for track in self._tracker.tracks if track.needs_a_check and track.number in views]
        tracks = [track for track in tracks if self.state.passages[track.number].describable]
        for track, confidence in zip(tracks, self.finder.check([views[t.number][1] for t in tracks]), strict=True):
            track.note_check(confidence)

    def _start_upright(self, last: Sample) -> list[Passer]:
        """What was seen the wrong way up is dropped."""
        self.state.mistaken += [passer.passage.name for passer in self._leave(everyone=True)]
        frame = replace(last.frame, turns=self._turns)
        self.state.sampler.plan(sample := Sample(frame, frame.grey(), last.clock, fresh=True), ())
        return self._step([sample])

    def _look(self, sample: Sample, change: Change, found: Sequence[Found]) -> None:
        state, size, seconds = self.state, size_of(sample.grey), sample.frame.seconds
        pixels = sample.pixels if sample.regions else sample.grey
        in_grey = {person._replace(box=rescaled(person.box, size_of(pixels), size)): person for person in found}
        shown = [rescaled(region.box, size_of(pixels), size) for region in sample.regions]
        look = Look(
            pixels, list(in_grey), change.is_still, lambda box: any(covered(box, by) > _SHOWN_SHARE for by in shown)
        )
        present = self._tracker.match(look)
        state.sampler.attention.learn(
            change.blobs, [p.box for p in in_grey if p.confidence >= SURE and not p.cut], size
        )
        for track, _ in present:
            if track.number not in state.passages:
                name = self._name(seconds, track.box.tolist())
                state.passages[track.number] = Passage(name=name, first_seen=seconds, last_seen=seconds)
            state.passages[track.number].reach(seconds, within(track.box.tolist(), size), size)
        if detected := {track.number: in_grey[person] for track, person in present if person}:
            self._keep_crops(sample, detected)
        for old, new in self._tracker.join(self._likeness):
            passage, later = state.passages[old], state.passages.pop(new)
            passage.absorb(later)
            state.joined[later.name] = passage.name
            if new in self._views:
                self._views.setdefault(old, self._views.pop(new))
            for still in state.stills.values():
                still.rename(later.name, passage.name)

    def _likeness(self, old: int, new: int) -> float | None:
        one, other = self.state.passages[old], self.state.passages[new]
        if self.likeness and one.describable and other.describable:
            return self.likeness(one.crops[0][1], other.crops[0][1])
        return None

    def _keep_crops(self, sample: Sample, detected: dict[int, Found]) -> None:
        state, size, frame = self.state, size_of(sample.pixels), sample.frame
        boxes = self._boxes(sample) | {number: person.box for number, person in detected.items()}
        picture, name = Image.fromarray(sample.pixels), self._name(frame.seconds, size)
        fitted = {track.number for track in self._tracker.tracks if track.fitted}
        for number, person in detected.items():
            passage = state.passages[number]
            passage.describable |= is_describable(rescaled(person.box, size, frame.size), frame.size)
            others = (boxes[t.number] for t in self._tracker.tracks if t.number != number and not t.misses)
            worth = merit(person, others, size, number in fitted)
            if number not in self._views or worth > self._views[number][0]:
                self._views[number] = worth, View(sample.pixels, person.box)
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

    def _film(self, sample: Sample) -> None:
        passages = [
            (t.number, self.state.passages[t.number]) for t in self._tracker.tracks if t.flowing and not t.misses
        ]
        if filmed := [(number, p.clip) for number, p in passages if p.clip.wants(sample.clock)]:
            boxes = self._boxes(sample)
            for number, clip in filmed:
                others = [box for other, box in boxes.items() if other != number]
                clip.add(sample.clock, sample.pixels, boxes[number], others)

    def _boxes(self, sample: Sample) -> dict[int, Box]:
        """In the sample's pixels. Whoever was lost may still be in view, on the way to where they were going."""
        size, boxes = size_of(sample.grey), {}
        for track in (track for track in self._tracker.tracks if not track.walked_out):
            box, last = within(track.box.tolist(), size), within(track.seen_box.tolist(), size)
            exact = track.box.tolist() if track.flowing and not track.misses else hull(box, last)
            boxes[track.number] = rescaled(exact, size, size_of(sample.pixels))
        return boxes

    def _leave(self, everyone: bool = False) -> list[Passer]:
        ready = []
        for track in self._tracker.leave(everyone):
            if self._counts(track):
                ready.append(replace(self._passer(track), gone=True))
            else:
                self.state.mistaken.append(self.state.passages[track.number].name)
            del self.state.passages[track.number]
        return ready

    def _counts(self, track: Track) -> bool:
        return track.is_person and self.state.passages[track.number].describable

    def _passer(self, track: Track) -> Passer:
        passage = self.state.passages[track.number]
        assert passage.still
        return Passer(passage, self.state.stills[passage.still], track.seen_at)

    def _name(self, seconds: float, place: Sequence[float]) -> str:
        """Shaped like a digest, so that what tidies stored pictures tidies scenes too."""
        return hashlib.sha256(repr((self.origin, seconds, place)).encode()).hexdigest()


def _with_next_two(frames: Iterator[Frame]) -> Iterator[tuple[Frame, list[Frame]]]:
    held: list[Frame] = []
    for frame in frames:
        held.append(frame)
        if len(held) == 3:
            yield held.pop(0), held
    while held:
        yield held.pop(0), held
