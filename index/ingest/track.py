"""One person as they are followed. Boxes are in the grey frame, and times are seconds of life."""

import math

import numpy as np
from pydantic import field_validator

from index.ingest.saved import Array, Saved
from models.detection.detector import SURE

# Someone who is lost is thought to walk straight on for this long.
COASTING_SECONDS = 2.5
_WALKING = 0.2  # heights a second
# A track that is shorter than this is a glimpse.
_BRIEF_SECONDS = 2.5
# A track is settled after this many detections. It is a person if its confidence averages this much.
SETTLED, _MEAN_CONFIDENCE, _MEAN_IF_MOTIONLESS = 3, 0.88, 0.95
# So is one that has moved and has as many detections this sure, however it began and however doubtful the rest are.
BEYOND_DOUBT = 0.98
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
    hits_beyond_doubt: int = 0
    misses: int = 0  # since the last hit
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
        least = _MEAN_CONFIDENCE if self.moved else _MEAN_IF_MOTIONLESS
        return self.best_confidence >= SURE and self.total_confidence / self.hits >= least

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
