"""The pictures of a split as the network takes them: pixels, or the cached output of its frozen layers."""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from models.config import NetworkSettings
from models.networks.base import TwoTower
from models.preprocessing import input_pixels
from training.batching.augment_pictures import another_photo, random_view
from training.batching.cache import FeatureCache
from training.data.load import read_picture
from training.data.sample import Sample
from training.recipe import Recipe

DECODERS, PHOTO_VARIANTS = 4, 6


@dataclass(frozen=True)
class Views:
    """View 0 of a picture is the picture itself. Odd views are mirrored."""

    samples: Sequence[Sample]
    recipe: Recipe
    network: NetworkSettings
    device: torch.device
    stems: list[NDArray[np.float16]] = field(default_factory=list)

    def get(self, sample: int, view: int) -> NDArray[np.uint8] | NDArray[np.float16]:
        if self.stems:
            return self.stems[view % len(self.stems)][sample]
        picture, settings = self._picture(sample), self.recipe.augmentation
        if view:
            rng = random.Random(f"{self.recipe.seed} {sample} {view}")
            flip = settings.flip and view % 2 == 1
            picture = random_view(picture, rng, flip=flip, jitter=settings.jitter, erase=settings.erase)
        return input_pixels(picture, self.network)

    def _picture(self, sample: int) -> Image.Image:
        return read_picture(self.samples[sample].path)

    def block(self, rows: Sequence[int], view: int = 0) -> Tensor:
        with ThreadPoolExecutor(DECODERS) as pool:
            return torch.from_numpy(np.stack(list(pool.map(partial(self.get, view=view), rows)))).to(self.device)

    def cached(
        self, cache: FeatureCache, split: str, count: int, key: object, stem: Callable[[Tensor], Tensor]
    ) -> "Views":
        """The same views, the first `count` of them run through `stem`, which `key` names."""

        def compute(rows: range, view: int) -> Tensor:
            return stem(self.block(rows, view))

        stems = [
            cache.rows(
                f"caching {split} pictures, view {view + 1} of {count}",
                ("stem", split, key, view),
                len(self.samples),
                partial(compute, view=view),
            )
            for view in range(count)
        ]
        return replace(self, stems=stems)


class PhotoViews(Views):
    """Unlabelled photos. Each counts `PHOTO_VARIANTS` times, all but the first time greatly changed."""

    @classmethod
    def of(cls, photos: Sequence[Path], recipe: Recipe, network: NetworkSettings, device: torch.device) -> Self:
        samples = [Sample(path, "", ()) for path in photos for _ in range(PHOTO_VARIANTS)]
        # The teacher sees all of a photo, so none of it is erased.
        return cls(samples, recipe.changed({"augmentation": {"erase": 0}}), network, device)

    def _picture(self, sample: int) -> Image.Image:
        photo = super()._picture(sample)
        return another_photo(photo, random.Random(sample)) if sample % PHOTO_VARIANTS else photo


def as_stem(network: TwoTower, pictures: Tensor) -> Tensor:
    """Run the frozen layers on pixels, or take their cached output."""
    return network.image_stem(pictures) if pictures.dtype == torch.uint8 else in_precision(pictures)


def in_precision(cached: Tensor) -> Tensor:
    kind = cached.device.type
    return cached.to(torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32)
