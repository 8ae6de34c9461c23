"""The evaluation protocol: every caption is a query, and every picture is in the gallery once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.encoder import Encoder
from models.progress import Report, silent
from models.runtime.base import Vectors
from training.data.load import read_picture
from training.data.sample import Sample
from training.metrics import Ranking, rank

PICTURES_AT_ONCE, CAPTIONS_AT_ONCE = 32, 512


@dataclass(frozen=True)
class Embedded:
    """A split's vectors, the texts in the order of `captions`."""

    samples: Sequence[Sample]
    images: Vectors
    texts: Vectors

    @property
    def text_people(self) -> list[str]:
        return [sample.person for sample in self.samples for _ in sample.captions]

    def text_to_image(self) -> Ranking:
        return rank(self.texts, self.text_people, self.images, [sample.person for sample in self.samples])

    def image_to_text(self) -> Ranking:
        return rank(self.images, [sample.person for sample in self.samples], self.texts, self.text_people)

    def figures(self) -> dict[str, Any]:
        return self.text_to_image().figures() | {"image_to_text": self.image_to_text().figures()}


def captions(samples: Sequence[Sample]) -> list[str]:
    return [caption for sample in samples for caption in sample.captions]


def embed_pictures(encoder: Encoder, samples: Sequence[Sample], report: Report = silent) -> Vectors:
    images = []
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(samples), PICTURES_AT_ONCE):
            batch = samples[start : start + PICTURES_AT_ONCE]
            images.append(encoder.images(list(pool.map(lambda s: encoder.prepare(read_picture(s.path)), batch))))
            report("embedding pictures", start + len(batch), len(samples))
    return np.concatenate(images)


def embed(encoder: Encoder, samples: Sequence[Sample], report: Report = silent) -> Embedded:
    """Embed a split exactly as the service would."""
    images, texts, queries = embed_pictures(encoder, samples, report), [], captions(samples)
    for start in range(0, len(queries), CAPTIONS_AT_ONCE):
        texts.append(encoder.texts(queries[start : start + CAPTIONS_AT_ONCE]))
        report("embedding captions", start + len(texts[-1]), len(queries))
    return Embedded(samples, images, np.concatenate(texts))
