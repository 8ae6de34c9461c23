"""The dual-path network: ResNet-50 with PCB stripes, and a frozen BERT under a multi-branch Text-CNN.

After Mo Chengjian's text-to-person retrieval network, which follows TIPCB (Chen et al.).
"""

from typing import Self

import torch
from torch import Tensor, nn

from models.config import DualPathSettings
from models.errors import PasserbyError
from models.networks.base import Features, Network, standardise, windows
from models.networks.pretrained import load_base

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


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
        return self.norm(self.linear(windows(x, self.width)).flatten(0, 1)).unflatten(0, x.shape[:2])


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


class DualPath(Network):
    """Levels: "low" `[n, 1024]`, "local" `[n, stripes, 2048]` and "embedding", the global `[n, 2048]`."""

    def __init__(self, settings: DualPathSettings) -> None:
        super().__init__()
        self.stripes = settings.stripes
        self.resnet = load_base(settings.image_backbone, "resnet")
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
        *_, low, high = self.resnet.config.hidden_sizes
        self.text_low = nn.Sequential(_TokenConvolution(self.bert.config.hidden_size, low, 1), nn.ReLU())
        self.branches = nn.ModuleList(
            nn.Sequential(
                *(
                    _Bottleneck(high if depth else low, settings.inner_width, high)
                    for depth in range(settings.bottlenecks)
                )
            )
            for _ in range(self.stripes)
        )

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Frozen means no dropout either.
        self.bert.eval()
        return self

    def image_features(self, stem: Tensor) -> Features:
        *early, last = self.resnet.encoder.stages
        low = self.resnet.embedder(standardise(stem, IMAGENET_MEAN, IMAGENET_DEVIATION))
        for stage in early:
            low = stage(low)
        local = last(low).unflatten(2, (self.stripes, -1)).amax(dim=(3, 4)).transpose(1, 2)
        return {"low": low.amax(dim=(2, 3)), "local": local, "embedding": local.amax(dim=1)}

    def text_features(self, ids: Tensor, words: Tensor, mask: Tensor) -> Features:
        low = self.text_low(self.bert(inputs_embeds=words, attention_mask=mask).last_hidden_state)
        local = torch.stack([branch(low).amax(dim=1) for branch in self.branches], dim=1)
        return {"low": low.amax(dim=1), "local": local, "embedding": local.amax(dim=1)}
