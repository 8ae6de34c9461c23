"""What every architecture offers to training and to the runtimes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

# By level, each `[n, d]` or, for stripes, `[n, k, d]`. Search uses the level "embedding".
Features = dict[str, Tensor]
Tower = Callable[..., Tensor]


class Network(nn.Module):
    """Two paths into one space.

    Pictures come as uint8 `[n, height, width, 3]`. Texts come as ids and a mask, `[n, tokens]`, and as the ids'
    rows of `word_table`: that table is by far the largest tensor, and a runtime maps it from disk.
    """

    word_table: nn.Embedding
    # How many image blocks `image_stem` runs. With none, there is nothing worth caching.
    frozen_blocks = 0

    def image_stem(self, pixels: Tensor) -> Tensor:
        """The start of the image path that training never changes, and so may compute only once."""
        return pixels

    def image_features(self, stem: Tensor) -> Features:
        raise NotImplementedError

    def text_features(self, ids: Tensor, words: Tensor, mask: Tensor) -> Features:
        raise NotImplementedError

    def look_up(self, ids: Tensor) -> Tensor:
        return self.word_table(ids).float()

    def towers(self) -> dict[str, Tower]:
        """The functions that a runtime serves, each giving unit vectors."""
        return {
            "image": lambda pixels: unit(self.image_features(self.image_stem(pixels))["embedding"]),
            "text": lambda ids, words, mask: unit(self.text_features(ids, words, mask)["embedding"]),
        }

    def own_state(self) -> dict[str, Tensor]:
        """What training changes: all but the frozen weights, which the base models supply."""
        frozen = {name for name, p in self.named_parameters(remove_duplicate=False) if not p.requires_grad}
        return {name: tensor for name, tensor in self.state_dict().items() if name not in frozen}


def unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors.float(), dim=-1)


def standardise(pixels: Tensor, mean: tuple[float, ...], deviation: tuple[float, ...]) -> Tensor:
    """uint8 `[n, height, width, 3]` to float `[n, 3, height, width]`."""
    scaled = pixels.float() / 255 - torch.tensor(mean, device=pixels.device)
    return (scaled / torch.tensor(deviation, device=pixels.device)).permute(0, 3, 1, 2)


def windows(x: Tensor, width: int) -> Tensor:
    """Each token beside its neighbours: `[n, tokens, d]` to `[n, tokens, width * d]`."""
    padded = functional.pad(x, (0, 0, width // 2, width // 2))
    return torch.cat([padded[:, start : start + x.shape[1]] for start in range(width)], dim=-1)
