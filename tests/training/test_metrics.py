import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.evaluation.compare import compare
from training.evaluation.metrics import Ranking, rank, score_rows


def test_a_worked_example():
    # The first query finds its person at ranks 1 and 3, the second at ranks 2 and 4.
    scores = np.array([[0.9, 0.8, 0.7, 0.1], [0.9, 0.8, 0.7, 0.1]], dtype=np.float32)
    figures = rank(scores, ["a", "b"], ["a", "b", "a", "b"]).figures()
    average_precision = ((1 / 1 + 2 / 3) / 2 + (1 / 2 + 2 / 4) / 2) / 2
    expected = {"rank1": 50, "rank5": 100, "rank10": 100, "map": 100 * average_precision, "minp": 50 * (2 / 3 + 2 / 4)}
    assert figures == pytest.approx(expected | {"queries": 2, "pictures": 4, "people": 2}, abs=0.01)
    assert rank(scores, ["a"] * 2, list("abab")).precision_at == pytest.approx([1, 1 / 2, 2 / 3, 2 / 4])


def test_a_collapsed_model_scores_nothing():
    same = np.ones((3, 2), dtype=np.float32)
    assert rank(same @ same.T, list("abc"), list("abc")).figures()["rank1"] == 0


@given(st.integers(0, 1000), st.integers(2, 30))
def test_against_a_full_sort(seed, count):
    rng = np.random.default_rng(seed)
    queries, gallery = rng.normal(size=(2, count, 4))
    people = rng.integers(0, 5, count).astype(str)
    ranking = rank(score_rows(queries, gallery), list(people), list(people))
    for row, query in enumerate(queries):
        ranks = 1 + np.flatnonzero(people[np.argsort(-gallery @ query)] == people[row])
        assert ranking.first_hit[row] == ranks[0]
        assert ranking.average_precision[row] == pytest.approx(np.mean([(i + 1) / r for i, r in enumerate(ranks)]))
        assert ranking.inverse_negative_penalty[row] == pytest.approx(len(ranks) / ranks[-1])


def ranking(precision):
    return Ranking(np.where(precision > 0.5, 1, 2), precision, precision, precision)


def test_noise_is_seldom_promoted_and_a_real_gain_is():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(30), 4).astype(str)

    def luck():
        """A person's queries fare alike."""
        return np.repeat(rng.uniform(0.2, 0.7, 30), 4)

    assert sum(compare(ranking(luck()), ranking(luck()), people).better for _ in range(30)) <= 1
    assert compare(ranking(luck() + 0.25), ranking(luck()), people).better


def test_a_few_people_prove_nothing():
    verdict = compare(ranking(np.ones(40)), ranking(np.zeros(40)), list("abcd") * 10)
    assert not verdict.better and "7 held-out people" in verdict.reason
