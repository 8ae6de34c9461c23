"""The light detector's network: MobileNetV3 and a feature pyramid, which guess a person in every cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.detection.mobilenet import WIDTHS, MobileNet
from models.networks.base import IMAGENET_DEVIATION, IMAGENET_MEAN, Tower, standardise

# The side of a cell, in pixels.
CELL = 8
# The widths of the pyramid at strides 16 and 32, and at 8.
_COARSE, _FINE = 96, 64
# A box's four distances from its cell are this many pixels times the exponentials of the outputs.
_USUAL_REACH = 24.0
# Nearly every cell is empty, and training starts by saying so.
_EMPTY_LOGIT = -4.6


def _convolution(width: int, new_width: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, new_width, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(new_width), nn.ReLU()
    )


class LightNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.at_32 = nn.Sequential(_convolution(WIDTHS[2], _COARSE), _convolution(_COARSE, _COARSE))
        self.into_16, self.at_16 = _convolution(WIDTHS[1], _COARSE, 1), _convolution(_COARSE, _COARSE)
        self.down_to_8, self.into_8 = _convolution(_COARSE, _FINE), _convolution(WIDTHS[0], _FINE, 1)
        self.at_8 = nn.Sequential(_convolution(_FINE, _FINE), _convolution(_FINE, _FINE))
        self.guess = nn.Conv2d(_FINE, 5, 1)
        nn.init.normal_(self.guess.weight, std=0.01)
        self.guess.bias = nn.Parameter(torch.tensor([_EMPTY_LOGIT, 0, 0, 0, 0]))

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 `[n, height, width, 3]` to `[n, 5, rows, columns]`: a logit, and four log distances."""
        fine, middle, coarse = self.backbone(standardise(pixels, IMAGENET_MEAN, IMAGENET_DEVIATION))
        middle = self.at_16(self.into_16(middle) + functional.interpolate(self.at_32(coarse), scale_factor=2))
        fine = self.at_8(self.into_8(fine) + functional.interpolate(self.down_to_8(middle), scale_factor=2))
        return self.guess(fine)

    def people(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """Each cell's logit `[n, cells]`, and its box in pixels `[n, cells, 4]`."""
        return decoded(self(pixels))[:2]

    def tower(self) -> Tower:
        return Tower(self.people, ((torch.zeros(1, 256, 320, 3, dtype=torch.uint8), (1, 2)),))


def decoded(outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's logit `[n, cells]`, its box's corners in pixels `[n, cells, 4]`, and its middle `[cells, 2]`."""
    rows, columns = (torch.arange(side, device=outputs.device) for side in outputs.shape[2:])
    middles = (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1) + 0.5) * CELL
    cells = outputs.float().flatten(2).transpose(1, 2)
    reach = _USUAL_REACH * cells[..., 1:].exp()
    return cells[..., 0], torch.cat([middles - reach[..., :2], middles + reach[..., 2:]], dim=-1), middles
