"""Keeps the general part of `person`'s vectors in the space of the pretrained text tower."""

from torch import Tensor
from torch.nn import functional

from training.losses.infonce import cosines, infonce
from training.losses.settings import DistilSettings


def distil(
    images: Tensor, taught_images: Tensor, taught_texts: Tensor, same: Tensor, settings: DistilSettings
) -> Tensor:
    """General parts `[n, d]`, the teacher's for those pictures and their lessons, and `same` `[n, n]` for one person.

    Pictures stay near where they started, and learn to match the teacher's texts.
    """
    drift = (1 - functional.cosine_similarity(images, taught_images)).mean()
    return settings.image * drift + settings.match * infonce(cosines(images, taught_texts), same, settings.temperature)
