"""One person as they are followed. Boxes are in the grey frame, and times are seconds of life."""

import math

import numpy as np
from pydantic import field_validator

from index.ingest.saved import Array, Saved
from models.detection.boxes import Found
from models.detection.detector import SURE

# Someone who is lost is thought to walk straight on for this long.
COASTING_SECONDS = 2.5
_WALKING = 0.2  # heights a second
# A track that is shorter than this is a glimpse.
_BRIEF_SECONDS = 1.2
# A track is settled after this many detections. It is a person if its confidence averages this much.
SETTLED, _MEAN_CONFIDENCE, _MEAN_IF_MOTIONLESS = 3, 0.88, 0.95
# So is one that has moved and has as many detections this sure, however it began and however doubtful the rest are.
BEYOND_DOUBT = 0.98
# The light detector's word needs a check by the main one, which must be this sure of someone who has moved or not.
_CHECK_PASSES, _CHECK_IF_MOTIONLESS = 0.95, 0.98
# A new track with these log odds of being another, by place and height alone, has begun near it.
NEAR = 1.8


class Track(Saved):
    number: int
    box: Array  # where the person is thought to be now
    seen_box: Array  # where the detector last saw them, moved along with the camera
    first_seen_at: float
    seen_at: float
    colours: Array  # lately
    all_colours: Array  # the sum of every clear view
    height: float  # smoothed
    velocity: Array | None = None
    # For a new track: the ones that it has not been seen beside, with the log odds from where and how tall it began.
    may_be: dict[int, float] = {}
    began_near_others: bool = False
    flowing: bool = True
    # The last detection was as tall as expected and shared with nobody, so its box is likely to be theirs alone.
    fitted: bool = False
    moved: bool = False
    walked_out: bool = False  # whoever comes in there next is someone else
    undisturbed: bool = True  # nothing in their box has changed since the last hit
    hits: int = 0
    misses: int = 0  # since the last hit
    # The light detector's share of the hits, how many those were at the last check, and the best result of a check.
    unchecked_hits: int = 0
    checked_at: int = 0
    best_check: float = 0
    # Of the main detector's hits.
    hits_beyond_doubt: int = 0
    best_confidence: float = 0
    total_confidence: float = 0

    @field_validator("may_be", mode="before")
    @classmethod
    def _from_a_list(cls, saved: object) -> object:
        """Checkpoints of version 0.4.0 list the near tracks without odds. Dropping one could store someone twice."""
        return dict.fromkeys(saved, NEAR) if isinstance(saved, list) else saved

    @property
    def is_person(self) -> bool:
        """Posts, cones and shadows pass for people now and then, but not steadily, and they do not move."""
        if self.moved and self.hits_beyond_doubt >= SETTLED:
            return True
        # A glimpse of someone beside another track is more likely that person than another.
        brief = self.seen_at - self.first_seen_at < _BRIEF_SECONDS and not self.walked_out
        if self.misses and (self.hits == 1 or (self.began_near_others and (brief or self.hits < SETTLED))):
            return False
        return self._is_vouched_for

    @property
    def needs_a_check(self) -> bool:
        """A check that fails is made again after twice as many hits, so a post soon costs nothing."""
        return not self._is_vouched_for and self.hits > 1 and self.unchecked_hits > 2 * self.checked_at

    @property
    def _is_vouched_for(self) -> bool:
        if self.best_check >= (_CHECK_PASSES if self.moved else _CHECK_IF_MOTIONLESS):
            return True
        least = _MEAN_CONFIDENCE if self.moved else _MEAN_IF_MOTIONLESS
        return self.best_confidence >= SURE and self.total_confidence >= least * (self.hits - self.unchecked_hits)

    def count(self, found: Found) -> None:
        self.hits, self.misses = self.hits + 1, 0
        if found.unchecked:
            self.unchecked_hits += 1
        else:
            self.best_confidence = max(self.best_confidence, found.confidence)
            self.total_confidence += found.confidence
            self.hits_beyond_doubt += found.confidence >= BEYOND_DOUBT

    def note_check(self, confidence: float) -> None:
        self.checked_at, self.best_check = self.unchecked_hits, max(self.best_check, confidence)

    @property
    def walks(self) -> bool:
        return self.velocity is not None and math.hypot(*self.velocity) > _WALKING * self.height

    def unlike(self, colours: np.ndarray) -> float:
        """From 0 to 1: the Hellinger distance to how they looked lately or on the whole, whichever is nearer."""
        likeness = max(colours @ self.colours, colours @ self.all_colours / np.linalg.norm(self.all_colours))
        return math.sqrt(max(0, 1 - likeness / np.linalg.norm(colours)))

    @property
    def outran_the_flow(self) -> bool:
        """Someone whom flow lost right after the first sight of them is probably running."""
        return self.hits == 1 and not self.flowing

    def carry_on(self, new: "Track") -> None:
        self.box, self.seen_box, self.seen_at, self.velocity = new.box, new.seen_box, new.seen_at, new.velocity
        self.height, self.colours, self.flowing = new.height, new.colours, new.flowing
        self.misses, self.undisturbed, self.walked_out = new.misses, new.undisturbed, new.walked_out
        self.all_colours = self.all_colours + new.all_colours
        self.hits, self.total_confidence = self.hits + new.hits, self.total_confidence + new.total_confidence
        self.hits_beyond_doubt += new.hits_beyond_doubt
        self.unchecked_hits += new.unchecked_hits
        self.best_check = max(self.best_check, new.best_check)
        self.moved, self.best_confidence = self.moved or new.moved, max(self.best_confidence, new.best_confidence)

    def flow_to(self, box: np.ndarray, clock: float) -> None:
        """The box is NaN if flow has lost them. Until they are detected again, only flow tells their velocity."""
        self.box, self.flowing = box, bool(np.isfinite(box).all())
        if self.flowing and self.hits == 1 and not self.misses and clock > self.seen_at:
            self.velocity = (middle_of(box) - middle_of(self.seen_box)) / (clock - self.seen_at)

    def expected(self, clock: float) -> np.ndarray:
        """Where they would be had they walked straight on."""
        if self.velocity is None:
            return self.seen_box
        return self.seen_box + np.tile(self.velocity, 2) * min(clock - self.seen_at, COASTING_SECONDS)


def surprise(error: float, spread: float) -> float:
    """Of a Cauchy distribution, under which one bad measurement does not outweigh all the others."""
    return math.log1p((error / spread) ** 2)


def middle_of(box: np.ndarray) -> np.ndarray:
    return (box[..., :2] + box[..., 2:]) / 2
