"""MobileNetV3-Large (Howard and others, 2019) without its classifier. Its tensors have timm's names."""

from torch import Tensor, nn
from torch.nn import functional

# For each block after the first: kernel, inner width, outer width, stride, and the width of its gate (0 for none).
_STAGES = (
    ((3, 64, 24, 2, 0), (3, 72, 24, 1, 0)),
    ((5, 72, 40, 2, 24), (5, 120, 40, 1, 32), (5, 120, 40, 1, 32)),
    ((3, 240, 80, 2, 0), (3, 200, 80, 1, 0), (3, 184, 80, 1, 0), (3, 184, 80, 1, 0)),
    ((3, 480, 112, 1, 120), (3, 672, 112, 1, 168)),
    ((5, 672, 160, 2, 168), (5, 960, 160, 1, 240), (5, 960, 160, 1, 240)),
)
_STEM_WIDTH, _RELU_STAGES = 16, 2
# The widths of the feature maps at strides 8, 16 and 32.
WIDTHS = (40, 112, 160)


def _depthwise(width: int, kernel: int, stride: int) -> nn.Conv2d:
    return nn.Conv2d(width, width, kernel, stride, kernel // 2, groups=width, bias=False)


class _Separable(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _depthwise(width, 3, 1), nn.BatchNorm2d(width)
        self.conv_pw, self.bn2 = nn.Conv2d(width, width, 1, bias=False), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bn2(self.conv_pw(self.bn1(self.conv_dw(x)).relu()))


class _SqueezeExcite(nn.Module):
    def __init__(self, width: int, gate: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(width, gate, 1), nn.Conv2d(gate, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.hardsigmoid(self.conv_expand(self.conv_reduce(x.mean((2, 3), keepdim=True)).relu()))


class _InvertedResidual(nn.Module):
    def __init__(self, width: int, shape: tuple[int, ...], activation: nn.Module) -> None:
        super().__init__()
        kernel, inner, outer, stride, gate = shape
        self.conv_pw, self.bn1 = nn.Conv2d(width, inner, 1, bias=False), nn.BatchNorm2d(inner)
        self.conv_dw, self.bn2 = _depthwise(inner, kernel, stride), nn.BatchNorm2d(inner)
        self.se = _SqueezeExcite(inner, gate) if gate else nn.Identity()
        self.conv_pwl, self.bn3 = nn.Conv2d(inner, outer, 1, bias=False), nn.BatchNorm2d(outer)
        self.activation, self.has_shortcut = activation, stride == 1 and width == outer

    def forward(self, x: Tensor) -> Tensor:
        inner = self.activation(self.bn2(self.conv_dw(self.activation(self.bn1(self.conv_pw(x))))))
        outer = self.bn3(self.conv_pwl(self.se(inner)))
        return x + outer if self.has_shortcut else outer


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, _STEM_WIDTH, 3, 2, 1, bias=False), nn.BatchNorm2d(_STEM_WIDTH)
        self.blocks, width = nn.ModuleList([nn.Sequential(_Separable(_STEM_WIDTH))]), _STEM_WIDTH
        for number, shapes in enumerate(_STAGES):
            self.blocks.append(stage := nn.Sequential())
            for shape in shapes:
                stage.append(_InvertedResidual(width, shape, nn.ReLU() if number < _RELU_STAGES else nn.Hardswish()))
                width = shape[2]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Standardised `[n, 3, height, width]` to the feature maps at strides 8, 16 and 32."""
        maps = [functional.hardswish(self.bn1(self.conv_stem(pictures)))]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return maps[3], maps[5], maps[6]
