"""Cross-modal projection matching (Zhang and Lu, ECCV 2018)."""

import torch
from torch import Tensor

from models.networks.base import unit

EPSILON = 1e-8


def divergence(logits: Tensor, matches: Tensor) -> Tensor:
    """The mean over rows of KL(p || q): p is the softmax of a row, and q is even over its matches."""
    log_p = logits.float().log_softmax(dim=1)
    q = matches / matches.sum(dim=1, keepdim=True)
    return (log_p.exp() * (log_p - torch.log(q + EPSILON))).sum(dim=1).mean()


def cmpm(images: Tensor, texts: Tensor, matches: Tensor) -> Tensor:
    """Images `[n, d]`, texts `[m, d]`, matches `[n, m]`. The query side keeps its length.

    Features with stripes, `[n, k, d]`, give the sum over the stripes.
    """
    if images.ndim == 3:
        return torch.stack([cmpm(x, z, matches) for x, z in zip(images.unbind(1), texts.unbind(1), strict=True)]).sum()
    return divergence(images.float() @ unit(texts).T, matches) + divergence(texts.float() @ unit(images).T, matches.T)
