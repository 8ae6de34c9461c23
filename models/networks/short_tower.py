"""The first blocks of SigLIP 2's text tower, adapted to read without padding and to correct the lexicon."""

import copy
from typing import Any

from torch import Tensor, nn

from models.config import PersonSettings
from models.networks.base import standard
from models.networks.lora import add_lora

_HIDDEN = -1e4
# The correction is to a unit vector, for which the optimiser's steps would be too coarse.
_STEP = 0.1


class ShortTower(nn.Module):
    def __init__(self, tower: Any, settings: PersonSettings) -> None:
        super().__init__()
        self.positions = tower.embeddings.position_embedding
        # A copy, since the whole tower still teaches it and still reads what it cannot.
        self.blocks = copy.deepcopy(tower.encoder.layers[: settings.text_blocks])
        add_lora(self.blocks, settings.lora_rank)
        self.token = nn.Sequential(nn.Linear(tower.config.hidden_size, 2 * settings.head_width), nn.GELU())
        self.general = nn.Linear(2 * settings.head_width, settings.general_dimension, bias=False)
        nn.init.zeros_(self.general.weight)

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each token in its context `[n, t, hidden]`, and what to add to the text's general part."""
        tokens, hidden = words + self.positions.weight[: words.shape[1]], _HIDDEN * ~mask[:, None, None]
        for block in self.blocks:
            tokens = block(tokens, hidden)
        tokens, shares = standard(tokens), mask / mask.sum(dim=1, keepdim=True)
        return tokens, self.general((self.token(tokens) * shares[..., None]).sum(dim=1)) * _STEP
