"""Each loss against its equation, worked out in plain Python."""

from math import exp, hypot, log

import pytest
import torch

from training.losses.cmpm import cmpm
from training.losses.distil import distil
from training.losses.infonce import infonce
from training.losses.rejection import rejection
from training.losses.sdm import sdm
from training.losses.settings import DistilSettings

X = [[1.0, 2.0], [-0.5, 1.5], [2.0, -1.0]]
Z = [[0.5, 1.0], [1.0, 3.0], [-2.0, 0.5]]
SAME = [[True, True, False], [True, True, False], [False, False, True]]
TENSORS = [torch.tensor(values) for values in (X, Z, SAME)]


def project(a, b):
    return (a[0] * b[0] + a[1] * b[1]) / hypot(*b)


def cosine(a, b):
    return project(a, b) / hypot(*a)


def both_ways(score, term):
    """The sum over both directions of mean_i sum_j term(p_ij, q_ij)."""
    total = 0
    for queries, answers in ((X, Z), (Z, X)):
        for query, hits in zip(queries, SAME, strict=True):
            weights = [exp(score(query, answer)) for answer in answers]
            total += sum(term(w / sum(weights), hit / sum(hits)) for w, hit in zip(weights, hits, strict=True)) / 3
    return total


def kl(p, q):
    return p * log(p / (q + 1e-8))


def test_cmpm():
    assert cmpm(*TENSORS).item() == pytest.approx(both_ways(project, kl), rel=1e-5)


def test_cmpm_sums_over_stripes():
    x, z, same = TENSORS
    striped = cmpm(torch.stack([x, 2 * x], dim=1), torch.stack([z, -z], dim=1), same)
    assert striped.item() == pytest.approx((cmpm(x, z, same) + cmpm(2 * x, -z, same)).item())


def test_cmpm_survives_half_precision():
    x, z, same = TENSORS
    assert cmpm(x.half(), z.half(), same).item() == pytest.approx(both_ways(project, kl), rel=1e-5)


def test_sdm():
    assert sdm(*TENSORS, 0.2).item() == pytest.approx(both_ways(lambda a, b: cosine(a, b) / 0.2, kl), rel=1e-5)


def test_infonce():
    expected = both_ways(lambda a, b: cosine(a, b) / 0.2, lambda p, q: -q * log(p))
    assert infonce(*TENSORS, 0.2).item() == pytest.approx(expected, rel=1e-5)


def test_distil():
    x, z, same = TENSORS
    apart = sum(1 - cosine(a, b) for a, b in zip(X, Z, strict=True)) / 3
    expected = 2 * apart + 5 * both_ways(lambda a, b: cosine(a, b) / 0.2, lambda p, q: -q * log(p))
    settings = DistilSettings(image=2, match=5, temperature=0.2)
    assert distil(x, z, z, same, settings).item() == pytest.approx(expected, rel=1e-5)


def test_rejection():
    right = torch.tensor([0.4, 0.6])
    assert rejection(torch.tensor([0.7, 0.1]), right, 0.1).item() == pytest.approx((0.7 - 0.5 + 0.1) / 2)
    assert rejection(torch.tensor([]), right, 0.1).item() == 0
