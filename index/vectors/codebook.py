"""How a large gallery's vectors are compressed: their main directions in a byte each, filed under the nearest list."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import faiss
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from index.vectors.base import threads_for
from models.runtime.base import Vectors, dot

# Directions are kept until they hold this share of the variance, within these bounds.
_VARIANCE, _FEWEST, _MOST = 0.96, 64, 512
_MOST_LISTS, _SAMPLES_A_LIST = 1024, 40
SAMPLES = _MOST_LISTS * _SAMPLES_A_LIST


@dataclass(frozen=True)
class Codebook:
    mean: Vectors
    directions: Vectors  # [kept, d]
    lists: Vectors  # [lists, kept]
    ranges: Vectors  # the scalar quantiser's

    @classmethod
    def train(cls, sample: Vectors) -> Self:
        centred = sample - (mean := sample.mean(axis=0))
        variances, directions = np.linalg.eigh(centred.T @ centred)
        needed = np.count_nonzero(variances[::-1].cumsum() < _VARIANCE * variances.sum())
        kept = np.ascontiguousarray(directions.T[::-1][: np.clip(needed // 32 * 32 + 32, _FEWEST, _MOST)])
        index = _index(len(kept), np.clip(len(sample) // _SAMPLES_A_LIST, 1, _MOST_LISTS).item())
        index.cp.niter, index.cp.min_points_per_centroid = 6, 1
        # Later pictures may lie a little outside the sample.
        index.sq.rangestat_arg = 0.2
        index.train(centred @ kept.T)
        return cls(mean, kept, index.quantizer.reconstruct_n(), faiss.vector_to_array(index.sq.trained))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**load(content))

    def to_bytes(self) -> bytes:
        return save(asdict(self))

    def empty_index(self) -> faiss.Index:
        index = _index(len(self.directions), len(self.lists))
        index.quantizer.add(self.lists)
        faiss.copy_array_to_vector(self.ranges, index.sq.trained)
        index.is_trained = True
        return index

    def encode(self, vectors: Vectors) -> NDArray[np.uint8]:
        with threads_for(len(vectors)):
            return self._encoder.sa_encode(vectors - self.mean)

    def project(self, query: Vectors) -> Vectors:
        """The mean adds the same to every score, so it is left out."""
        return dot(self.directions, query)

    @cached_property
    def _encoder(self) -> faiss.Index:
        """FAISS projects too, since its threads take the caller's priority and NumPy's do not."""
        projection = faiss.LinearTransform(*self.directions.shape[::-1])
        faiss.copy_array_to_vector(self.directions.ravel(), projection.A)
        projection.is_trained = True
        return faiss.IndexPreTransform(projection, self.empty_index())


def _index(dimension: int, lists: int) -> faiss.Index:
    kind, metric = faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
    return faiss.IndexIVFScalarQuantizer(faiss.IndexFlatIP(dimension), dimension, lists, kind, metric, False)
