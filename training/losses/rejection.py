"""Learns from results that a user marked as wrong."""

from torch import Tensor


def rejection(wrong: Tensor, right: Tensor, margin: float) -> Tensor:
    """Cosines of the pairs marked wrong `[w]` must stay `margin` below the mean of those that match `[m]`."""
    return (wrong - right.mean().detach() + margin).relu().sum() / max(len(wrong), 1)
