"""What every architecture offers to training and to the runtimes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.config import REGION_GRID, NetworkSettings

# By level, each `[n, d]` or, for stripes, regions and words, `[n, k, d]`. Search uses the level "embedding".
Features = dict[str, Tensor]
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Tower:
    """A function that a runtime serves, with an example of each input and the axes that may vary in it."""

    run: Callable[..., tuple[Tensor, ...]]
    inputs: tuple[tuple[Tensor, tuple[int, ...]], ...]
    quantised: bool = False


class TwoTower(nn.Module):
    """An image tower and a text tower that map into one space: what the training loop trains.

    Texts come as ids and a mask, `[n, tokens]`, and as the ids' rows of `word_table`: that table is by far the
    largest tensor, and a runtime maps it from disk. A stem is the output of a tower's frozen first layers,
    which training can compute once and cache.
    """

    word_table: nn.Embedding
    # Parameters that an earlier run trained and this one has frozen. They must still be saved.
    _held: frozenset[str] = frozenset()

    def image_stem(self, pixels: Tensor) -> Tensor:
        return pixels

    def text_stem(self, words: Tensor, mask: Tensor) -> Tensor:
        return words

    def image_features(self, stem: Tensor) -> Features:
        raise NotImplementedError

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        raise NotImplementedError

    def towers(self) -> dict[str, Tower]:
        raise NotImplementedError

    def look_up(self, ids: Tensor) -> Tensor:
        return self.word_table(ids).float()

    def own_state(self) -> dict[str, Tensor]:
        """What training changes: all but the frozen weights, which the base models supply."""
        frozen = {name for name, p in self.named_parameters(remove_duplicate=False) if not p.requires_grad}
        return {name: tensor for name, tensor in self.state_dict().items() if name not in frozen or name in self._held}


class Network(TwoTower):
    """Two towers, of which one starts from pictures, uint8 `[n, height, width, 3]`."""

    # How many image blocks `image_stem` runs, and whether `text_stem` runs any. If none, nothing is cached.
    frozen_blocks = 0
    frozen_text = False

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings

    def hold(self) -> None:
        """Freeze the lower layers, if the architecture can then be tuned further at less cost."""

    def freeze(self, *modules: nn.Module) -> None:
        """What was trained in them stays part of `own_state`."""
        trained = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
        for module in modules:
            module.requires_grad_(False)
        self._held |= trained

    def encode_images(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors, and the feature map averaged over each cell of `REGION_GRID`: `[n, regions, d]`."""
        features = self.image_features(self.image_stem(pixels))
        _, rows, columns, _ = features["map"].shape
        down, across = (_shares(size, cells) for size, cells in zip((rows, columns), REGION_GRID, strict=True))
        pooling = (down[:, None, :, None] * across[None, :, None, :]).flatten(2).flatten(0, 1).to(pixels.device)
        return unit(features["embedding"]), (pooling @ features["map"].flatten(1, 2)).float()

    @cached_property
    def example(self) -> tuple[Tensor, ...]:
        """What `encode_images` gives for two pictures, from which heads take their sizes."""
        with torch.no_grad():
            return tuple(part.cpu() for part in self.encode_images(self.blank_pictures()))

    def towers(self) -> dict[str, Tower]:
        def read(ids: Tensor, words: Tensor, mask: Tensor) -> Tensor:
            return self.text_features(ids, self.text_stem(words, mask), mask)["embedding"]

        image = Tower(self.encode_images, ((self.blank_pictures(), (0,)),), "image" in self.settings.quantised)
        return {"image": image, "text": self._text_tower("text", read)}

    def blank_pictures(self) -> Tensor:
        shape = (2, self.settings.height, self.settings.width, 3)
        return torch.zeros(shape, dtype=torch.uint8, device=self.word_table.weight.device)

    def _text_tower(self, name: str, read: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tower:
        padded = name in self.settings.padded
        ids = self.word_table.weight.new_zeros(2, self.settings.max_tokens if padded else 7, dtype=torch.long)
        inputs = tuple((example, (0,) if padded else (0, 1)) for example in (ids, self.look_up(ids), ids == 0))
        return Tower(lambda *text: (unit(read(*text)),), inputs, name in self.settings.quantised)


def _shares(size: int, cells: int) -> Tensor:
    """`[cells, size]`: how much of each cell a row or column of the map covers."""
    edges = [cell * size / cells for cell in range(cells + 1)]
    covered = [[max(0, min(edges[c + 1], at + 1) - max(edges[c], at)) for at in range(size)] for c in range(cells)]
    return torch.tensor(covered) * cells / size


def unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors.float(), dim=-1)


def standard(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def standardise(pixels: Tensor, mean: tuple[float, ...], deviation: tuple[float, ...]) -> Tensor:
    """uint8 `[n, height, width, 3]` to float `[n, 3, height, width]`."""
    # The channels move first, since ONNX Runtime is ten times slower to broadcast over a last axis of three.
    means, deviations = torch.tensor([mean, deviation], device=pixels.device)[..., None, None]
    return (pixels.permute(0, 3, 1, 2).float() / 255 - means) / deviations


def windows(x: Tensor, width: int) -> Tensor:
    """Each token beside its neighbours: `[n, tokens, d]` to `[n, tokens, width * d]`."""
    padded = functional.pad(x, (0, 0, width // 2, width // 2))
    return torch.cat([padded[:, start : start + x.shape[1]] for start in range(width)], dim=-1)
