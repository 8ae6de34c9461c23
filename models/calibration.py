"""Turns a cosine into the chance that a picture fits what was asked, which compares across searches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from models.errors import PasserbyError
from models.files import write_whole
from models.runtime.base import Vectors
from models.text import Reading, words

_SOFTNESS, _LEAST_SPREAD = 0.3, 1e-4


@dataclass(frozen=True)
class Curve:
    """A logistic curve, which is at one half for the cosine `threshold`."""

    threshold: float
    slope: float

    def __call__(self, cosines: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(self.slope * (np.asarray(cosines) - self.threshold) / 2)) / 2


@dataclass(frozen=True)
class Calibration:
    """A query's curve depends on how it would score typical pictures of people, and on how much it says.

    `typical` `[k, d]` are cluster centres of those pictures' vectors. `text` and `picture` are `[3, traits]`: from a
    query's traits, they give its threshold, the logarithm of its slope, and a lift of its log odds.
    """

    typical: Vectors
    text: Vectors
    picture: Vectors

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls(**load_file(file))
        except (SafetensorError, TypeError) as error:
            raise PasserbyError(f"{file} is damaged: {error}") from error

    def save(self, file: Path) -> None:
        write_whole(file, save({name: np.ascontiguousarray(part, np.float32) for name, part in vars(self).items()}))

    def for_text(self, query: Vectors, reading: Reading) -> Curve:
        return _curve(self.text @ self.text_traits(query, reading))

    def for_picture(self, query: Vectors) -> Curve:
        return _curve(self.picture @ self.traits(query))

    def traits(self, query: Vectors) -> np.ndarray:
        """The mean of its cosines with typical pictures, their spread, and a soft maximum of them."""
        cosines = self.typical @ query
        mean, spread = cosines.mean(), max(float(cosines.std()), _LEAST_SPREAD)
        softness = _SOFTNESS * spread
        best = softness * (np.logaddexp.reduce(cosines / softness) - np.log(len(cosines)))
        return np.array([1, mean, spread, np.log(spread), best])

    def text_traits(self, query: Vectors, reading: Reading) -> np.ndarray:
        length = np.log1p(len(words(reading.text)))
        return np.array([*self.traits(query), length, reading.unfamiliar, length * reading.unfamiliar])


def _curve(parameters: np.ndarray) -> Curve:
    threshold, log_slope, lift = parameters
    slope = np.exp(log_slope)
    return Curve(float(threshold - lift / slope), float(slope))
