"""What a teacher makes of pictures and texts, recorded before training so that the general part can be held to it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.config import SiglipSettings
from models.networks.base import unit
from models.networks.person import LexiconPerson, Person
from models.networks.siglip import Siglip, siglip_text
from models.text import TextReader, pad
from training.batching.augment_texts import excerpt, swap_tokens
from training.batching.cache import FeatureCache
from training.batching.views import Views, as_stem
from training.data.sample import captions_by_person
from training.evaluation.protocol import captions
from training.losses.settings import LessonSettings
from training.stages.lessons import Lesson, garment_lessons, garment_texts, make_lessons
from training.stages.short_tower import teach_short_tower

EXCERPTS = 0.4
# The centre is this share of the mean of so many texts. It was chosen on short queries, with the published model.
CENTRING, GARMENTS = 0.5, 256
# The short tower is judged by how it scores this many pictures.
PROBES = 2048
# A bare word then comes often enough to get a term of its own in the lexicon.
GARMENT_REPEATS = 3
ANYONE = "a person"
Recorded = NDArray[np.float16]


class _Start:
    """The network itself, before it is trained. A teacher's answers are general parts."""

    def __init__(self, network: Person) -> None:
        self.network = network

    def images(self, views: Views, rows: range) -> Tensor:
        return self.network.image_features(as_stem(self.network, views.block(rows)))["general"]

    def texts(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.network.general_text(words, mask)


class _Published(_Start):
    """The base model as published, which sees a picture at its own size, and mirrored too."""

    @cached_property
    def _siglip(self) -> Siglip:
        side = self.network.vision.config.image_size
        settings = SiglipSettings(backbone=self.network.settings.backbone, height=side, width=side)
        return Siglip(settings).to(self.network.basis.device).eval()

    def images(self, views: Views, rows: range) -> Tensor:
        pixels = replace(views, network=self._siglip.settings, stems=[]).block(rows)
        plain, mirrored = (unit(self._siglip.image_features(view)["embedding"]) for view in (pixels, pixels.flip(2)))
        return (plain + mirrored) @ self.network.basis

    def texts(self, words: Tensor, mask: Tensor) -> Tensor:
        return siglip_text(self._siglip.siglip.text_model, words) @ self.network.basis


@dataclass(frozen=True)
class Teacher:
    """Unit general parts. `images` and `texts` have a row for each training picture: its own, and a caption's."""

    images: Recorded
    texts: Recorded
    photos: Views
    photo_answers: Recorded
    lessons: list[list[int]]
    lesson_answers: Recorded

    @classmethod
    def record(cls, network: Person, views: Views, photos: Views, reader: TextReader, cache: FeatureCache) -> Self:
        losses = views.recipe.losses
        teacher = (_Published if losses.distil and losses.distil.teacher == "published" else _Start)(network)

        def recorded(name: str, count: int, answer: Callable[[range], Tensor]) -> Recorded:
            if not count:
                return np.empty((0, network.settings.general_dimension), np.float16)
            key = "taught", name, count, type(teacher).__name__
            return cache.rows(f"recording the teacher's {name}", key, count, lambda rows: unit(answer(rows)))

        def image_answers(name: str, pictures: Views) -> Recorded:
            return recorded(name, len(pictures.samples), lambda rows: teacher.images(pictures, rows))

        def text_answers(name: str, texts: list[list[int]]) -> Recorded:
            row_of = {text: row for row, text in enumerate(dict.fromkeys(map(tuple, texts)))}
            distinct = list(map(list, row_of))

            def answer(rows: range) -> Tensor:
                ids, mask = _padded(distinct[rows.start : rows.stop], reader, network)
                return teacher.texts(network.look_up(ids), mask)

            return recorded(name, len(distinct), answer)[[row_of[tuple(text)] for text in texts]]

        def as_tensor(answers: Recorded) -> Tensor:
            return torch.tensor(answers, device=network.basis.device).float()

        images, texts = image_answers("pictures", views), captions(views.samples)
        # A lexicon that a parent model brought along is kept, as the text tower that it stands in for is.
        if isinstance(network, LexiconPerson) and not network.lexicon.fitted:
            if network.short_tower:
                course = losses.lessons or LessonSettings()
                lessons = garment_lessons(reader) + make_lessons(course.total, texts, reader)
                read, taught = _sides(
                    [one for one in lessons if network.settings.fits_short_tower(len(one.student_reads))]
                )
                answers = as_tensor(text_answers("lessons for the short tower", taught))
                teach_short_tower(network, read, answers, as_tensor(images[:PROBES]), course, cache.report)
            read, taught = _sides(_lexicon_examples(texts, reader))
            targets = as_tensor(text_answers("examples for the lexicon", taught))
            with torch.autocast(network.basis.device.type, enabled=False):
                network.lexicon.fit(*_padded(read, reader, network), targets, network.look_up)
        if network.centred and not network.centre.any():
            garments = text_answers("garments", [reader.tokens(text) for text in garment_texts(GARMENTS)])
            network.centre.copy_(CENTRING * torch.tensor(garments).float().mean(dim=0))
        tuned = network.settings.text_tower and "lessons" in losses.active() and losses.lessons
        read, taught = _sides(make_lessons(tuned.total if tuned else 0, texts, reader))
        return cls(
            images=images,
            texts=text_answers("texts", [reader.tokens(text) for text in _one_text_each(views)]),
            photos=photos,
            photo_answers=image_answers("photos", photos),
            lessons=read,
            lesson_answers=text_answers("lessons", taught),
        )


def _sides(lessons: Sequence[Lesson]) -> tuple[list[list[int]], list[list[int]]]:
    return [lesson.student_reads for lesson in lessons], [lesson.teacher_reads for lesson in lessons]


def _padded(texts: list[list[int]], reader: TextReader, network: Person) -> tuple[Tensor, Tensor]:
    ids, mask = (torch.from_numpy(array).to(network.basis.device) for array in pad(texts, reader.max_tokens))
    return ids, mask


def _one_text_each(views: Views) -> list[str]:
    rng, theirs = random.Random(0), captions_by_person(views.samples)
    texts = [rng.choice(sample.captions or theirs[sample.person] or [ANYONE]) for sample in views.samples]
    return [excerpt(text, rng) if rng.random() < EXCERPTS else text for text in texts]


def _lexicon_examples(texts: Sequence[str], reader: TextReader) -> list[Lesson]:
    """Every caption, for most a short text with words that no caption has, and single garments."""
    rng, vocabulary = random.Random(0), reader.vocabulary_size
    short = [reader.tokens(excerpt(text, rng)) for text in rng.sample(texts, len(texts) * 3 // 5)]
    plain = [*map(reader.tokens, texts), *(swap_tokens(ids, rng, vocabulary) for ids in short)]
    return [Lesson(ids, ids) for ids in plain] + GARMENT_REPEATS * garment_lessons(reader)
