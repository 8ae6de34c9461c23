"""One batch through the network and the recipe's losses."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from models.errors import PasserbyError
from models.networks.base import Features, Network, unit
from training.batches import Batch, Texts
from training.losses.cmpm import cmpm
from training.losses.distil import distil
from training.losses.infonce import infonce
from training.losses.rejection import rejection
from training.losses.sdm import sdm
from training.losses.settings import AtLevels, Losses
from training.views import as_stem


class Objective(nn.Module):
    def __init__(self, network: Network, losses: Losses) -> None:
        super().__init__()
        self.network = network
        self.losses = losses
        self._matching: list[tuple[str, AtLevels, Callable[[Tensor, Tensor, Tensor], Tensor]]] = []
        if losses.cmpm:
            self._matching.append(("cmpm", losses.cmpm, cmpm))
        for name, settings, loss in (("infonce", losses.infonce, infonce), ("sdm", losses.sdm, sdm)):
            if settings:
                self._matching.append((name, settings, partial(loss, temperature=settings.temperature)))

    def forward(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """Each loss with its weight, and the pictures' vectors."""
        images = self.network.image_features(as_stem(self.network, batch.pictures))
        texts = self._read(batch.texts)
        # Half precision would round the losses' small terms to zero.
        with torch.autocast(batch.people.device.type, enabled=False):
            images, texts = ({level: f.float() for level, f in side.items()} for side in (images, texts))
            return self._losses(batch, images, texts), unit(images["embedding"].detach())

    def _read(self, texts: Texts) -> Features:
        chunks = [self.network.text_features(ids, self.network.look_up(ids), mask) for ids, mask in texts.chunks]
        return {level: torch.cat([chunk[level] for chunk in chunks])[texts.order] for level in chunks[0]}

    def _losses(self, batch: Batch, images: Features, texts: Features) -> dict[str, Tensor]:
        same = batch.people[:, None] == batch.people
        captions = len(batch.owners)
        # A picture that has only been marked wrong matches nothing.
        described = same[:, batch.owners].any(dim=1)
        matches = same[described][:, batch.owners]
        values = {}
        for name, settings, loss in self._matching:
            if unknown := set(settings.levels) - set(images):
                raise PasserbyError(f"This network has no level '{min(unknown)}', only {', '.join(images)}.")
            levels = [loss(images[level][described], texts[level][:captions], matches) for level in settings.levels]
            values[name] = settings.weight * torch.stack(levels).sum()
        if self.losses.distil and batch.taught:
            taught_images, taught_texts = batch.taught
            values["distil"] = self.losses.distil.weight * distil(
                images["general"], taught_images, taught_texts, same, self.losses.distil
            )
        if self.losses.rejection:
            pictures = unit(images["embedding"])[torch.cat([batch.owners, batch.rejecters])]
            right, wrong = (pictures * unit(texts["embedding"])).sum(dim=1).tensor_split([captions])
            values["rejection"] = self.losses.rejection.weight * rejection(wrong, right, self.losses.rejection.margin)
        return values
