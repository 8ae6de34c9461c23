"""A stand-in for the pretrained text tower that costs almost nothing: a vector for each common token and pair."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.networks.base import unit

_RIDGE = 0.1
_ROWS_AT_ONCE = 256
_PAIR, _UNUSED, _PADDING = 1 << 24, -1, -2


class Lexicon(nn.Module):
    """A text's vector is the sum over its terms, divided by the root of its length.

    With a `word_width`, its tokens' pretrained vectors count too, so that a token that is no term still has a say.
    """

    terms: Tensor
    vectors: Tensor
    mean: Tensor

    def __init__(self, size: int, dimension: int, word_width: int = 0) -> None:
        super().__init__()
        self.register_buffer("terms", torch.full((size,), _UNUSED))
        self.register_buffer("vectors", torch.zeros(size + word_width, dimension))
        self.register_buffer("mean", torch.zeros(dimension))

    @property
    def fitted(self) -> bool:
        return bool((self.terms != _UNUSED).any())

    def forward(self, ids: Tensor, words: Tensor, mask: Tensor) -> Tensor:
        return self._features(ids, words, mask) @ self.vectors + self.mean

    def fit(self, ids: Tensor, mask: Tensor, targets: Tensor, look_up: Callable[[Tensor], Tensor]) -> None:
        """Ridge regression of `targets` `[n, d]` on the commonest terms of the texts."""
        ids, mask, targets = (tensor.to(self.terms.device) for tensor in (ids, mask, targets))
        found = _terms(ids, mask)
        terms, counts = found[found != _PADDING].unique(return_counts=True)
        # A rare word says more about a person than a common pair of words does.
        merit = counts * torch.where(terms < _PAIR, 4, 1)
        common = terms[merit.argsort(descending=True, stable=True)[: len(self.terms)]]
        self.terms[: len(common)] = common
        self.mean.copy_(targets.mean(dim=0))
        gram, sums = _RIDGE * torch.eye(len(self.vectors), device=ids.device), torch.zeros_like(self.vectors)
        for rows in torch.arange(len(ids)).split(_ROWS_AT_ONCE):
            features = self._features(ids[rows], look_up(ids[rows]), mask[rows])
            gram.addmm_(features.T, features)
            sums.addmm_(features.T, targets[rows] - self.mean)
        self.vectors.copy_(torch.linalg.solve(gram, sums))

    def _features(self, ids: Tensor, words: Tensor, mask: Tensor) -> Tensor:
        features = (_terms(ids, mask)[..., None] == self.terms).any(dim=1)
        if len(self.vectors) > len(self.terms):
            features = torch.cat([features.float(), (unit(words) * mask[..., None]).sum(dim=1)], dim=1)
        return features / mask.sum(dim=1, keepdim=True).float().sqrt()


def _terms(ids: Tensor, mask: Tensor) -> Tensor:
    """A number for each token, and for each token with the one before it: `[n, 2 * tokens]`."""
    before = nn.functional.pad(ids, (1, 0))[:, :-1]
    return torch.where(mask.repeat(1, 2), torch.cat([ids, (before + 1) * _PAIR + ids], dim=1), _PADDING)
