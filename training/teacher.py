"""What the starting model knows, recorded before training for the `distil` loss and the lexicon."""

import random
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.networks.base import unit
from models.networks.person import Person
from models.text import TextReader, pad
from training.augment_texts import lesson
from training.cache import FeatureCache
from training.data.sample import captions_by_person
from training.views import Views, as_stem

ANYONE = "a person"


@dataclass(frozen=True)
class Teacher:
    """For each training picture: its general part, and that of one text about it, its lesson."""

    images: NDArray[np.float16]
    texts: NDArray[np.float16]

    @classmethod
    def record(cls, network: Person, views: Views, reader: TextReader, cache: FeatureCache) -> Self:
        rng, theirs = random.Random(0), captions_by_person(views.samples)
        lessons = [rng.choice(sample.captions or theirs[sample.person] or [ANYONE]) for sample in views.samples]
        lessons = [lesson(caption, rng) for caption in lessons]

        def look(rows: range) -> Tensor:
            return unit(network.image_features(as_stem(network, views.block(rows)))["general"])

        def read(rows: range) -> Tensor:
            ids, _ = pad([reader.tokens(lessons[row]) for row in rows], reader.max_tokens)
            return network.general_text(network.look_up(torch.tensor(ids, device=network.basis.device)))

        images = cache.rows("recording the teacher's pictures", "taught images", len(lessons), look)
        texts = cache.rows("recording the teacher's texts", "taught texts", len(lessons), read)
        # A lexicon that a parent model brought along is kept, as the text tower that it stands in for is.
        if network.lexicon and not network.lexicon.fitted:
            ids, mask = pad([reader.tokens(lesson) for lesson in lessons], reader.max_tokens)
            with torch.autocast(network.basis.device.type, enabled=False):
                network.lexicon.fit(torch.from_numpy(ids), torch.from_numpy(mask), torch.tensor(texts).float())
        return cls(images, texts)
