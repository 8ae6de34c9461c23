"""Turns a cosine into the chance that a picture fits what was asked, which compares across searches."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from models.runtime.base import Vectors, dot
from models.support.errors import PasserbyError
from models.support.files import write_whole
from models.text import Reading, words

_SOFTNESS, _LEAST_SPREAD = 0.3, 1e-4
# In log odds for each standard deviation of a query's cosines with typical pictures.
_STEEPEST = 6
# Up to the first number of words, a text names a kind of person. From the second, it describes one person in full.
_SHORT_AND_FULL = (5, 12)
# More typical pictures than this are kept as mixtures of this many directions, which costs `match` nothing.
DIRECTIONS = 128
# A gallery from an earlier version keeps its own copy of the model of that name.
GET_CALIBRATED = "To get a calibrated model, run: passerby models activate person"


@dataclass(frozen=True)
class Curve:
    """A logistic curve, which is half way to its `ceiling` at the cosine `threshold`."""

    threshold: float
    slope: float
    ceiling: float = 1.0

    def __call__(self, cosines: np.ndarray) -> np.ndarray:
        return self.ceiling * _logistic(self.log_odds(cosines))

    def log_odds(self, cosines: np.ndarray) -> np.ndarray:
        """Without the ceiling."""
        return self.slope * (np.asarray(cosines) - self.threshold)


@dataclass(frozen=True)
class Calibration:
    """A query's curve depends on its traits: how it would score typical pictures of people, and how much it says.

    Each kind of query has weights `[3, traits]`, which give the threshold, the logarithm of the slope, and a lift of
    the log odds.
    """

    typical: Vectors  # [k, d], cluster centres of pictures of people
    full_text: Vectors
    short_text: Vectors
    picture: Vectors
    # Over `rarity_traits`: the log odds that a text names a rare kind of person, such as a firefighter, and the
    # cosine that the best of many ordinary people then stays below.
    rare: Vectors
    # [d + 1]: the log odds that a text describes a person at all.
    about_a_person: Vectors

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            parts = {name: part.astype(np.float32) for name, part in load_file(file).items()}
            if "directions" in parts:
                parts["typical"] = parts["typical"] @ parts.pop("directions")
            return cls(**parts)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise PasserbyError(f"{file} is damaged: {error}") from error

    def save(self, file: Path) -> None:
        parts = {name: part.astype(np.float32) for name, part in vars(self).items()}
        if len(self.typical) > DIRECTIONS:
            parts["typical"], parts["directions"] = (part.astype(np.float16) for part in factors(self.typical))
        write_whole(file, save({name: np.ascontiguousarray(part) for name, part in parts.items()}))

    def for_text(self, query: Vectors, reading: Reading) -> Curve:
        cosines = dot(self.typical, query)
        traits = text_traits(cosines, reading)
        short, full = _curve(self.short_text @ traits), _curve(self.full_text @ traits)
        rarity, ordinary = self.rare @ rarity_traits(traits)
        short_threshold = short.threshold + _logistic(rarity) * max(0, ordinary - short.threshold)
        count = len(words(reading.text))
        curve = Curve(
            threshold=float(np.interp(count, _SHORT_AND_FULL, (short_threshold, full.threshold))),
            slope=float(np.interp(count, _SHORT_AND_FULL, (short.slope, full.slope))),
            ceiling=float(_logistic(self.about_a_person @ np.append(query, 1))),
        )
        return _bounded(curve, cosines)

    def for_picture(self, query: Vectors) -> Curve:
        cosines = dot(self.typical, query)
        return _bounded(_curve(self.picture @ np.append(1, score_traits(cosines))), cosines)


def uncalibrated(model: str, consequence: str = "") -> str:
    return f"The model {model} has no calibration, so it gives no match{consequence}. {GET_CALIBRATED}"


def _bounded(curve: Curve, cosines: Vectors) -> Curve:
    """For a query unlike those of the fit, the slope can come out so steep that every match is 0 or 1."""
    return replace(curve, slope=min(curve.slope, _STEEPEST / spread_of(cosines)))


def factors(vectors: Vectors) -> tuple[Vectors, Vectors]:
    """Mixtures `[k, DIRECTIONS]` and directions `[DIRECTIONS, d]` whose product is nearest to the vectors."""
    directions = np.linalg.svd(vectors, full_matrices=False)[2][:DIRECTIONS]
    return vectors @ directions.T, directions


def spread_of(cosines: Vectors) -> float:
    return max(float(cosines.std()), _LEAST_SPREAD)


def score_traits(cosines: Vectors) -> np.ndarray:
    """The mean of a query's cosines with typical pictures, their spread, and a soft maximum of them."""
    spread = spread_of(cosines)
    softness = _SOFTNESS * spread
    best = softness * (np.logaddexp.reduce(cosines / softness) - np.log(len(cosines)))
    return np.array([cosines.mean(), spread, best])


def text_traits(cosines: Vectors, reading: Reading) -> np.ndarray:
    length = np.log1p(len(words(reading.text)))
    return np.array([1, reading.unfamiliar, reading.unfamiliar**0.5, *score_traits(cosines), length])


def rarity_traits(traits: np.ndarray) -> np.ndarray:
    """A text's length says nothing of how rare its kind of person is."""
    return traits[..., :-1]


def _curve(parameters: np.ndarray) -> Curve:
    threshold, log_slope, lift = parameters
    slope = np.exp(log_slope)
    return Curve(float(threshold - lift / slope), float(slope))


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
