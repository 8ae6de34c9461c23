"""One batch through the network and the recipe's losses."""

from collections.abc import Callable, Iterator
from functools import cache

import torch
from torch import Tensor, nn

from models.networks.base import Features, TwoTower, unit
from models.networks.imram import Imram
from models.networks.person import Person
from models.support.errors import PasserbyError
from training.batching.batches import Batch, Taught, Texts
from training.batching.views import as_stem, in_precision
from training.distributed import Distributed
from training.losses import acmr
from training.losses.cmpc import cmpc
from training.losses.cmpm import cmpm
from training.losses.distil import distil, imitation
from training.losses.infonce import cosines, infonce, one_way
from training.losses.pairs import pair_scores
from training.losses.ranking import ranking
from training.losses.rejection import rejection
from training.losses.sdm import sdm
from training.losses.settings import AtLevels
from training.recipe import Recipe
from training.stages.polish import TextSide

ADVERSARY_WIDTH = 50


class Objective(nn.Module):
    """`classifiers` holds what the losses themselves learn. They take their sizes from the `example` batch."""

    def __init__(
        self, network: TwoTower, recipe: Recipe, people: int, example: Batch, distributed: Distributed
    ) -> None:
        super().__init__()
        self.network, self.losses, self._rivals = network, recipe.losses, (recipe.rivals, recipe.hard_rivals)
        self._distributed = distributed
        self._encode_images, self._encode_chunk = (
            torch.compile(path, disable=not recipe.compile) for path in (self._image_features, self._text_features)
        )
        with torch.no_grad():
            found = network.eval().image_features(as_stem(network, example.pictures))
        widths = {level: feature[0].numel() for level, feature in found.items() if level != "map"}
        self.classifiers = nn.ModuleDict()
        for name, settings in self.losses.active().items():
            for level in settings.levels if isinstance(settings, AtLevels) else ():
                if level not in widths:
                    raise PasserbyError(f"This network has no level '{level}', only {', '.join(widths)}.")
                if name in ("cmpc", "label"):
                    self.classifiers[f"{name} {level}"] = nn.Linear(widths[level], people, bias=name == "label")
                elif name == "adversary":
                    layers = nn.Linear(widths[level], ADVERSARY_WIDTH), nn.ReLU(), nn.Linear(ADVERSARY_WIDTH, 2)
                    self.classifiers[f"{name} {level}"] = nn.Sequential(*layers)

    def forward(self, batch: Batch, step: int) -> tuple[dict[str, Tensor], Tensor]:
        """Each loss with its weight, and the pictures' vectors."""
        gather = self._distributed.gather
        images = {
            level: gather(f.float(), len(batch.people)) for level, f in self._encode_images(batch.pictures).items()
        }
        texts = {
            level: gather(feature, sum(batch.text_counts)) for level, feature in self._encode_texts(batch.texts).items()
        }
        if batch.taught and len(batch.taught.photos) and isinstance(self.network, Person):
            images["photos"] = gather(self.network.general_image(batch.photos).float(), len(batch.taught.photos))
        # Half precision would round the losses' small terms to zero.
        with torch.autocast(batch.people.device.type, enabled=False):
            values = dict(self._matching(batch, images, texts, step)) | dict(self._others(batch, images, texts))
        weights = self.losses.active()
        weighted = {name: weights[name].weight * value for name, value in values.items() if name in weights}
        return weighted, unit(images["embedding"].detach())

    def _image_features(self, pictures: Tensor) -> Features:
        features = self.network.image_features(as_stem(self.network, pictures))
        return {level: feature for level, feature in features.items() if level != "map"}

    def _text_features(self, ids: Tensor, mask: Tensor, *cached: Tensor) -> Features:
        stem = in_precision(cached[0]) if cached else self.network.text_stem(self.network.look_up(ids), mask)
        return self.network.text_features(ids, stem, mask)

    def _encode_texts(self, texts: Texts) -> Features:
        chunks = [self._encode_chunk(*chunk) for chunk in texts.chunks]
        return {level: torch.cat([chunk[level] for chunk in chunks])[texts.order].float() for level in chunks[0]}

    def _matching(self, batch: Batch, images: Features, texts: Features, step: int) -> Iterator[tuple[str, Tensor]]:
        """The losses that apply at levels, each summed over its own."""
        losses, owners, people = self.losses, batch.owners, batch.people[batch.owners]
        # A picture that has only been marked wrong matches nothing.
        described = (batch.people[:, None] == people).any(dim=1).nonzero()[:, 0]
        matches = batch.people[described, None] == people

        def sides(level: str) -> tuple[Tensor, Tensor]:
            return images[level][described], texts[level][: len(owners)]

        def flat(level: str, rows: Tensor = described) -> tuple[Tensor, Tensor]:
            return images[level][rows].flatten(1), texts[level][: len(owners)].flatten(1)

        @cache
        def scores(level: str) -> Tensor:
            if isinstance(self.network, Imram) and level == "parts":
                return pair_scores(self.network, *sides(level), matches, *self._rivals)
            return cosines(*sides(level))

        def opponent(level: str, every: int) -> nn.Module:
            return self.classifiers[f"adversary {level}"].requires_grad_(step % every == every - 1)

        at_level: dict[str, Callable[..., Tensor]] = {
            "cmpm": lambda s, level: cmpm(*sides(level), matches),
            "cmpc": lambda s, level: cmpc(
                *flat(level, owners), people, self.classifiers.get_parameter(f"cmpc {level}.weight")
            ),
            "infonce": lambda s, level: infonce(scores(level), matches, s.temperature),
            "sdm": lambda s, level: sdm(scores(level), matches, s.temperature),
            "phrases": lambda s, level: one_way(
                cosines(texts[level].split(batch.text_counts)[2], images[level]), batch.phrase_fits, s.temperature
            ),
            "ranking": lambda s, level: ranking(scores(level), matches, s.margin, s.hardest),
            "label": lambda s, level: acmr.label_prediction(
                *flat(level, owners), people, self.classifiers[f"label {level}"]
            ),
            "triplets": lambda s, level: acmr.triplets(*flat(level), matches, s.margin, s.balance),
            "adversary": lambda s, level: acmr.adversary(*flat(level), opponent(level, s.every)),
        }
        for name, settings in losses.active().items():
            if isinstance(settings, AtLevels):
                yield name, torch.stack([at_level[name](settings, level) for level in settings.levels]).sum()

    def _others(self, batch: Batch, images: Features, texts: Features) -> Iterator[tuple[str, Tensor]]:
        if self.losses.frobenius:
            yield "frobenius", acmr.frobenius(self.network.parameters())
        if batch.taught:
            yield from self._teaching(batch, batch.taught, images, texts)
        if self.losses.gallery and isinstance(side := self.network, TextSide):
            scores = unit(texts["embedding"][: len(batch.owners)]) @ side.gallery.T
            matches = batch.people[batch.owners, None] == side.people
            yield "gallery", one_way(scores, matches, self.losses.gallery.temperature)
        if self.losses.rejection:
            pictures = unit(images["embedding"])[torch.cat([batch.owners, batch.rejecters])]
            right, wrong = (
                (pictures * unit(texts["embedding"][: len(pictures)])).sum(dim=1).tensor_split([len(batch.owners)])
            )
            yield "rejection", rejection(wrong, right, self.losses.rejection.margin)

    def _teaching(
        self, batch: Batch, taught: Taught, images: Features, texts: Features
    ) -> Iterator[tuple[str, Tensor]]:
        """The losses that hold the general part to its teacher."""
        losses = self.losses
        questions = taught.lessons if len(taught.lessons) else taught.texts
        if losses.distil:
            same = batch.people[:, None] == batch.people
            yield "distil", distil(images["general"], taught.images, taught.texts, questions, same, losses.distil)
        if losses.photos and len(taught.photos):
            settings = losses.photos
            yield "photos", imitation(images["photos"], taught.photos, questions, settings.drift, settings.scores)
        if losses.lessons and len(taught.lessons):
            answers, pictures = texts["general"][-len(taught.lessons) :], torch.cat([taught.images, taught.photos])
            yield "lessons", imitation(answers, taught.lessons, pictures, losses.lessons.drift, losses.lessons.scores)
