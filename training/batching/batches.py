"""Turns planned examples into tensors. It runs in the loader's workers."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.text import TextReader, pad
from training.batching.augment_texts import drop_words, excerpt
from training.batching.cache import FeatureCache
from training.batching.plan import Example
from training.batching.views import Views
from training.data.sample import Sample
from training.distributed import Distributed
from training.recipe import Recipe
from training.stages.teacher import Teacher

# A CPU runs unpadded texts in chunks of similar length, which wastes far less than one padded block.
TEXT_CHUNK = 40


class Texts(NamedTuple):
    chunks: list[tuple[Tensor, ...]]  # ids, mask and, if they are cached, the stems
    order: Tensor  # puts the chunks' rows back in the batch's order


class Batch(NamedTuple):
    """`n` pictures and `m` captions. In `texts`, those marked wrong follow the captions.

    `pictures` and `texts` hold only this process's share.
    """

    samples: Tensor  # [n]
    pictures: Tensor  # pixels, or their cached stems
    people: Tensor  # [n]
    texts: Texts
    owners: Tensor  # [m], the picture that each caption describes
    rejecters: Tensor  # the picture that each wrong text does not describe
    taught: tuple[Tensor, ...]  # the teacher's vectors for the pictures and for their lessons


@dataclass(frozen=True)
class TextStems:
    """What the frozen start of a text path makes of each text of a split."""

    rows: dict[str, int]
    stems: NDArray[np.float16]

    @classmethod
    def record(
        cls, samples: Sequence[Sample], cache: FeatureCache, split: str, read: Callable[[Sequence[str]], Tensor]
    ) -> Self:
        texts = list(dict.fromkeys(text for sample in samples for text in (*sample.captions, *sample.wrong)))
        stems = cache.rows(
            f"caching {split} captions", ("texts", split), len(texts), lambda rows: read(texts[rows.start : rows.stop])
        )
        return cls({text: row for row, text in enumerate(texts)}, stems)

    def of(self, texts: Sequence[str]) -> NDArray[np.float16]:
        return self.stems[[self.rows[text] for text in texts]]


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset[Batch]):
    recipe: Recipe
    views: Views
    reader: TextReader
    padded: bool
    teacher: Teacher | None
    stems: TextStems | None
    distributed: Distributed = field(default_factory=Distributed)

    @cached_property
    def people(self) -> NDArray[np.int64]:
        """A number for the person of each sample, from 0."""
        return np.unique([sample.person for sample in self.views.samples], return_inverse=True)[1]

    def __getitem__(self, examples: Sequence[Example]) -> Batch:
        rows = [example.sample for example in examples]
        texts = [text for example in examples for text in self._variants(example)]
        texts += [text for example in examples for text in example.wrong]
        taught: tuple[Tensor, ...] = ()
        if self.teacher:
            taught = tuple(torch.from_numpy(side[rows]).float() for side in (self.teacher.images, self.teacher.texts))
        return Batch(
            samples=torch.tensor(rows),
            pictures=torch.from_numpy(
                np.stack([self.views.get(e.sample, e.view) for e in examples[self.distributed.share(len(rows))]])
            ),
            people=torch.from_numpy(self.people[rows]),
            texts=self._tokenise(texts[self.distributed.share(len(texts))]),
            owners=torch.tensor([row for row, example in enumerate(examples) for _ in example.captions]).long(),
            rejecters=torch.tensor([row for row, example in enumerate(examples) for _ in example.wrong]).long(),
            taught=taught,
        )

    def _variants(self, example: Example) -> list[str]:
        if self.stems:
            return list(example.captions)
        rng, settings = random.Random(example.seed), self.recipe.augmentation
        chosen = [excerpt(text, rng) if rng.random() < settings.excerpts else text for text in example.captions]
        return [drop_words(text, rng, settings.word_deletion) for text in chosen]

    def _tokenise(self, texts: list[str]) -> Texts:
        tokens = [self.reader.tokens(text) for text in texts]
        by_length = np.argsort([len(ids) for ids in tokens], kind="stable")
        chunks = []
        whole = self.padded or self.views.device.type != "cpu"
        for rows in np.array_split(by_length, 1 if whole else len(tokens) // TEXT_CHUNK + 1):
            length = self.reader.max_tokens if self.padded else len(tokens[rows[-1]])
            cached = [self.stems.of([texts[row] for row in rows])] if self.stems else []
            chunks.append(tuple(map(torch.from_numpy, (*pad([tokens[row] for row in rows], length), *cached))))
        return Texts(chunks, torch.from_numpy(np.argsort(by_length)))
