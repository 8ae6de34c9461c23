"""The dual-path network: ResNet-50 with PCB stripes, and a frozen BERT under a multi-branch Text-CNN.

After Mo Chengjian's text-to-person retrieval network, which follows TIPCB (Chen et al.).
"""

from typing import Self

import torch
from torch import Tensor, nn

from models.config import DualPathSettings
from models.networks.base import IMAGENET_DEVIATION, IMAGENET_MEAN, Features, Network, standardise, windows
from models.networks.pretrained import load_base
from models.support.errors import PasserbyError


class _TokenConvolution(nn.Module):
    """A convolution over `[n, tokens, channels]` with batch normalisation.

    It is written as a matrix product, which is the one operation that the CPU runtime quantises.
    """

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.linear = nn.Linear(inputs * width, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(windows(x, self.width) if self.width > 1 else x).flatten(0, 1)).unflatten(
            0, x.shape[:2]
        )


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _TokenConvolution(inputs, inner, 1),
            nn.ReLU(),
            _TokenConvolution(inner, inner, 3),
            nn.ReLU(),
            _TokenConvolution(inner, outputs, 1),
        )
        self.shortcut = nn.Identity() if inputs == outputs else _TokenConvolution(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def _branch(settings: DualPathSettings, low: int, high: int) -> nn.Module:
    """With no bottlenecks there is no Text-CNN: each token is only brought to a stripe's size."""
    layers = [_Bottleneck(high if depth else low, settings.inner_width, high) for depth in range(settings.bottlenecks)]
    return nn.Sequential(*layers) if layers else nn.Sequential(_TokenConvolution(low, high, 1), nn.ReLU())


class DualPath(Network):
    """Levels: "low" `[n, 1024]`, "local" `[n, stripes, 2048]` and "embedding", the global `[n, 2048]`."""

    frozen_text = True

    def __init__(self, settings: DualPathSettings) -> None:
        super().__init__(settings)
        self.frozen_blocks = int(settings.frozen)
        self.stripes = settings.stripes
        self.resnet = load_base(settings.image_backbone, "resnet").requires_grad_(not settings.frozen)
        for layer in self.resnet.encoder.stages[-1].modules():
            if isinstance(layer, nn.Conv2d):
                layer.stride = (1, 1)
        rows = -(-settings.height // 2 ** len(self.resnet.encoder.stages))
        if rows % self.stripes:
            raise PasserbyError(
                f"A height of {settings.height} gives {rows} rows, which {self.stripes} stripes do not divide."
            )
        self.bert = load_base(settings.text_backbone, "bert", add_pooling_layer=False).requires_grad_(False)
        self.word_table = self.bert.embeddings.word_embeddings
        *_, low, high = self._channels = self.resnet.config.hidden_sizes
        self.image_low, self.image_high = (
            _TokenConvolution(inputs, settings.dimension, 1) if settings.dimension else nn.Identity()
            for inputs in (low, high)
        )
        low, high = settings.dimension or low, settings.dimension or high
        self.text_low = nn.Sequential(_TokenConvolution(self.bert.config.hidden_size, low, 1), nn.ReLU())
        self.branches = nn.ModuleList(_branch(settings, low, high) for _ in range(self.stripes))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Frozen means no dropout and no new statistics either.
        self.bert.eval()
        self.resnet.train(mode and not self.frozen_blocks)
        return self

    def image_stem(self, pixels: Tensor) -> Tensor:
        return torch.cat(self._maps(pixels), dim=-1) if self.frozen_blocks else pixels

    def text_stem(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.bert(inputs_embeds=words, attention_mask=mask).last_hidden_state

    def image_features(self, stem: Tensor) -> Features:
        low, high = stem.split(self._channels[-2:], dim=-1) if self.frozen_blocks else self._maps(stem)
        local = self.image_high(high.flatten(1, 2)).unflatten(1, (self.stripes, -1)).amax(dim=2)
        low = self.image_low(low.flatten(1, 2)).amax(dim=1)
        return {"low": low, "local": local, "embedding": local.amax(dim=1), "map": high}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        low = self.text_low(stem)
        local = torch.stack([branch(low).amax(dim=1) for branch in self.branches], dim=1)
        return {"low": low.amax(dim=1), "local": local, "embedding": local.amax(dim=1)}

    def _maps(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Stages 3 and 4, each `[n, rows, columns, channels]`."""
        *early, last = self.resnet.encoder.stages
        low = self.resnet.embedder(standardise(pixels, IMAGENET_MEAN, IMAGENET_DEVIATION))
        for stage in early:
            low = stage(low)
        return low.permute(0, 2, 3, 1), last(low).permute(0, 2, 3, 1)
