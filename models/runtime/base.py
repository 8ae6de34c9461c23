"""The seam between the encoder and whatever does the arithmetic."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Runtime(Protocol):
    """Each method gives unit vectors `[n, d]`, and may be called from several threads."""

    def images(self, pixels: NDArray[np.uint8]) -> Vectors: ...

    def texts(self, tower: str, ids: NDArray[np.int64], mask: NDArray[np.bool_]) -> Vectors: ...
