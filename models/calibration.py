"""Turns a cosine into the chance that a picture fits what was asked, which compares across searches."""

from dataclasses import dataclass, replace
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
# In words.
_SHORT_AND_FULL = (5, 12)


@dataclass(frozen=True)
class Curve:
    """A logistic curve, which is half way to its `ceiling` at the cosine `threshold`."""

    threshold: float
    slope: float
    ceiling: float = 1.0

    def __call__(self, cosines: np.ndarray) -> np.ndarray:
        return self.ceiling * _logistic(self.slope * (np.asarray(cosines) - self.threshold))


@dataclass(frozen=True)
class Calibration:
    """A query's curve depends on how it would score typical pictures of people, and on how much it says.

    `typical` `[k, d]` are cluster centres of those pictures' vectors. `text` and `picture` are `[3, traits]`: from a
    query's traits, they give its threshold, the logarithm of its slope, and a lift of its log odds.
    `about_a_person` `[d + 1]` gives the log odds that a text describes a person at all, which caps its chances.
    """

    typical: Vectors
    text: Vectors
    picture: Vectors
    about_a_person: Vectors

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls(**load_file(file))
        except (SafetensorError, TypeError) as error:
            raise PasserbyError(f"{file} is damaged: {error}") from error

    def save(self, file: Path) -> None:
        write_whole(file, save({name: np.ascontiguousarray(part, np.float32) for name, part in vars(self).items()}))

    def for_text(self, query: Vectors, reading: Reading) -> Curve:
        ceiling = float(_logistic(self.about_a_person @ np.append(query, 1)))
        return replace(_curve(self.text @ self.text_traits(query, reading)), ceiling=ceiling)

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
        """The last trait says how far the text describes one person in full, and not a kind of person."""
        count = len(words(reading.text))
        length, fullness = np.log1p(count), np.interp(count, _SHORT_AND_FULL, (0, 1))
        return np.array([*self.traits(query), length, reading.unfamiliar, length * reading.unfamiliar, fullness])


def _curve(parameters: np.ndarray) -> Curve:
    threshold, log_slope, lift = parameters
    slope = np.exp(log_slope)
    return Curve(float(threshold - lift / slope), float(slope))


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
