"""IMRAM against its equations, one vector at a time."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cosine_similarity

from models.config import ImramSettings
from models.folder import ModelFolder
from models.networks.base import unit
from models.networks.build import load_network
from models.networks.imram import Imram
from models.networks.recurrent import BothWays
from training.losses.pairs import UNSCORED, pair_scores
from training.losses.ranking import ranking


@pytest.fixture(scope="module")
def network(trained):
    """With its config."""
    folder = ModelFolder.open(trained)
    return load_network(folder), folder.config


def by_the_paper(ram, originals, responses, steps):
    queries, total = originals, 0
    for step in range(steps):
        s = torch.tensor([[cosine_similarity(x, y, dim=0).relu() for y in responses] for x in queries])
        s = s / s.square().sum(dim=0).sqrt().clamp(min=1e-4)
        contexts = (9 * s).softmax(dim=1) @ responses
        total += cosine_similarity(originals, contexts).mean()
        if step + 1 < steps:
            gate, candidate = ram.distil(torch.cat([queries, contexts], dim=1)).chunk(2, dim=1)
            queries = gate.sigmoid() * queries + (1 - gate.sigmoid()) * candidate.tanh()
    return total


@torch.no_grad()
@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("variant", ["image", "text", "full"])
def test_the_score_is_the_papers_and_ignores_padding(network, variant, steps):
    torch.manual_seed(0)
    imram = Imram(ImramSettings(variant=variant, steps=steps, dimension=8), *network)
    regions, words = unit(torch.randn(5, 8)), unit(torch.randn(4, 8))
    expected = by_the_paper(imram.image_ram, regions, words, steps) if variant != "text" else 0
    expected += by_the_paper(imram.text_ram, words, regions, steps) if variant != "image" else 0
    padded = torch.cat([words, torch.zeros(3, 8)])
    assert imram.score(regions[None], padded[None]).item() == pytest.approx(expected.item(), abs=1e-4)


@torch.no_grad()
def test_with_enough_rivals_every_pair_is_scored(network):
    torch.manual_seed(0)
    imram, matches = Imram(ImramSettings(dimension=8), *network), torch.eye(6, dtype=torch.bool)
    regions, words = unit(torch.randn(6, 5, 8)), unit(torch.randn(6, 7, 8)) * torch.ones(6, 7).tril(1)[..., None]
    every = torch.stack([imram.score(regions, text[None]) for text in words], dim=1)
    torch.testing.assert_close(pair_scores(imram, regions, words, matches, 6), every)
    torch.testing.assert_close(pair_scores(imram, regions, words, matches, 0, hard=6), every)
    few = pair_scores(imram, regions, words, matches, 1)
    scored = few != UNSCORED
    assert scored[matches].all() and 12 <= scored.sum() <= 18
    torch.testing.assert_close(few[scored], every[scored])
    assert 0 < ranking(few, matches, 0.2, True) <= ranking(every, matches, 0.2, True) + 1e-5


@torch.no_grad()
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_both_ways_is_the_librarys_bidirectional_layer_without_its_padding(kind):
    ours, theirs, x = BothWays(kind, 3, 4), kind(3, 4, batch_first=True, bidirectional=True), torch.randn(1, 8, 3)
    back = {f"{name}_reverse": tensor for name, tensor in ours.back.state_dict().items()}
    theirs.load_state_dict(ours.onward.state_dict() | back)
    torch.testing.assert_close(torch.cat(ours(x, torch.arange(8)[None] < 5), dim=-1)[:, :5], theirs(x[:, :5])[0])
