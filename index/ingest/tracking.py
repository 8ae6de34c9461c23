"""Follows people from frame to frame, by optical flow, where they are heading and what colours they wear.

Boxes are in the grey frame, and lengths in heights of the person. Times are seconds of life, even in a time-lapse.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from index.ingest.colours import colours_of
from index.ingest.joining import TrackLikeness, carried_on_by, odds_by_place
from index.ingest.motion import STILL_CAMERA, box_shifts, camera_motion, carried, zoom_of
from index.ingest.saved import Array, Saved
from index.ingest.track import COASTING_SECONDS, NEAR, SETTLED, Track, middle_of, surprise
from models.detection.boxes import Box, Found, Size, covered, edges_touched, rescaled
from models.detection.detector import SURE, Pixels
from models.detection.regions import size_of

# Someone who is hidden for longer comes back as another passer-by.
PATIENCE_SECONDS = 10.0
# Flow is trusted between frames this near, and for this long after the detector last saw the person.
_FLOW_STEP, _FLOW_SECONDS = 0.55, 1.25
# The usual error of a place that was foreseen by velocity: at once, and for each second with a velocity and without.
_JITTER, _SWERVE, _SPEED = 0.06, 0.12, 0.5
# The usual error of a place that was reached by flow, and of the log of a height.
_FLOW_SPREAD, _HEIGHT_SPREAD = 0.1, 0.1
# What each difference adds to the cost of a match. They are rounded from a logistic regression on labelled tracks.
_PER_PLACE, _PER_VAGUENESS, _PER_HEIGHT = 2.2, 1.1, 1.2
_PER_UNLIKENESS, _PER_PART_UNLIKENESS, _IF_PARTLY = 16, 6, 4.3
_NO_MATCH = 9.5
# Someone who was lost for longer is matched at this extra cost, and not at all before a moving camera. They start a
# new track instead, which can be joined to theirs once there is more to go by.
_LOST_SECONDS, _IF_LOST = 1.6, 3.0
# For this long, a new track may turn out to carry on a lost one.
JOINING_SECONDS = 5.0
# The weight of a new measurement of each.
_NEW_VELOCITY, _NEW_HEIGHT, _NEW_COLOURS = 0.5, 0.5, 0.2
_NEW_VELOCITY_IF_OVERLAPPED = 0.2
# A box that holds this much of someone who was missed may be the box of both.
_SHARED = 0.5
# A box whose height is further than this from a track's, as a log, may hold two people or a part of one.
_FITTING_HEIGHT = 0.15
# With this share of a box inside another, its colours are partly someone else's, and with that it may be a limb.
_OVERLAPPED, _NESTED = 0.3, 0.65
# Someone who is missed has walked out once less than this share of their box would be in the frame.
_INSIDE, _INSIDE_WHEN_LOST = 0.5, 0.85


class Look(NamedTuple):
    """What the detector found in a frame."""

    pixels: Pixels
    found: Sequence[Found]
    # Whether nothing has changed in a box since the look before, and whether the detector was shown all of it.
    is_still: Callable[[Sequence[float]], bool]
    was_shown: Callable[[Sequence[float]], bool]


class Tracker(Protocol):
    tracks: list[Track]

    def follow(self, grey: Pixels, clock: float, camera_moves: bool = False) -> None:
        """Move each track's box on to this frame."""

    def match(self, look: Look) -> list[tuple[Track, Found | None]]:
        """The tracks that are surely in the frame last followed. One that stands unchanged needs no detection."""

    def join(self, likeness: TrackLikeness | None = None) -> list[tuple[int, int]]:
        """Take out new tracks that carry on older ones, and give the numbers of both, the older first."""

    def leave(self, everyone: bool = False) -> list[Track]:
        """Take out those who have gone."""


class FlowTracker(Saved):
    tracks: list[Track] = []
    started: int = 0
    grey: Array | None = None
    clock: float = 0
    camera_moves: bool = False

    def follow(self, grey: Pixels, clock: float, camera_moves: bool = False) -> None:
        before, step, self.grey, self.clock = self.grey, clock - self.clock, grey, clock
        self.camera_moves = camera_moves
        if before is None or not self.tracks:
            return
        near = step <= _FLOW_STEP
        camera = camera_motion(before, grey) if near and camera_moves else STILL_CAMERA
        for track in self.tracks:
            track.seen_box, track.height = carried(track.seen_box, camera), track.height * zoom_of(camera)
            track.flowing &= near and clock - track.seen_at <= _FLOW_SECONDS
        if flowing := [track for track in self.tracks if track.flowing]:
            boxes = np.array([track.box for track in flowing])
            standing = np.array([carried(box, camera) for box in boxes])
            by_camera = middle_of(standing) - middle_of(boxes)
            guesses = by_camera + [np.zeros(2) if t.velocity is None else t.velocity * step for t in flowing]
            steps = box_shifts(before, grey, boxes, guesses) - by_camera
            for track, box in zip(flowing, standing + np.tile(steps, 2), strict=True):
                track.flow_to(box, clock)
        for track in self.tracks:
            track.box = track.box if track.flowing else track.expected(clock)

    def match(self, look: Look) -> list[tuple[Track, Found | None]]:
        assert self.grey is not None
        size = size_of(self.grey)
        colours = [colours_of(look.pixels, rescaled(found.box, size, size_of(look.pixels))) for found in look.found]
        hidden = [max((covered(p.box, o.box) for o in look.found if o is not p), default=0) for p in look.found]
        seen = zip(look.found, colours, hidden, strict=True)
        costs = [[self._cost(track, *person, size) for track in self.tracks] for person in seen]
        known = {row: self.tracks[column] for row, column in _cheapest_pairs(costs).items()}
        present: list[tuple[Track, Found | None]] = []
        for track in self.tracks:
            if any(track is other for other in known.values()):
                continue
            trusted = track.hits >= SETTLED or not look.was_shown(track.seen_box.tolist())
            track.undisturbed &= look.is_still(track.seen_box.tolist())
            if trusted and track.undisturbed and not track.misses:
                track.box, track.seen_at, track.velocity, track.flowing = track.seen_box, self.clock, np.zeros(2), True
                present.append((track, None))
            elif not track.flowing or look.was_shown(track.box.tolist()):
                track.misses += 1
                inside = covered(track.expected(self.clock).tolist(), (0, 0, *size))
                track.walked_out |= inside < (_INSIDE if track.flowing else _INSIDE_WHEN_LOST)
        missed = [t.box.tolist() for t in self.tracks if t.misses and self.clock - t.seen_at < COASTING_SECONDS]
        for row, found in enumerate(look.found):
            if row not in known and found.confidence >= SURE and not found.cut and hidden[row] < _NESTED:
                known[row] = self._start(found.box, colours[row])
            if row in known:
                followed = known[row].hits > 1 and not known[row].misses
                shared = followed and any(covered(box, found.box) > _SHARED for box in missed)
                clear = not shared and hidden[row] < _OVERLAPPED
                self._update(known[row], found, colours[row] if clear else None, look)
                present.append((known[row], found))
        here = {track.number for track, _ in present}
        for track in (track for track, _ in present if track.hits > 1):
            track.may_be = {number: odds for number, odds in track.may_be.items() if number not in here}
        return present

    def join(self, likeness: TrackLikeness | None = None) -> list[tuple[int, int]]:
        joined = []
        for new in [t for t in self.tracks if t.hits <= SETTLED and self.clock - t.first_seen_at <= JOINING_SECONDS]:
            if old := carried_on_by(new, self.tracks, likeness):
                old.carry_on(new)
                self.tracks = [track for track in self.tracks if track is not new]
                joined.append((old.number, new.number))
        return joined

    def leave(self, everyone: bool = False) -> list[Track]:
        gone = [track for track in self.tracks if everyone or self._has_gone(track)]
        self.tracks = [track for track in self.tracks if all(track is not other for other in gone)]
        return gone

    def _has_gone(self, track: Track) -> bool:
        unseen = self.clock - track.seen_at
        patient = track.hits > 1 and not track.walked_out
        # Even the others wait, so that everyone in the frames kept for them has their final name by then.
        return track.misses > 0 and unseen > (PATIENCE_SECONDS if patient else JOINING_SECONDS)

    def _start(self, box: Box, colours: np.ndarray) -> Track:
        place, self.started = np.array(box, float), self.started + 1
        may_be = {
            t.number: odds
            for t in self.tracks
            if (odds := odds_by_place(t, box, self.clock, self.camera_moves)) is not None
        }
        track = Track(
            number=self.started,
            box=place,
            seen_box=place,
            first_seen_at=self.clock,
            seen_at=self.clock,
            colours=colours,
            all_colours=colours,
            height=box[3] - box[1],
            may_be=may_be,
            began_near_others=any(odds > NEAR for odds in may_be.values()),
        )
        self.tracks.append(track)
        return track

    def _update(self, track: Track, found: Found, colours: np.ndarray | None, look: Look) -> None:
        """`colours` is None if the box overlaps someone else."""
        # A cut box says that the person is there, but not where they end.
        box = track.box if found.cut and track.flowing else np.array(found.box, float)
        if unseen := self.clock - track.seen_at:
            step = (middle_of(box) - middle_of(track.seen_box)) / unseen
            weight = _NEW_VELOCITY_IF_OVERLAPPED if colours is None else _NEW_VELOCITY
            earlier = step if track.velocity is None else track.velocity
            track.velocity = earlier + weight * (step - earlier)
            # Before a moving camera, even a post's pixels change.
            track.moved |= track.walks and track.hits > 1 if self.camera_moves else not look.is_still(box.tolist())
        if colours is not None and not found.cut:
            blend = track.colours + max(_NEW_COLOURS, 1 / (track.hits + 1)) * (colours - track.colours)
            track.colours, track.all_colours = blend / np.linalg.norm(blend), track.all_colours + colours
        as_tall = abs(math.log((box[3] - box[1]) / track.height)) < _FITTING_HEIGHT
        track.fitted = track.hits > 0 and colours is not None and as_tall
        track.box = track.seen_box = box
        track.height += _NEW_HEIGHT * (box[3] - box[1] - track.height)
        track.seen_at, track.flowing, track.undisturbed = self.clock, True, True
        track.count(found)

    def _cost(self, track: Track, found: Found, colours: np.ndarray, hidden: float, size: Size) -> float:
        """Up to a constant, the log of the odds that this is someone else."""
        height, middle = found.box[3] - found.box[1], middle_of(np.array(found.box))
        unit, unseen = max(height, track.height), self.clock - track.seen_at
        spread = _JITTER + (_SPEED if track.velocity is None else _SWERVE) * unseen
        astray = surprise(math.dist(middle, middle_of(track.expected(self.clock))) / unit, spread)
        if track.flowing:
            place = _PER_PLACE * (astray + surprise(math.dist(middle, middle_of(track.box)) / unit, _FLOW_SPREAD)) / 2
        else:
            place = _PER_PLACE * astray + _PER_VAGUENESS * math.log(spread / _FLOW_SPREAD)
        if place >= _NO_MATCH or track.walked_out or (track.hits == 1 and unseen > COASTING_SECONDS):
            return _NO_MATCH
        if track.misses and unseen > _LOST_SECONDS:
            place += _NO_MATCH if self.camera_moves else _IF_LOST
        unlikeness = track.unlike(colours)
        # The colours and the height of a part of someone say less than those of the whole.
        partly = (
            found.cut
            or hidden > _OVERLAPPED
            or any(edges_touched(b, size) for b in (found.box, track.seen_box.tolist()))
        )
        looks = _IF_PARTLY + _PER_PART_UNLIKENESS * unlikeness if partly else _PER_UNLIKENESS * unlikeness
        growth = surprise(math.log(height / track.height), _HEIGHT_SPREAD * (2 if partly else 1))
        return place + looks + _PER_HEIGHT * growth


def _cheapest_pairs(costs: Sequence[Sequence[float]]) -> dict[int, int]:
    """Rows to columns, cheapest first. On labelled tracks, the best assignment overall does no better."""
    pairs: dict[int, int] = {}
    for cost, row, column in sorted((cost, r, c) for r, line in enumerate(costs) for c, cost in enumerate(line)):
        if cost < _NO_MATCH and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return pairs
