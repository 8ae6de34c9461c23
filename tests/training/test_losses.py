"""Each loss against its equation, worked out in plain Python."""

from math import dist, exp, hypot, log

import pytest
import torch

from models.networks.base import unit
from training.losses import acmr
from training.losses.cmpc import cmpc
from training.losses.cmpm import cmpm
from training.losses.distil import distil, imitation
from training.losses.infonce import cosines, infonce
from training.losses.ranking import ranking
from training.losses.rejection import rejection
from training.losses.sdm import sdm
from training.losses.settings import DistilSettings

X = [[1.0, 2.0], [-0.5, 1.5], [2.0, -1.0]]
Z = [[0.5, 1.0], [1.0, 3.0], [-2.0, 0.5]]
SAME = [[True, True, False], [True, True, False], [False, False, True]]
TENSORS = [torch.tensor(values) for values in (X, Z, SAME)]
SCORED = cosines(*TENSORS[:2]), TENSORS[2]
PEOPLE, CLASSES = [0, 0, 1], [[3.0, 1.0], [-1.0, 2.0]]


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
    assert sdm(*SCORED, 0.2).item() == pytest.approx(both_ways(lambda a, b: cosine(a, b) / 0.2, kl), rel=1e-5)


def test_infonce():
    expected = both_ways(lambda a, b: cosine(a, b) / 0.2, lambda p, q: -q * log(p))
    assert infonce(*SCORED, 0.2).item() == pytest.approx(expected, rel=1e-5)


def test_distil():
    x, z, same = TENSORS
    apart = sum(1 - cosine(a, b) for a, b in zip(X, Z, strict=True)) / 3
    expected = 2 * apart + 5 * both_ways(lambda a, b: cosine(a, b) / 0.2, lambda p, q: -q * log(p))
    settings = DistilSettings(image=2, match=5, temperature=0.2)
    assert distil(x, unit(z), z, z, same, settings).item() == pytest.approx(expected, rel=1e-5)


def test_imitation_counts_only_the_errors_that_change_scores():
    teacher, probes = torch.tensor([[0.6, 0.8, 0], [-0.6, 0.8, 0]]), torch.tensor([[1.0, 0, 0], [-1.0, 0, 0]])
    unseen, halved = (
        torch.tensor([[0.6, 0, 0.8], [-0.6, 0, 0.8]]),
        torch.tensor([[0.3, 0.91**0.5, 0], [-0.3, 0.91**0.5, 0]]),
    )
    assert imitation(unseen, teacher, probes, drift=0, scores=1).item() == pytest.approx(0, abs=1e-6)
    assert imitation(halved, teacher, probes, drift=0, scores=1).item() == pytest.approx(0.25)
    assert imitation(unseen, teacher, probes, drift=1, scores=0).item() == pytest.approx(1 - 0.36)


def test_rejection():
    right = torch.tensor([0.4, 0.6])
    assert rejection(torch.tensor([0.7, 0.1]), right, 0.1).item() == pytest.approx((0.7 - 0.5 + 0.1) / 2)
    assert rejection(torch.tensor([]), right, 0.1).item() == 0


def cross_entropy(logits, right):
    return log(sum(map(exp, logits))) - logits[right]


def test_cmpc():
    expected = sum(
        cross_entropy([project(own, partner) * cosine(partner, vector) for vector in CLASSES], person) / 3
        for x, z, person in zip(X, Z, PEOPLE, strict=True)
        for own, partner in ((x, z), (z, x))
    )
    assert cmpc(*TENSORS[:2], torch.tensor(PEOPLE), torch.tensor(CLASSES)).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("hardest", "combine"), [(True, max), (False, sum)])
def test_ranking_never_takes_the_same_person_as_a_negative(hardest, combine):
    pairs, expected = [(i, j) for i in range(3) for j in range(3) if SAME[i][j]], 0
    for i, j in pairs:
        lead = 1.5 - cosine(X[i], Z[j])
        expected += combine(max(0, lead + cosine(X[i], Z[k])) for k in range(3) if not SAME[i][k])
        expected += combine(max(0, lead + cosine(X[k], Z[j])) for k in range(3) if not SAME[k][j])
    assert ranking(*SCORED, 1.5, hardest).item() == pytest.approx(expected / len(pairs), rel=1e-5)
    assert ranking(SCORED[0], torch.ones(3, 3, dtype=torch.bool), 1.5, hardest).item() == 0


def test_acmr_triplets_labels_and_norms():
    expected = 0
    for anchors, others in ((X, Z), (Z, X)):
        for anchor, hits in zip(anchors, SAME, strict=True):
            near, far = ([dist(anchor, o) for o, hit in zip(others, hits, strict=True) if hit == h] for h in (1, 0))
            expected += sum(p + 0.05 * max(0, 4 - n) for p in near for n in far) / len(near) / len(far) / 3
    assert acmr.triplets(*TENSORS, 4, 0.05).item() == pytest.approx(expected, rel=1e-5)
    labels = acmr.label_prediction(*TENSORS[:2], torch.tensor(PEOPLE), lambda features: features)
    assert labels.item() == pytest.approx(sum(map(cross_entropy, X + Z, PEOPLE * 2)) / 3)
    weights = [torch.tensor(values, requires_grad=True) for values in ([[3.0, 4.0]], [[5.0], [12.0]], [9.0])]
    assert acmr.frobenius(weights).item() == 18


def test_the_adversary_learns_one_way_and_teaches_the_other():
    x, z = (side.clone().requires_grad_() for side in TENSORS[:2])
    classifier = torch.nn.Linear(2, 2)
    plain = -classifier(x).log_softmax(1)[:, 0].mean() - classifier(z).log_softmax(1)[:, 1].mean()
    ours = acmr.adversary(x, z, classifier)
    found, expected = (torch.autograd.grad(loss, (x, z, classifier.weight)) for loss in (ours, plain))
    torch.testing.assert_close((ours, *found), (plain, -expected[0], -expected[1], expected[2]))
