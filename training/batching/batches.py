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
from training.batching.phrases import all_told, phrase_of
from training.batching.plan import Example
from training.batching.views import Views
from training.data.sample import Sample, captions_by_person
from training.distributed import Distributed
from training.losses.settings import ImitationSettings
from training.recipe import Recipe
from training.stages.teacher import Teacher

# A CPU runs unpadded texts in chunks of similar length, which wastes far less than one padded block.
TEXT_CHUNK = 40


class Texts(NamedTuple):
    chunks: list[tuple[Tensor, ...]]  # ids, mask and, if they are cached, the stems
    order: Tensor  # puts the chunks' rows back in the batch's order


class Taught(NamedTuple):
    """The teacher's general parts."""

    images: Tensor  # for the batch's pictures
    texts: Tensor  # for a caption of each
    photos: Tensor
    lessons: Tensor


class Batch(NamedTuple):
    """`n` pictures and `m` captions. `texts` has the captions, then those marked wrong, the phrases and the lessons.

    `pictures`, `photos` and `texts` hold only this process's share.
    """

    samples: Tensor  # [n]
    pictures: Tensor  # pixels, or their cached stems
    people: Tensor  # [n]
    texts: Texts
    owners: Tensor  # [m], the picture that each caption describes
    rejecters: Tensor  # the picture that each wrong text does not describe
    phrase_fits: Tensor  # [phrases, n]
    photos: Tensor  # pixels of unlabelled photos
    taught: Taught | None

    @property
    def text_counts(self) -> list[int]:
        lessons = len(self.taught.lessons) if self.taught else 0
        return [len(self.owners), len(self.rejecters), len(self.phrase_fits), lessons]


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

    @cached_property
    def _captions(self) -> dict[str, list[str]]:
        return captions_by_person(self.views.samples)

    def __getitem__(self, examples: Sequence[Example]) -> Batch:
        rows, rng = [example.sample for example in examples], random.Random(f"batch {examples[0].seed}")
        phrases, phrase_fits = self._phrases(examples, rng)
        texts = [text for example in examples for text in self._variants(example)]
        texts += [text for example in examples for text in example.wrong] + phrases
        photos, lessons, taught = self._teaching(rows, rng)
        return Batch(
            samples=torch.tensor(rows),
            pictures=self._pictures(self.views, [(example.sample, example.view) for example in examples]),
            people=torch.from_numpy(self.people[rows]),
            texts=self._chunks(texts, [*map(self.reader.tokens, texts), *lessons]),
            owners=torch.tensor([row for row, example in enumerate(examples) for _ in example.captions]).long(),
            rejecters=torch.tensor([row for row, example in enumerate(examples) for _ in example.wrong]).long(),
            phrase_fits=phrase_fits,
            photos=photos,
            taught=taught,
        )

    def _pictures(self, views: Views, chosen: list[tuple[int, int]]) -> Tensor:
        """This process's share of the chosen samples, each in its view."""
        mine = chosen[self.distributed.share(len(chosen))]
        return torch.from_numpy(np.array([views.get(sample, view) for sample, view in mine]))

    def _phrases(self, examples: Sequence[Example], rng: random.Random) -> tuple[list[str], Tensor]:
        """One for each captioned picture, and which pictures each fits."""
        if "phrases" not in self.recipe.losses.active():
            return [], torch.empty(0, len(examples), dtype=torch.bool)
        phrases = [phrase_of(rng.choice(example.captions), rng) for example in examples if example.captions]
        told = [all_told(self._captions[self.views.samples[example.sample].person]) for example in examples]
        fits = np.array([[phrase.fits(person) for person in told] for phrase in phrases], bool).reshape(-1, len(told))
        return [phrase.text for phrase in phrases], torch.from_numpy(fits)

    def _teaching(self, rows: list[int], rng: random.Random) -> tuple[Tensor, list[list[int]], Taught | None]:
        """Some photos and lessons, and the teacher's answers."""
        if not (teacher := self.teacher):
            return torch.empty(0), [], None

        def draw(total: int, settings: ImitationSettings | None) -> list[int]:
            return rng.sample(range(total), min(total, settings.batch_size if settings else 0))

        photos = draw(len(teacher.photo_answers), self.recipe.losses.photos)
        lessons = draw(len(teacher.lessons), self.recipe.losses.lessons)
        answers = (
            teacher.images[rows],
            teacher.texts[rows],
            teacher.photo_answers[photos],
            teacher.lesson_answers[lessons],
        )
        return (
            self._pictures(teacher.photos, [(photo, rng.getrandbits(16)) for photo in photos]),
            [teacher.lessons[lesson] for lesson in lessons],
            Taught(*(torch.from_numpy(part).float() for part in answers)),
        )

    def _variants(self, example: Example) -> list[str]:
        if self.stems:
            return list(example.captions)
        rng, settings = random.Random(example.seed), self.recipe.augmentation
        chosen = [excerpt(text, rng) if rng.random() < settings.excerpts else text for text in example.captions]
        return [drop_words(text, rng, settings.word_deletion) for text in chosen]

    def _chunks(self, texts: list[str], tokens: list[list[int]]) -> Texts:
        """This process's share. The `texts` are needed only to find their cached stems."""
        share = self.distributed.share(len(tokens))
        texts, tokens = texts[share], tokens[share]
        by_length = np.argsort([len(ids) for ids in tokens], kind="stable")
        chunks = []
        whole = self.padded or self.views.device.type != "cpu"
        for rows in np.array_split(by_length, 1 if whole else len(tokens) // TEXT_CHUNK + 1):
            length = self.reader.max_tokens if self.padded else len(tokens[rows[-1]])
            cached = [self.stems.of([texts[row] for row in rows])] if self.stems else []
            chunks.append(tuple(map(torch.from_numpy, (*pad([tokens[row] for row in rows], length), *cached))))
        return Texts(chunks, torch.from_numpy(np.argsort(by_length)))
