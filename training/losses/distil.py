"""Keeps the general part of `person`'s vectors in the space of the pretrained text tower."""

from torch import Tensor
from torch.nn import functional

from training.losses.infonce import infonce
from training.losses.settings import DistilSettings


def distil(
    images: Tensor, texts: Tensor, taught_images: Tensor, taught_texts: Tensor, same: Tensor, settings: DistilSettings
) -> Tensor:
    """General parts `[n, d]`, the teacher's for the same inputs, and `same` `[n, n]` for one person.

    Both paths stay near the teacher, and pictures learn to match the teacher's texts.
    """
    return (
        settings.image * (1 - functional.cosine_similarity(images, taught_images)).mean()
        + settings.text * (1 - functional.cosine_similarity(texts, taught_texts)).mean()
        + settings.match * infonce(images, taught_texts, same, settings.temperature)
    )
