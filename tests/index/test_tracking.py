"""The tracker alone, given the true boxes of drawn people."""

import random
from collections import defaultdict

import numpy as np
import pytest

from benchmarks.street import Walker, crowd, street
from index.ingest.tracking import FlowTracker, Look
from models.detection.boxes import Found
from tests.helpers import dressed_in

SIZE, RATE = (640, 480), 4


def follow(walkers, seconds, seen=lambda walker, seconds: True):
    """The walkers whose boxes went into each track."""
    tracker, members = FlowTracker(), defaultdict(set)
    for step in range(seconds * RATE):
        picture = street(walkers, SIZE, step / RATE)
        tracker.follow(np.asarray(picture.convert("L")), step / RATE)
        if step % 2 == 0:
            boxes = {Found(walker.box(step / RATE), 1): walker for walker in walkers if seen(walker, step / RATE)}
            found = [person for person in boxes if person.box[0] >= 0 and person.box[2] <= SIZE[0]]
            for track, person in tracker.match(Look(np.asarray(picture), found, lambda _: False, lambda _: True)):
                members[track.number].add(boxes[person])
            for old, new in tracker.join():
                members[old] |= members.pop(new)
            tracker.leave()
    return list(members.values())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_each_track_is_one_of_a_crowd_though_the_detector_misses_some(seed):
    rng, walkers = random.Random(seed), crowd(14, 2, SIZE, seed)
    tracks = follow(walkers, 14, lambda *_: rng.random() > 0.1)
    assert all(len(track) == 1 for track in tracks)
    assert set().union(*tracks) == set(walkers) and len(tracks) <= len(walkers) + 1


def test_two_in_the_same_clothes_keep_their_tracks_as_they_cross():
    twins = [Walker(dressed_in("blue"), 200, 150, speed=60), Walker(dressed_in("blue"), 400, 150, speed=-60)]
    assert follow(twins, 4, lambda walker, seconds: seconds != 1.5 or walker is twins[0]) == [{twin} for twin in twins]


def test_whoever_comes_in_where_another_has_left_is_someone_else():
    out, back = Walker(dressed_in("blue"), 100, 150, speed=-80), Walker(dressed_in("blue"), -240, 150, speed=80)
    assert follow([out, back], 5) == [{out}, {back}]
