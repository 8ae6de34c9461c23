"""InfoNCE (van den Oord et al., 2018), in which every pair that shows one person is a positive."""

from torch import Tensor
from torch.nn import functional

from models.networks.base import unit


def cosines(images: Tensor, texts: Tensor) -> Tensor:
    """`[n, m]`. Stripes are laid end to end, so each meets only its own text branch."""
    return unit(images.flatten(1)) @ unit(texts.flatten(1)).T


def one_way(scores: Tensor, matches: Tensor, temperature: float) -> Tensor:
    """Scores and matches `[n, m]`. Each row picks among the columns."""
    return functional.cross_entropy(scores / temperature, matches / matches.sum(dim=1, keepdim=True))


def infonce(scores: Tensor, matches: Tensor, temperature: float) -> Tensor:
    return one_way(scores, matches, temperature) + one_way(scores.T, matches.T, temperature)
