"""SigLIP 2's text tower in a short form, at about a quarter of its cost.

The published tower pads every text to 64 tokens and does its work in the padding. After the first block, the text's
own tokens are so long that later blocks hardly move them, and the same holds for a few places of the padding, the
sinks. So those are only read from, and just a few other places of the padding, the latents, go through every block.
"""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.config import LatentTextSettings
from models.networks.lora import add_lora
from models.support.errors import PasserbyError
from models.text import PADDING

_HIDDEN = -1e4


class LatentText(nn.Module):
    """`tower` is given adapters, and stays its owner's."""

    def __init__(self, tower: Any, settings: LatentTextSettings, max_tokens: int) -> None:
        super().__init__()
        places = [*settings.sinks, *settings.latents]
        if max(places) >= max_tokens:
            raise PasserbyError(f"The text tower's latents and sinks must be places below max_tokens, {max_tokens}.")
        self._sinks, self._max_tokens = len(settings.sinks), max_tokens
        self.start = nn.Parameter(_padding(tower)[places].clone())
        add_lora(tower, settings.lora_rank)

    def forward(self, tower: Any, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Token vectors `[n, t, hidden]` to the latents `[n, latents, hidden]` and the tower's answer `[n, d]`."""
        count, length = mask.shape
        positions = tower.embeddings.position_embedding.weight[: self._max_tokens]
        room = self._max_tokens - length
        # The first block reads all the padding, as in the published tower.
        is_text = functional.pad(mask.float(), (0, room))[..., None]
        padded = is_text * (functional.pad(words, (0, 0, 0, room)) + positions)
        padded = padded + (1 - is_text) * _padding(tower)[: self._max_tokens]
        first, *later = tower.encoder.layers
        tokens = torch.cat([words + positions[:length], self.start.expand(count, -1, -1)], dim=1)
        tokens = _read(first, tokens, padded, None)
        memory, latents = tokens[:, : length + self._sinks], tokens[:, length + self._sinks :]
        bias = functional.pad(_HIDDEN * (~mask).float(), (0, len(self.start)))[:, None, None]
        for block in later:
            latents = _read(block, latents, torch.cat([memory, latents], dim=1), bias)
        latents = tower.final_layer_norm(latents)
        return latents, tower.head(latents[:, -1])


class ShortTower(nn.Module):
    """The short form beside the published one. Its adapters go into a copy, which shares only the token vectors."""

    def __init__(self, published: Any, settings: LatentTextSettings, max_tokens: int) -> None:
        super().__init__()
        self.tower = deepcopy(published, {id(published.embeddings): published.embeddings})
        self.latent_text = LatentText(self.tower, settings, max_tokens)
        self.taught = [parameter for parameter in self.parameters() if parameter.requires_grad]

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.latent_text(self.tower, words, mask)[1]


def _padding(tower: Any) -> Tensor:
    embeddings = tower.embeddings
    return embeddings.token_embedding.weight[PADDING].float() + embeddings.position_embedding.weight


def _read(block: Any, readers: Tensor, memory: Tensor, bias: Tensor | None) -> Tensor:
    """One block of the tower, in which only `readers` attend to `memory` and are changed."""
    attention, memory = block.self_attn, block.layer_norm1(memory)
    queries, keys, values = (
        part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
        for part in (attention.q_proj(block.layer_norm1(readers)), attention.k_proj(memory), attention.v_proj(memory))
    )
    logits = (queries * attention.scale) @ keys.mT
    weights = (logits if bias is None else logits + bias).softmax(dim=-1)
    readers = readers + attention.out_proj((weights @ values).transpose(1, 2).flatten(2))
    return readers + block.mlp(block.layer_norm2(readers))
