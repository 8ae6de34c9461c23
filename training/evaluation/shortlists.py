"""Each caption's candidates with what the re-ranker makes of them, and the choice of how to blend that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.config import Blend
from models.encoder import Encoder, ImageFeatures
from models.reranker import CANDIDATES, Evidence, blended
from models.runtime.base import Vectors
from models.support.progress import Report

BLENDS = [
    Blend(imram=imram, hubness=hubness, neighbour=neighbour)
    for imram, hubness, neighbour in product((0, *(0.005 * 2**n for n in range(9))), (0, 0.3, 0.6), (0, 0.2, 0.4))
]


@dataclass(frozen=True)
class Shortlists:
    """Each array is `[captions, candidates]`."""

    candidates: NDArray[np.int64]
    cosines: Vectors
    evidence: Evidence

    @classmethod
    def of(
        cls, encoder: Encoder, features: ImageFeatures, texts: Sequence[str], rows: Iterable[np.ndarray], report: Report
    ) -> Self:
        """`rows` are each text's cosines."""
        assert encoder.reranker and features.regions is not None
        found = []
        for text, row in zip(texts, rows, strict=True):
            best = np.argsort(-row, kind="stable")[:CANDIDATES].copy()
            evidence = encoder.reranker.weigh(encoder.reader.read(text), features.regions[best], features.vectors[best])
            found.append((best, row[best], *evidence))
            report("re-ranking", len(found), len(texts))
        candidates, cosines, *parts = map(np.stack, zip(*found, strict=True))
        return cls(candidates, cosines, Evidence(*parts))

    def scores(self, blend: Blend) -> Vectors:
        return blended(self.cosines, self.evidence, blend)

    def choose(self, text_people: Sequence[str], picture_people: Sequence[str]) -> tuple[Blend, dict[str, float]]:
        """The blend with the best mean reciprocal rank, and the Rank-1 of some others.

        For "rank1_crossed", each half of the people is scored with the blend chosen on the other half.
        """
        hits = np.array(picture_people)[self.candidates] == np.array(text_people)[:, None]

        def reciprocal_ranks(scores: Vectors) -> np.ndarray:
            best_hit = np.where(hits, scores, -np.inf).max(axis=1, keepdims=True)
            return hits.any(axis=1) / (1 + ((scores >= best_hit) & ~hits).sum(axis=1))

        merits = np.stack([reciprocal_ranks(self.scores(blend)) for blend in BLENDS])
        half = np.unique(text_people, return_inverse=True)[1] % 2 == 0
        crossed = np.concatenate([merits[merits[:, ~part].sum(axis=1).argmax(), part] for part in (half, ~half)])
        only_imram = [blend.hubness == blend.neighbour == 0 for blend in BLENDS]
        others = {
            "rank1_cosine": merits[0],
            "rank1_imram": reciprocal_ranks(self.evidence.imram),
            "rank1_cosine_and_imram": merits[only_imram][merits[only_imram].sum(axis=1).argmax()],
            "rank1_crossed": crossed,
        }
        figures = {name: round(100 * float(np.mean(values == 1)), 2) for name, values in others.items()}
        return BLENDS[merits.sum(axis=1).argmax()], figures
