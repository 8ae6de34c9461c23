"""`person`: the dual-path idea on SigLIP 2.

A vector has two parts. The tuned part is learnt from pedestrians. The general part stays in SigLIP 2's
own space, so a text can still ask for things that no training caption mentions. The text path has two forms:
`LatentPerson` tunes the text tower, and `LexiconPerson`, which a CPU can train, leaves it as published.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.config import PersonSettings
from models.networks.base import Features, Network, Tower, standard, unit
from models.networks.latent_text import LatentText, ShortTower
from models.networks.lexicon import Lexicon
from models.networks.lora import add_lora
from models.networks.person_heads import LatentReader, StripeHead, TextHead
from models.networks.siglip import load_siglip, siglip_pixels, siglip_pool, siglip_text
from models.support.errors import PasserbyError


class Person(Network):
    """Levels: "tuned", the stripes end to end; "general"; and "embedding", which joins the two.

    `centre` is what all texts about garments have in common. Taken off a text's general part, it leaves what sets
    the garment apart.
    """

    settings: PersonSettings
    basis: Tensor
    places: Tensor
    centre: Tensor

    def __init__(self, settings: PersonSettings) -> None:
        super().__init__(settings)
        siglip = load_siglip(settings.backbone)
        self.vision, self.text = siglip.vision_model, siglip.text_model
        self.word_table = self.text.embeddings.token_embedding
        config = self.vision.config
        for name, most in (("tuned_blocks", config.num_hidden_layers), ("general_dimension", config.hidden_size)):
            if getattr(settings, name) > most:
                raise PasserbyError(f"The backbone allows {name} up to {most}.")
        self.frozen_blocks = config.num_hidden_layers - settings.tuned_blocks
        # Half way up, patches still hold plain colour and texture: the low-level feature.
        self.low_block = config.num_hidden_layers // 2
        for block in self.vision.encoder.layers[self.frozen_blocks :]:
            # Within 0.0005 of the tanh form that it replaces, and twice as fast to train.
            block.mlp.activation_fn = nn.GELU()
        if settings.tuned_blocks:
            add_lora(self.vision.encoder.layers[self.frozen_blocks :], settings.lora_rank)
            add_lora(self.vision.head.mlp, settings.lora_rank)

        # Picking the nearest trained positions keeps the stock accuracy; interpolating them loses much of it.
        side = config.image_size // config.patch_size
        self.grid = grid = settings.height // config.patch_size, settings.width // config.patch_size
        rows, columns = (torch.linspace(0, side - 1, count).round().long() for count in grid)
        self.register_buffer("places", (rows[:, None] * side + columns).flatten(), persistent=False)
        # The text tower's last matrix has almost no rank beyond 640, so no query can see the other directions.
        last = torch.cat([self.text.head.weight * self.text.final_layer_norm.weight, self.text.head.bias[:, None]], 1)
        self.register_buffer("basis", torch.linalg.svd(last)[0][:, : settings.general_dimension].contiguous())
        self.centred = settings.centred or bool(settings.text_tower)
        self.register_buffer("centre", torch.zeros(settings.general_dimension), persistent=self.centred)

        self.stripe_head = StripeHead(settings, config.hidden_size, grid)
        self.text_head = TextHead(settings, self.text.config.hidden_size)

    def hold(self) -> None:
        self.frozen_blocks = max(self.frozen_blocks, self.low_block)
        self.freeze(self.vision.encoder.layers[: self.frozen_blocks])

    def image_stem(self, pixels: Tensor) -> Tensor:
        embeddings = self.vision.embeddings
        tokens = embeddings.patch_embedding(siglip_pixels(pixels)).flatten(2).transpose(1, 2)
        tokens = (tokens + embeddings.position_embedding.weight[self.places].to(tokens.dtype)).contiguous()
        low, tokens = self._run_blocks(tokens, tokens, range(self.frozen_blocks))
        return torch.stack([low, tokens], dim=2) if self.frozen_blocks > self.low_block else tokens[:, :, None]

    def image_features(self, stem: Tensor) -> Features:
        count, patches = stem.shape[:2]
        places = torch.arange(patches, device=stem.device)
        if self.training and self.settings.token_dropout:
            # Works like random erasing, and shortens the step by as much as it drops.
            kept = round(patches * (1 - self.settings.token_dropout))
            places = torch.rand(count, patches, device=stem.device).argsort(dim=1)[:, :kept]
            stem = stem[torch.arange(count, device=stem.device)[:, None], places]
        tuned_blocks = range(self.frozen_blocks, len(self.vision.encoder.layers))
        low, tokens = self._run_blocks(stem[:, :, 0], stem[:, :, -1], tuned_blocks)
        tokens = self.vision.post_layernorm(tokens)
        pooled = siglip_pool(self.vision.head, tokens)
        joined = self.stripe_head.patches(low, tokens)
        features = self._features(self.stripe_head(joined, places, pooled), pooled @ self.basis, 1.0)
        if not self.training:
            features["map"] = torch.cat([standard(joined), standard(tokens)], dim=-1).unflatten(1, self.grid)
        return features

    def general_image(self, pixels: Tensor) -> Tensor:
        """The general part alone, from every patch."""
        tokens = self.image_stem(pixels)[:, :, -1]
        _, tokens = self._run_blocks(tokens, tokens, range(self.frozen_blocks, len(self.vision.encoder.layers)))
        return siglip_pool(self.vision.head, self.vision.post_layernorm(tokens)) @ self.basis

    def general_text(self, words: Tensor, mask: Tensor) -> Tensor:
        """The text tower's own answer, as a general part, for texts padded to `max_tokens`."""
        raise NotImplementedError

    def _run_blocks(self, low: Tensor, tokens: Tensor, blocks: range) -> tuple[Tensor, Tensor]:
        """Run some image blocks, picking up the low-level feature if it is among them."""
        for index in blocks:
            tokens = self.vision.encoder.layers[index](tokens, None)
            if index + 1 == self.low_block:
                low = tokens
        return low, tokens

    @staticmethod
    def _features(tuned: Tensor, general: Tensor, share: float) -> Features:
        embedding = torch.cat([unit(tuned), share * unit(general)], dim=-1)
        return {"tuned": tuned, "general": general, "embedding": embedding}


class LexiconPerson(Person):
    """A lexicon stands in for the text tower, which is kept as the tower "general" for unfamiliar words."""

    def __init__(self, settings: PersonSettings) -> None:
        super().__init__(settings)
        word_width = self.text.config.hidden_size if settings.lexicon_words else 0
        self.lexicon = Lexicon(settings.lexicon_size, settings.general_dimension, word_width)
        self.short_tower = settings.short_tower and ShortTower(self.text, settings.short_tower, settings.max_tokens)
        if self.short_tower:
            self.freeze(self.short_tower)

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        general = unit(self.lexicon(ids, stem, mask)) - self.centre
        return self._features(self.text_head(stem, mask), general, self.settings.general_share)

    def general_text(self, words: Tensor, mask: Tensor) -> Tensor:
        return siglip_text(self.text, words) @ self.basis

    def short_text(self, words: Tensor, mask: Tensor) -> Tensor:
        """Nearly the same as `general_text` for a few words, which need no padding."""
        assert self.short_tower
        return self.short_tower(words, mask) @ self.basis

    def towers(self) -> dict[str, Tower]:
        def centred(name: str, read: Callable[[Tensor, Tensor], Tensor]) -> dict[str, Tower]:
            return {name: self._text_tower(name, lambda _, words, mask: unit(read(words, mask)) - self.centre)}

        short = centred("short", self.short_text) if self.short_tower else {}
        return super().towers() | centred("general", self.general_text) | short


class LatentPerson(Person):
    """Every text goes through the short form of the text tower, which feeds both parts."""

    def __init__(self, settings: PersonSettings) -> None:
        super().__init__(settings)
        assert settings.text_tower
        self.latent_text = LatentText(self.text, settings.text_tower, settings.max_tokens)
        self.latent_reader = LatentReader(settings, self.text.config.hidden_size)

    def hold(self) -> None:
        super().hold()
        self.freeze(self.text, self.latent_text)

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        latents, answer = self.latent_text(self.text, stem, mask)
        tuned = self.text_head.pool(*self.latent_reader(self.text_head.convolve(stem, mask), mask, latents))
        general = answer @ self.basis
        return self._features(tuned, unit(general) - self.centre, self.settings.general_share) | {"general": general}

    def general_text(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.latent_text(self.text, words, mask)[1] @ self.basis
