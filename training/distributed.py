"""Several processes on one batch. Each runs the network on its share, and takes the losses over the whole."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Distributed:
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes files."""
        return self.rank == 0

    def share(self, count: int) -> slice:
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def gather(self, mine: Tensor, count: int) -> Tensor:
        """The `count` rows of all processes.

        Only this process's rows carry a gradient. It is multiplied by `size`, since `average` will divide by that.
        """
        if self.size == 1:
            return mine
        whole, share = mine.new_zeros(count, *mine.shape[1:]), self.share(count)
        whole[share] = mine.detach()
        distributed.all_reduce(whole)
        return torch.cat(
            [whole[: share.start], mine.detach() + self.size * (mine - mine.detach()), whole[share.stop :]]
        )

    def average(self, parameters: Iterable[Tensor]) -> None:
        """Every process has gradients for the same parameters, since all take the same losses."""
        if self.size > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.size
            distributed.all_reduce(flat)
            for gradient, part in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(part.view(gradient.shape))
