"""Similarity distribution matching (Jiang and Ye, CVPR 2023): CMPM's divergence, on cosines at a temperature."""

from torch import Tensor

from training.losses.cmpm import divergence
from training.losses.infonce import cosines


def sdm(images: Tensor, texts: Tensor, matches: Tensor, temperature: float) -> Tensor:
    """Images `[n, d]`, texts `[m, d]`, matches `[n, m]`."""
    logits = cosines(images, texts) / temperature
    return divergence(logits, matches) + divergence(logits.T, matches.T)
