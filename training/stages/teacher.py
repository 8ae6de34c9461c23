"""What the starting model knows, recorded before training for the `distil` loss and the lexicon."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.networks.base import unit
from models.networks.person import Person
from models.text import TextReader, pad
from training.batching.augment_texts import excerpt, swap_tokens
from training.batching.cache import FeatureCache
from training.batching.views import Views, as_stem
from training.data.sample import captions_by_person
from training.evaluation.protocol import captions

EXCERPTS = 0.4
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
        lessons = [excerpt(lesson, rng) if rng.random() < EXCERPTS else lesson for lesson in lessons]

        def look(rows: range) -> Tensor:
            return unit(network.image_features(as_stem(network, views.block(rows)))["general"])

        def read(name: str, texts: list[list[int]]) -> NDArray[np.float16]:
            def answers(rows: range) -> Tensor:
                ids, _ = pad(texts[rows.start : rows.stop], reader.max_tokens)
                return network.general_text(network.look_up(torch.tensor(ids, device=network.basis.device)))

            return cache.rows(f"recording the teacher's {name}", f"taught {name}", len(texts), answers)

        images = cache.rows("recording the teacher's pictures", "taught images", len(lessons), look)
        # A lexicon that a parent model brought along is kept, as the text tower that it stands in for is.
        if not network.lexicon.fitted:
            examples = _examples(captions(views.samples), reader)
            targets = torch.tensor(read("examples for the lexicon", examples)).float()
            ids, mask = map(torch.from_numpy, pad(examples, reader.max_tokens))
            with torch.autocast(network.basis.device.type, enabled=False):
                network.lexicon.fit(ids, mask, targets, network.look_up)
        return cls(images, read("texts", [reader.tokens(text) for text in lessons]))


def _examples(texts: Sequence[str], reader: TextReader) -> list[list[int]]:
    """Every caption, and for most a short text with words that no caption has."""
    rng = random.Random(0)
    short = [reader.tokens(excerpt(text, rng)) for text in rng.sample(texts, len(texts) * 3 // 5)]
    return [*map(reader.tokens, texts), *(swap_tokens(ids, rng, reader.vocabulary_size) for ids in short)]
