"""Low-rank adaptation (Hu et al., 2021): a frozen matrix `W` is used as `W + up @ down`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Adapted(torch.autograd.Function):
    """Multiplies by the merged matrix, yet never forms that matrix's gradient.

    Two branches added together, the usual form, cost a CPU several more passes over the activations.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, down: Tensor, up: Tensor) -> Tensor:
        merged = torch.addmm(weight, up, down)
        x = x.to(merged.dtype)
        ctx.save_for_backward(x, merged, down.to(x.dtype), up.to(x.dtype))
        return functional.linear(x, merged, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, merged, down, up = ctx.saved_tensors
        rows, grads = x.flatten(0, -2), grad.flatten(0, -2)
        grad_x = grad @ merged if ctx.needs_input_grad[0] else None
        return grad_x, None, None, (grads @ up).T @ rows, grads.T @ (rows @ down.T)


class LoraLinear(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.lora_down = nn.Parameter(torch.randn(rank, base.in_features) / base.in_features**0.5)
        self.lora_up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return _Adapted.apply(x, self.base.weight, self.base.bias, self.lora_down, self.lora_up)


def add_lora(module: nn.Module, rank: int) -> None:
    """Adapt every linear layer inside `module`."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, LoraLinear(layer, rank))


@torch.no_grad()
def merge_lora(module: nn.Module) -> None:
    """Fold the adapters into their matrices, after which they cost nothing."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, LoraLinear):
            layer.base.weight.addmm_(layer.lora_up, layer.lora_down)
            module.set_submodule(name, layer.base)
