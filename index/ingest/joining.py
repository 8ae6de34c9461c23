"""Judges whether a new track carries on one that was lost: by place, height, colours and what the model sees."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from index.ingest.track import Track, middle_of, surprise
from models.detection.boxes import Box

# The log odds that it does, and what each difference adds. They are rounded from a regression on labelled tracks.
_ODDS, _PER_PLACE, _PER_HEIGHT, _PER_UNLIKENESS = 2.9, -0.5, -2.0, -6.1
_SPREAD, _FURTHEST, _PER_MOVING_SECOND = 0.5, 4.0, -0.3
# The weight of the model's own log odds, their floor, and the line that guesses them from the colours' unlikeness.
_PER_LIKENESS, _LEAST_LIKENESS, _GUESS = 0.6, -3.0, (3.0, -9.3)
# Asking the model is dear, so it is asked only if the odds by that guess pass the first. Tracks join above the second.
_HOPELESS, _JOINS = -1.5, -0.2

# The log odds that the tracks with two numbers show one person, by their crops, or None if that cannot be told.
TrackLikeness = Callable[[int, int], float | None]


def odds_by_place(old: Track, box: Box, clock: float, camera_moves: bool) -> float | None:
    """The log odds that someone new in the box carries on the old track. None if they cannot."""
    height, middle = box[3] - box[1], middle_of(np.array(box))
    away = min(math.dist(middle, middle_of(place)) for place in (old.seen_box, old.expected(clock)))
    away /= max(height, old.height)
    if old.walked_out or away > _FURTHEST:
        return None
    odds = _ODDS + _PER_PLACE * surprise(away, _SPREAD) + _PER_HEIGHT * abs(math.log(height / old.height))
    return odds + _PER_MOVING_SECOND * (clock - old.seen_at) * camera_moves


def carried_on_by(new: Track, others: Sequence[Track], likeness: TrackLikeness | None) -> Track | None:
    lost = [old for old in others if old.number in new.may_be and old.seen_at < new.seen_at]
    odds = [(_odds(new, old, likeness), old) for old in lost if new.hits > 1 or old.outran_the_flow]
    best, old = max(odds, key=lambda pair: pair[0], default=(_JOINS, None))
    return old if best > _JOINS else None


def may_yet_join(new: Track, others: Sequence[Track]) -> bool:
    return any(old.misses and old.number in new.may_be and _odds(new, old, None) > _HOPELESS for old in others)


def _odds(new: Track, old: Track, likeness: TrackLikeness | None) -> float:
    unlikeness = old.unlike(new.all_colours)
    odds = new.may_be[old.number] + _PER_UNLIKENESS * unlikeness
    guessed = odds + _PER_LIKENESS * (_GUESS[0] + _GUESS[1] * unlikeness)
    if likeness and guessed > _HOPELESS and (told := likeness(old.number, new.number)) is not None:
        return odds + _PER_LIKENESS * max(told, _LEAST_LIKENESS)
    return guessed
