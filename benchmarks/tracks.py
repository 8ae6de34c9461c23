"""Scores the items of a video against its true tracks, in MOTChallenge's format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from models.detection.boxes import overlap

# Who should be found: anyone this many pixels tall for this many seconds.
TALL, IN_VIEW_SECONDS = 50, 1.0
# Labels also follow people who are hidden. Where they say how much of someone shows, this share is in plain view.
PLAIN_VIEW = 0.5
# An item is the person whose true box overlaps its own by this much, as intersection over union.
OVERLAP = 0.4
# An item is mixed up if it is with someone else for this long, or claims this much time when its person was not there.
MIXED_SECONDS = 1.0
# A point of a path is with a person if it is this near to their feet, in their heights, and astray if that far.
NEAR, ASTRAY = 0.2, 0.3


@dataclass
class Score:
    people: int
    found: int
    items: int
    # Items of the people who should be found.
    theirs: int
    mixed: int
    nobody: int
    # The same as the first two, for those who were in plain view for as long.
    plain: int
    plain_found: int
    # For each item, its person or None, and whether it is mixed up.
    verdicts: list[tuple[int | None, bool]] = field(default_factory=list)


def read_tracks(path: Path) -> np.ndarray:
    """Rows of frame (from 0), person, left, top, right, bottom, 0 for a box to ignore, and the share that shows.

    That share is the last of eight or nine columns, as in MOT16 and later. Files with seven or ten do not give it.
    """
    rows = np.loadtxt(path, delimiter=",")
    rows = np.column_stack([rows[:, :7], rows[:, -1] if rows.shape[1] in (8, 9) else np.ones(len(rows))])
    rows[:, 0] -= 1
    rows[:, 4:6] += rows[:, 2:4]
    return rows


def score(sources: Sequence[dict[str, Any]], truth: np.ndarray, rate: float) -> Score:
    """`sources` has each item's `source`."""
    tall = truth[(truth[:, 5] - truth[:, 3] >= TALL) & (truth[:, 6] != 0)]
    wanted, plain = (
        {int(person) for person, frames in Counter(rows[:, 1]).items() if frames >= IN_VIEW_SECONDS * rate}
        for rows in (tall, tall[tall[:, 7] >= PLAIN_VIEW])
    )
    persons = [_person(source, truth, rate) for source in sources]
    mixed = [p is not None and _is_mixed(source, p, truth, rate) for source, p in zip(sources, persons, strict=True)]
    theirs = [person for person in persons if person in wanted]
    verdicts = list(zip(persons, mixed, strict=True))
    counts = len(wanted), len(set(theirs)), len(sources), len(theirs), sum(mixed), persons.count(None)
    return Score(*counts, len(plain), len(plain & set(theirs)), verdicts)


def _person(source: dict[str, Any], truth: np.ndarray, rate: float) -> int | None:
    rows = truth[truth[:, 0] == round(source["seconds"] * rate)].tolist()
    best, person = max(((overlap(source["box"], row[2:6]), int(row[1])) for row in rows), default=(0, 0))
    return person if best >= OVERLAP else None


def _is_mixed(source: dict[str, Any], person: int, truth: np.ndarray, rate: float) -> bool:
    there = truth[truth[:, 1] == person, 0] / rate
    if source["first_seen"] < there.min() - MIXED_SECONDS or source["last_seen"] > there.max() + MIXED_SECONDS:
        return True
    path, elsewhere = source.get("path", []), 0.0
    for (seconds, *feet), (until, *_) in zip(path, [*path[1:], [source["last_seen"]]], strict=False):
        rows = truth[truth[:, 0] == round(seconds * rate)]
        away = np.hypot((rows[:, 2] + rows[:, 4]) / 2 - feet[0], rows[:, 5] - feet[1]) / (rows[:, 5] - rows[:, 3])
        if (away < NEAR).any() and not (away[rows[:, 1] == person] < ASTRAY).any():
            elsewhere += until - seconds
    return elsewhere >= MIXED_SECONDS
