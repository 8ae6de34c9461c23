"""The tracker alone, given the true boxes of drawn people."""

import random
from collections import defaultdict

import cv2
import numpy as np
import pytest

from benchmarks.street import Walker, crowd, street
from index.ingest.motion import camera_motion, carried, explains, jumps
from index.ingest.tracking import FlowTracker, Look
from models.detection.boxes import Found, overlap, within
from tests.helpers import dressed_in

SIZE, RATE = (640, 480), 4


def follow(walkers, seconds, seen=lambda walker, seconds: True, likeness=None):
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
            for old, new in tracker.join(likeness):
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


def test_people_keep_their_tracks_and_a_post_stays_still_before_a_camera_that_zooms_and_shakes():
    walkers = [Walker(dressed_in("red"), 200, 180, speed=40), Walker(dressed_in("blue"), 400, 160)]
    tracker, rng, numbers = FlowTracker(), np.random.default_rng(0), set()
    for step in range(24):
        camera = cv2.getRotationMatrix2D((320, 240), rng.normal(0, 0.5), 1.1 + 0.02 * step)
        camera[:, 2] += rng.normal(0, 4, 2)
        pixels = cv2.warpAffine(np.asarray(street(walkers, SIZE, step / 8)), camera, SIZE)
        tracker.follow(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), step / 8, camera_moves=True)
        boxes = [within(carried(np.array(walker.box(step / 8)), camera).tolist(), SIZE) for walker in walkers]
        if step % 3 == 0:
            look = Look(pixels, [Found(box, 0.92) for box in boxes], lambda _: False, lambda _: True)
            numbers |= {track.number for track, _ in tracker.match(look)}
        assert all(overlap(track.box.tolist(), box) > 0.7 for track, box in zip(tracker.tracks, boxes, strict=True))
    assert numbers == {1, 2} and [track.is_person for track in tracker.tracks] == [True, False]


@pytest.mark.parametrize(("told", "tracks"), [(5.0, 1), (-3.0, 2), (None, 1)])
def test_the_model_settles_whether_someone_in_the_same_clothes_is_the_one_who_was_lost(told, tracks):
    lost, later = Walker(dressed_in("blue"), 200, 150), Walker(dressed_in("blue"), 500, 150, speed=5)

    def seen(walker, seconds):
        return seconds < 2 if walker is lost else seconds > 5

    assert len(follow([lost, later], 8, seen, lambda old, new: told)) == tracks


def test_someone_seen_clearly_is_a_person_however_long_they_are_then_half_hidden():
    tracker, walker = FlowTracker(), Walker(dressed_in("red"), 100, 150, speed=20)
    for step in range(20):
        picture = street([walker], SIZE, step / 2)
        tracker.follow(np.asarray(picture.convert("L")), step / 2)
        found = [Found(walker.box(step / 2), 0.99 if step < 4 else 0.65)]
        tracker.match(Look(np.asarray(picture), found, lambda _: False, lambda _: True))
    assert [track.is_person for track in tracker.tracks] == [True]


def texture(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (60, 80), np.uint8), SIZE)


def test_something_that_fills_half_the_view_is_not_the_camera_moving():
    before, after, shift = texture(0), texture(0), np.array([[1.0, 0, 6], [0, 1, 0]])
    before[:, :280], after[:, :280] = texture(1)[:, 6:286], texture(1)[:, :280]
    assert not explains(shift, before, after)
    panned = cv2.warpAffine(before, shift, SIZE)
    assert explains(camera_motion(before, panned), before, panned)


def test_few_frames_a_second_are_no_time_lapse():
    walkers = [Walker(dressed_in("blue"), 100, 150, speed=30)]
    frames = [np.asarray(street(walkers, SIZE, step / 2).convert("L")) for step in range(3)]
    assert jumps(*frames, interval=1 / 25) and not jumps(*frames, interval=1 / 2)
