"""The optimiser, its schedule, and the moving average of the weights."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from training.recipe import Optimiser


def build_optimiser(module: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            adapter_rate = settings.text_lora_rate if ".text." in name else settings.lora_rate
            rate = adapter_rate if ".lora_" in name else settings.learning_rate
            # AdamW's decay is strong, and on norms and biases it only does harm.
            decay = settings.weight_decay if settings.kind == "adam" or parameter.ndim > 1 else 0.0
            groups.setdefault((rate, decay), []).append(parameter)
    kind = torch.optim.Adam if settings.kind == "adam" else torch.optim.AdamW
    return kind(
        [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()], fused=True
    )


def rate_factor(settings: Optimiser, step: int, steps: int) -> float:
    """The share of the peak rate for `step`, which counts from 0."""
    warm = settings.warmup * steps
    if step + 1 < warm:
        return (step + 1) / warm
    if settings.drop_at is not None:
        return 0.1 if step >= settings.drop_at * steps else 1.0
    return (1 + math.cos(math.pi * max(0, step - warm) / max(1, steps - warm))) / 2


class WeightAverage:
    """An exponential moving average over about `span` steps. A span of 1 is the latest weights."""

    def __init__(self, module: nn.Module, span: float) -> None:
        self._parameters = [p for p in module.parameters() if p.requires_grad] if span > 1 else []
        self._span = span
        self.weights = [parameter.detach().clone() for parameter in self._parameters]

    @torch.no_grad()
    def update(self, step: int) -> None:
        if self.weights:
            # A shorter span at first, or the starting weights would linger.
            get_ema_multi_avg_fn(1 - 1 / min(self._span, 1 + step / 8))(self.weights, self._parameters, step)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for average, parameter in zip(self.weights, self._parameters, strict=True):
            average.data, parameter.data = parameter.data, average.data
