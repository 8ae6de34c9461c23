"""The evaluation protocol: every caption is a query, and every picture is in the gallery once."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.config import Blend
from models.encoder import Encoder, ImageFeatures
from models.runtime.base import Vectors
from models.support.progress import Report, silent
from training.data.load import read_picture
from training.data.sample import Sample
from training.evaluation.metrics import Ranking, rank, score_rows
from training.evaluation.shortlists import Shortlists

PICTURES_AT_ONCE, CAPTIONS_AT_ONCE = 32, 512


@dataclass(frozen=True)
class Embedded:
    """A split's vectors, the texts in the order of `captions`. Only text to image is ever re-ranked."""

    samples: Sequence[Sample]
    images: Vectors
    texts: Vectors
    # For each text, its candidates and their new scores.
    rescored: tuple[NDArray[np.int64], Vectors] | None = None

    @property
    def text_people(self) -> list[str]:
        return [sample.person for sample in self.samples for _ in sample.captions]

    def scores(self) -> Iterator[np.ndarray]:
        """For each text, numbers that order the pictures as a search does."""
        for query, row in enumerate(score_rows(self.texts, self.images)):
            if self.rescored:
                candidates, scores = (part[query] for part in self.rescored)
                # Lifted, since candidates stay ahead of the rest.
                row[candidates] = 2 + scores - scores.min()
            yield row

    def reranked(self, shortlists: Shortlists, blend: Blend) -> "Embedded":
        return replace(self, rescored=(shortlists.candidates, shortlists.scores(blend)))

    def text_to_image(self) -> Ranking:
        return rank(self.scores(), self.text_people, [sample.person for sample in self.samples])

    def image_to_text(self) -> Ranking:
        people = [sample.person for sample in self.samples]
        return replace(rank(score_rows(self.images, self.texts), people, self.text_people), pictures=len(people))

    def figures(self) -> dict[str, Any]:
        return self.text_to_image().figures() | {"image_to_text": self.image_to_text().figures()}


def captions(samples: Sequence[Sample]) -> list[str]:
    return [caption for sample in samples for caption in sample.captions]


def embed_pictures(encoder: Encoder, samples: Sequence[Sample], report: Report = silent) -> ImageFeatures:
    features = []
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(samples), PICTURES_AT_ONCE):
            batch = samples[start : start + PICTURES_AT_ONCE]
            features.append(
                encoder.encode_images(list(pool.map(lambda s: encoder.prepare(read_picture(s.path)), batch)))
            )
            report("embedding pictures", start + len(batch), len(samples))
    vectors, regions = zip(*features, strict=True)
    return ImageFeatures(np.concatenate(vectors), np.concatenate(regions) if encoder.reranker else None)


def embed(encoder: Encoder, samples: Sequence[Sample], report: Report = silent, rerank: bool | None = None) -> Embedded:
    """Embed a split exactly as the service would. `rerank` means what it does in a search."""
    reranker = encoder.reranker_for(rerank)
    features, texts, queries = embed_pictures(encoder, samples, report), [], captions(samples)
    for start in range(0, len(queries), CAPTIONS_AT_ONCE):
        texts.append(encoder.encode_texts(queries[start : start + CAPTIONS_AT_ONCE]))
        report("embedding captions", start + len(texts[-1]), len(queries))
    embedded = Embedded(samples, features.vectors, np.concatenate(texts))
    if not reranker:
        return embedded
    shortlists = Shortlists.of(encoder, features, queries, embedded.scores(), report)
    return embedded.reranked(shortlists, reranker.settings.blend)
