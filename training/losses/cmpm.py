"""Cross-modal projection matching (Zhang and Lu, ECCV 2018)."""

import torch
from torch import Tensor

from models.networks.base import unit

EPSILON = 1e-8


def divergence(logits: Tensor, matches: Tensor) -> Tensor:
    """The mean over rows of KL(p || q): p is the softmax of a row, and q is even over its matches.

    A stack of logits gives the sum.
    """
    log_p = logits.float().log_softmax(dim=-1)
    q = matches / matches.sum(dim=1, keepdim=True)
    return (log_p.exp() * (log_p - torch.log(q + EPSILON))).sum() / len(matches)


def cmpm(images: Tensor, texts: Tensor, matches: Tensor) -> Tensor:
    """Images `[n, d]`, texts `[m, d]`, matches `[n, m]`. The query side keeps its length.

    Features with stripes, `[n, k, d]`, give the sum over the stripes.
    """
    x, z = images.float().movedim(0, -2), texts.float().movedim(0, -2)
    return divergence(x @ unit(z).mT, matches) + divergence(z @ unit(x).mT, matches.T)
