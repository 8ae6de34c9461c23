"""Runs the network itself: on a GPU, and for validation while it trains."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from models.networks.base import Network, Tower, TwoTower
from models.runtime.base import Vectors


@torch.no_grad()
def run_tower(tower: Tower, device: torch.device | str, *inputs: np.ndarray) -> Sequence[Vectors]:
    outputs = tower.run(*(torch.tensor(array, device=device) for array in inputs))
    return [output.float().cpu().numpy() for output in outputs]


class EagerRuntime:
    def __init__(self, network: Network, heads: Sequence[TwoTower] = ()) -> None:
        self._network = network
        self._towers = {name: tower for module in (network, *heads) for name, tower in module.towers().items()}
        self._device = network.word_table.weight.device

    def run(self, tower: str, *inputs: np.ndarray) -> Sequence[Vectors]:
        return run_tower(self._towers[tower], self._device, *inputs)

    @torch.no_grad()
    def words(self, ids: NDArray[np.int64]) -> Vectors:
        return self._network.look_up(torch.tensor(ids, device=self._device)).cpu().numpy()
