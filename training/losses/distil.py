"""Keeps the general part of `person`'s vectors in the space of the pretrained model."""

from torch import Tensor

from models.networks.base import unit
from training.losses.infonce import cosines, infonce
from training.losses.settings import DistilSettings

_LEAST_SPREAD = 1e-8


def imitation(student: Tensor, teacher: Tensor, probes: Tensor, drift: float, scores: float) -> Tensor:
    """General parts `[n, d]` follow the teacher's, above all in how they score `probes` `[m, d]` of the other kind.

    Most of a vector is the same for every picture or text, so the cosine alone would overlook what ranks them.
    """
    student, probes = unit(student), probes - probes.mean(dim=0)
    error, spread = (((part @ probes.T).square().mean()) for part in (student - teacher, teacher - teacher.mean(dim=0)))
    return drift * (1 - (student * teacher).sum(dim=1)).mean() + scores * error / spread.clamp(min=_LEAST_SPREAD)


def distil(
    images: Tensor, taught_images: Tensor, taught_texts: Tensor, probes: Tensor, same: Tensor, settings: DistilSettings
) -> Tensor:
    """Pictures' general parts `[n, d]` stay near the teacher's, and learn to match its vector for a caption of each.

    `same` `[n, n]` says which pictures show one person.
    """
    matching = infonce(cosines(images, taught_texts), same, settings.temperature)
    return imitation(images, taught_images, probes, settings.image, settings.scores) + settings.match * matching
