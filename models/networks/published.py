"""CLIP (Radford et al., 2021) and SigLIP (Zhai et al., 2023; Tschannen et al., 2025), as published."""

import torch
from torch import Tensor

from models.config import PublishedSettings
from models.hub import base_folder, weights_digest
from models.networks.base import Features, Network
from models.networks.pretrained import load_base
from models.networks.siglip import siglip_text
from models.support.errors import PasserbyError


class Published(Network):
    settings: PublishedSettings

    def __init__(self, settings: PublishedSettings) -> None:
        super().__init__(settings)
        if settings.digest and settings.digest != weights_digest(base_folder(settings.source), settings.weights):
            raise PasserbyError(f"The weights in {settings.source} have changed. Put them back, or add it anew.")
        model = load_base(settings.source, settings.family, weights=settings.weights, attn_implementation="eager")
        self.model = model.requires_grad_(False)
        # The table can be half of all the weights, and half precision does not move a vector.
        self.word_table = model.text_model.embeddings.token_embedding.half()
        self._patch = model.vision_model.config.patch_size
        self._rows = settings.height // self._patch

    def standardised(self, pixels: Tensor) -> Tensor:
        """uint8 `[n, height, width, 3]` to float `[n, 3, height, width]`."""
        own = self.settings.preprocessing
        mean, deviation = (torch.tensor(values, device=pixels.device) for values in (own.mean, own.deviation))
        return ((pixels.float() * own.scale - mean) / deviation).permute(0, 3, 1, 2)


class Clip(Published):
    def image_features(self, stem: Tensor) -> Features:
        seen = self.model.vision_model(self.standardised(stem))
        patches = seen.last_hidden_state[:, 1:].unflatten(1, (self._rows, -1))
        return {"embedding": self.model.visual_projection(seen.pooler_output), "map": patches}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        """No token sees a later one, so the end token, which stands for the text, never sees the padding."""
        tower, places = self.model.text_model, torch.arange(stem.shape[1], device=stem.device)
        tokens = stem + tower.embeddings.position_embedding(places)
        causal = torch.where(places[None] > places[:, None], torch.finfo(stem.dtype).min, 0.0)[None, None]
        for block in tower.encoder.layers:
            tokens = block(tokens, causal)
        end = (tokens * (places == mask.sum(dim=1, keepdim=True) - 1)[..., None]).sum(dim=1)
        return {"embedding": self.model.text_projection(tower.final_layer_norm(end))}


class FixedSiglip(Published):
    def __init__(self, settings: PublishedSettings) -> None:
        super().__init__(settings)
        self.padding = torch.nn.Buffer(self.word_table.weight[settings.padding].float(), persistent=False)

    def image_features(self, stem: Tensor) -> Features:
        seen = self.model.vision_model(self.standardised(stem))
        return {"embedding": seen.pooler_output, "map": seen.last_hidden_state.unflatten(1, (self._rows, -1))}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        words = torch.where(mask[..., None], stem, self.padding)
        return {"embedding": siglip_text(self.model.text_model, words)}


class FlexibleSiglip(FixedSiglip):
    """NaFlex, at one shape."""

    def __init__(self, settings: PublishedSettings) -> None:
        super().__init__(settings)
        embeddings, grid = self.model.vision_model.embeddings, (self._rows, settings.width // self._patch)
        table = embeddings.position_embedding.weight.unflatten(0, (embeddings.position_embedding_size, -1))
        places = embeddings.resize_positional_embeddings(table, torch.tensor([grid]), grid[0] * grid[1])
        self.places = torch.nn.Buffer(places, persistent=False)

    def image_features(self, stem: Tensor) -> Features:
        tower, side = self.model.vision_model, self._patch
        cut = self.standardised(stem).unflatten(3, (-1, side)).unflatten(2, (-1, side))
        tokens = tower.embeddings.patch_embedding(cut.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)) + self.places
        for block in tower.encoder.layers:
            tokens = block(tokens, None)
        tokens = tower.post_layernorm(tokens)
        return {"embedding": tower.head(tokens), "map": tokens.unflatten(1, (self._rows, -1))}


FAMILIES: dict[str, type[Published]] = {"clip": Clip, "siglip": FixedSiglip, "siglip2": FlexibleSiglip}
