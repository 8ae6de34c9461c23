"""The trained heads of `person`: soft stripes over a picture, and a Text-CNN with a branch for each."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.config import PersonSettings
from models.networks.base import standard, windows

HEADS = 8


class _PerStripe(nn.Module):
    """A separate linear map for each stripe: `[n, stripes, inputs]` to `[n, stripes, outputs]`."""

    def __init__(self, stripes: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(stripes, inputs, outputs) / inputs**0.5)

    def forward(self, x: Tensor) -> Tensor:
        return (x.transpose(0, 1) @ self.weight).transpose(0, 1)


class StripeHead(nn.Module):
    """Pools patches by attention that starts as horizontal stripes and learns to leave the background out."""

    def __init__(self, settings: PersonSettings, hidden: int, grid: tuple[int, int]) -> None:
        super().__init__()
        width, stripes = settings.head_width, settings.stripes
        rows, columns = grid
        heights = ((torch.arange(rows) + 0.5) / rows * stripes).repeat_interleave(columns)
        distance = heights[:, None] - (torch.arange(stripes) + 0.5)
        self.prior = nn.Parameter(-distance.square().repeat_interleave(HEADS, dim=1))
        self.patch = nn.Sequential(nn.Linear(2 * hidden, 2 * width), nn.GELU())
        self.attend = nn.Linear(2 * width, stripes * HEADS)
        self.norm = nn.Sequential(nn.LayerNorm(2 * width), nn.Dropout(settings.dropout))
        self.local = _PerStripe(stripes, 2 * width, settings.stripe_dimension)
        self.pooled = nn.Linear(hidden, stripes * settings.stripe_dimension)

    def patches(self, low: Tensor, high: Tensor) -> Tensor:
        """Joins the tokens `[n, p, hidden]` of two depths."""
        return self.patch(torch.cat([standard(low), standard(high)], dim=-1))

    def forward(self, patches: Tensor, places: Tensor, pooled: Tensor) -> Tensor:
        """Patches and their `places` in the grid, to `[n, stripes * d]`."""
        attention = (self.attend(patches) + self.prior[places]).softmax(dim=1).unflatten(2, (-1, HEADS))
        values = patches.unflatten(2, (HEADS, -1))
        stripes = (attention.permute(0, 3, 2, 1) @ values.transpose(1, 2)).transpose(1, 2).flatten(2)
        return self.local(self.norm(stripes)).flatten(1) + self.pooled(standard(pooled))


class _TextBlock(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.convolution = nn.Sequential(nn.Linear(3 * width, width), nn.GELU(), nn.Dropout(dropout))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.convolution(windows(self.norm(x) * mask, 3))


class TextHead(nn.Module):
    """Binds colours to garments with narrow convolutions, then max-pools one branch for each stripe."""

    def __init__(self, settings: PersonSettings, hidden: int) -> None:
        super().__init__()
        width, self.stripes = settings.head_width, settings.stripes
        pooled = self.stripes * width // 2
        self.token = nn.Linear(hidden, width)
        self.blocks = nn.ModuleList(_TextBlock(width, settings.dropout) for _ in range(2))
        self.branches = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, pooled))
        self.norm = nn.Sequential(nn.LayerNorm(pooled), nn.Dropout(settings.dropout))
        self.local = _PerStripe(self.stripes, width // 2, settings.stripe_dimension)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """Pretrained token vectors `[n, t, hidden]` to `[n, stripes * d]`."""
        return self.pool(self.convolve(words, mask), mask)

    def convolve(self, words: Tensor, mask: Tensor) -> Tensor:
        tokens = self.token(standard(words))
        for block in self.blocks:
            tokens = block(tokens, mask[..., None])
        return tokens

    def pool(self, tokens: Tensor, mask: Tensor) -> Tensor:
        pooled = self.norm((self.branches(tokens).relu() * mask[..., None]).amax(dim=1))
        return self.local(pooled.unflatten(1, (self.stripes, -1))).flatten(1)


class LatentReader(nn.Module):
    """Puts the text tower's latents beside the Text-CNN's tokens, and lets them all attend to each other once."""

    def __init__(self, settings: PersonSettings, hidden: int) -> None:
        super().__init__()
        width = settings.head_width
        self.latent = nn.Linear(hidden, width)
        self.norm = nn.LayerNorm(width)
        self.queries_keys_values = nn.Linear(width, 3 * width)
        self.out = nn.Sequential(nn.Linear(width, width), nn.Dropout(settings.dropout))

    def forward(self, tokens: Tensor, mask: Tensor, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Gives `[n, t + latents, width]`, and its mask."""
        tokens = torch.cat([tokens, self.latent(standard(latents))], dim=1)
        mask = torch.cat([mask, torch.ones_like(latents[..., 0], dtype=torch.bool)], dim=1)
        parts = self.queries_keys_values(self.norm(tokens)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], mask[:, None, None])
        return tokens + self.out(attended.transpose(1, 2).flatten(2)), mask
