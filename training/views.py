"""The pictures of a split as the network takes them: pixels, or the cached output of its frozen layers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.networks.base import Network
from models.pictures import pixels
from training.augment_pictures import random_view
from training.cache import FeatureCache
from training.data.load import read_picture
from training.data.sample import Sample
from training.recipe import Recipe


@dataclass(frozen=True)
class Views:
    """View 0 of a picture is the picture itself. Odd views are mirrored."""

    samples: Sequence[Sample]
    recipe: Recipe
    stems: list[NDArray[np.float16]] = field(default_factory=list)

    def get(self, sample: int, view: int) -> NDArray[np.uint8] | NDArray[np.float16]:
        if self.stems:
            return self.stems[view % len(self.stems)][sample]
        picture, settings = read_picture(self.samples[sample].path), self.recipe.augmentation
        if view:
            rng = random.Random(f"{self.recipe.seed} {sample} {view}")
            picture = random_view(picture, rng, flip=settings.flip and view % 2 == 1, jitter=settings.jitter)
        return pixels(picture, self.recipe.network.height, self.recipe.network.width)

    def stem(self, network: Network, rows: range, view: int = 0) -> Tensor:
        pictures = torch.from_numpy(np.stack([self.get(row, view) for row in rows]))
        return as_stem(network, pictures.to(network.word_table.weight.device))

    def cached(self, network: Network, cache: FeatureCache, count: int, split: str) -> "Views":
        """The same views, the first `count` of them run through the frozen layers."""
        stems = [
            cache.rows(
                f"caching {split} pictures, view {view + 1} of {count}",
                ("stem", split, network.frozen_blocks, view),
                len(self.samples),
                partial(self.stem, network, view=view),
            )
            for view in range(count)
        ]
        return replace(self, stems=stems)


def as_stem(network: Network, pictures: Tensor) -> Tensor:
    """Run the frozen layers on pixels, or bring their cached output to the precision in use."""
    if pictures.dtype == torch.uint8:
        return network.image_stem(pictures)
    kind = pictures.device.type
    return pictures.to(torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32)
