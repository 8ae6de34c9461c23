from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.items import Filter
from index.vectors.base import Entries
from index.vectors.flat import FlatIndex

DAYS = [None, *(datetime(1969, 12, 30, tzinfo=UTC) + timedelta(days=n) for n in range(4))]
CAMERAS = [None, "a", "b"]
FILTERS = st.builds(Filter, st.lists(st.sampled_from(["a", "b", "c"])), st.sampled_from(DAYS), st.sampled_from(DAYS))


def passes(camera, time, where):
    return (
        (not where.cameras or camera in where.cameras)
        and (not where.since or (time and time >= where.since))
        and (not where.until or (time and time <= where.until))
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0, 1), FILTERS, st.integers(1, 50)), max_size=8))
def test_any_history_matches_a_plain_dictionary(steps):
    rng, index, reference, last = np.random.default_rng(0), FlatIndex(), {}, 0
    for count, removed_share, where, k in steps:
        if count:
            ids, last = list(range(last + 1, last + count + 1)), last + count
            vectors = rng.uniform(-0.3, 0.3, (count, 8)).astype(np.float32)
            cameras, times = rng.choice(CAMERAS, count), rng.choice(DAYS, count)
            index.add(Entries(ids, vectors, cameras, times))
            reference |= dict(zip(ids, zip(vectors, cameras, times, strict=True), strict=True))
        removed = [item for item in range(last + 3) if rng.random() < removed_share / 2]
        index.remove(removed)
        reference = {item: entry for item, entry in reference.items() if item not in removed}
        query = rng.uniform(-0.3, 0.3, 8).astype(np.float32)
        scores = {item: vector @ query for item, (vector, *origin) in reference.items() if passes(*origin, where)}
        best = sorted(scores, key=scores.get, reverse=True)[:k]
        assert index.search(query, k, where) == [(item, pytest.approx(scores[item], abs=1e-6)) for item in best]
        assert len(index) == len(reference)
