"""Runs the network itself: on a GPU, and for validation while it trains."""

import numpy as np
import torch
from numpy.typing import NDArray

from models.networks.base import Network
from models.runtime.base import Vectors


class EagerRuntime:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._towers = network.towers()
        self._device = network.word_table.weight.device

    @torch.no_grad()
    def images(self, pixels: NDArray[np.uint8]) -> Vectors:
        return self._towers["image"](torch.tensor(pixels, device=self._device)).cpu().numpy()

    @torch.no_grad()
    def texts(self, tower: str, ids: NDArray[np.int64], mask: NDArray[np.bool_]) -> Vectors:
        tokens, real = (torch.tensor(array, device=self._device) for array in (ids, mask))
        return self._towers[tower](tokens, self._network.look_up(tokens), real).cpu().numpy()
