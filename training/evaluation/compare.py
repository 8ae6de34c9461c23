"""Decides whether one model is better than another, or only luckier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.evaluation.metrics import Ranking

SIGNIFICANCE, LEAST_GAIN, DRAWS = 0.01, 1.0, 10_000
# With fewer, even a gain for every one of them happens by chance more often than SIGNIFICANCE.
FEWEST_HELD_OUT = 7


@dataclass(frozen=True)
class Verdict:
    better: bool
    p_value: float
    reason: str


def compare(candidate: Ranking, active: Ranking, people: Sequence[str]) -> Verdict:
    """A paired permutation test on average precision. A person's queries flip together: they are not independent."""
    _, person = np.unique(people, return_inverse=True)
    gains = np.bincount(person, candidate.average_precision - active.average_precision)
    rng = np.random.default_rng(0)
    by_chance = sum(rng.choice((-1.0, 1.0), len(gains)) @ gains >= gains.sum() - 1e-9 for _ in range(DRAWS))
    p_value = round(float(by_chance + 1) / (DRAWS + 1), 4)
    gain = 100 * gains.sum() / len(people)
    rank1 = candidate.figures()["rank1"] - active.figures()["rank1"]
    found = f"On {len(gains)} held-out people, mAP changed by {gain:+.1f} points and Rank-1 by {rank1:+.1f}"
    if len(gains) < FEWEST_HELD_OUT:
        return Verdict(
            False, p_value, f"{found}. It takes {FEWEST_HELD_OUT} held-out people to tell a gain from noise."
        )
    if gain < LEAST_GAIN or rank1 < 0:
        return Verdict(False, p_value, f"{found}, which is no clear gain.")
    if p_value > SIGNIFICANCE:
        return Verdict(False, p_value, f"{found}, which could be noise (p = {p_value}).")
    return Verdict(True, p_value, f"{found}, which is beyond noise (p = {p_value}).")
