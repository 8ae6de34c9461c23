"""IMRAM (Chen et al., CVPR 2020): scores one picture against one text, region by word, in several steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.config import ImramSettings, ModelConfig
from models.networks.base import Features, Network, Tower, TwoTower, standard, unit
from models.networks.recurrent import BothWays

_MASKED, _SOFTNESS = -1e4, 0.02


def attend(x: Tensor, y: Tensor, sharpness: float) -> Tensor:
    """For each of `x` `[n, i, d]`, weights over the unit vectors `y` `[n, j, d]`. Rows of zeros are padding."""
    similarity = (unit(x) @ y.mT).relu()
    similarity = similarity * similarity.square().sum(dim=-2, keepdim=True).clamp(min=1e-8).rsqrt()
    return (sharpness * similarity + _MASKED * ~_real(y).mT).softmax(dim=-1)


def _real(x: Tensor) -> Tensor:
    return x.detach().abs().amax(dim=-1, keepdim=True) > 0


class Ram(nn.Module):
    """A recurrent attention memory. It gives the sum over its steps of the mean cosine of `x` and its context."""

    def __init__(self, settings: ImramSettings) -> None:
        super().__init__()
        self.steps, self.sharpness = settings.steps, settings.sharpness
        # The gate and the candidate in one matrix. A single step never updates its queries.
        self.distil = nn.Linear(2 * settings.dimension, 2 * settings.dimension) if settings.steps > 1 else None

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        queries, real, agreement = x, _real(x), []
        for step in range(1, self.steps + 1):
            context = attend(queries, y, self.sharpness) @ y
            agreement.append((x * unit(context)).sum(dim=(-2, -1)))
            if self.distil and step < self.steps:
                gate, candidate = self.distil(torch.cat([queries.expand_as(context), context], dim=-1)).chunk(2, -1)
                gate = gate.sigmoid()
                queries = (gate * queries + (1 - gate) * candidate.tanh()) * real
        return torch.stack(agreement).sum(dim=0) / real.sum(dim=(-2, -1))


class Imram(TwoTower):
    """The image stem is a network's regions. Levels: "parts", a picture's regions or a text's words, and their mean."""

    typical: Tensor

    def __init__(self, settings: ImramSettings, network: Network, config: ModelConfig) -> None:
        super().__init__()
        self.sharpness, self._max_tokens = settings.sharpness, config.network.max_tokens
        vectors, self._example = network.example
        # Not IMRAM's own: cluster centres of the training captions, by which a picture's hubness is judged.
        width = config.projector.dimension if config.projector else vectors.shape[1]
        self.register_buffer("typical", torch.zeros(settings.typical_texts, width))
        self.word_table = network.word_table
        (_, regions, channels), dimension = self._example.shape, settings.dimension
        self.region = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(channels, dimension))
        self.place = nn.Parameter(torch.zeros(regions, dimension))
        self.word = nn.Sequential(nn.Linear(self.word_table.embedding_dim, 2 * dimension), nn.Dropout(settings.dropout))
        self.gru = BothWays(nn.GRU, 2 * dimension, dimension)
        self.image_ram = Ram(settings) if settings.variant != "text" else None
        self.text_ram = Ram(settings) if settings.variant != "image" else None

    def regions(self, stem: Tensor) -> Tensor:
        return unit(self.region(standard(stem)) + self.place)

    def words(self, vectors: Tensor, mask: Tensor) -> Tensor:
        onward, back = self.gru(self.word(standard(vectors)), mask)
        return unit(onward + back) * mask[..., None]

    def score(self, regions: Tensor, words: Tensor) -> Tensor:
        """`[n, regions, d]` and `[n or 1, tokens, d]` to `[n]`."""
        sides = ((self.image_ram, regions, words), (self.text_ram, words, regions))
        return torch.stack([ram(x, y) for ram, x, y in sides if ram]).sum(dim=0)

    def image_features(self, stem: Tensor) -> Features:
        regions = self.regions(stem)
        return {"parts": regions, "embedding": regions.mean(dim=1)}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        words = self.words(stem, mask)
        padded = functional.pad(words, (0, 0, 0, self._max_tokens - words.shape[1]))
        return {"parts": padded, "embedding": words.sum(dim=1) / mask.sum(dim=1, keepdim=True)}

    def towers(self) -> dict[str, Tower]:
        def rerank(stored: Tensor, vectors: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
            regions, words = unit(stored), self.words(vectors, mask)
            return self.score(regions, words), attend(words, regions, self.sharpness)

        def compare(vectors: Tensor) -> tuple[Tensor, ...]:
            return _SOFTNESS * (vectors @ self.typical.T / _SOFTNESS).logsumexp(dim=1), vectors @ vectors.T

        words = torch.zeros(1, 7, self.word_table.embedding_dim)
        text = ((words, (1,)), (torch.ones(1, 7, dtype=torch.bool), (1,)))
        return {
            "regions": Tower(lambda stem: (self.regions(stem),), ((self._example, (0,)),)),
            "compare": Tower(compare, ((torch.zeros(2, self.typical.shape[1]), (0,)),)),
            "rerank": Tower(rerank, ((torch.ones(2, *self.place.shape), (0,)), *text)),
        }
