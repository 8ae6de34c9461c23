"""The seam between the encoder and whatever does the arithmetic."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Runtime(Protocol):
    """Its methods may be called from several threads."""

    def run(self, tower: str, *inputs: np.ndarray) -> Sequence[Vectors]:
        """The outputs of one of the `towers` of the network or of its heads."""

    def words(self, ids: NDArray[np.int64]) -> Vectors:
        """The ids' rows of the word table."""


def dot(vectors: np.ndarray, query: Vectors) -> Vectors:
    # BLAS would wake its threads, which then spin and slow the text tower.
    return np.einsum("nd,d->n", vectors, query)
