"""Fits the weights that give each query its curve from cosine to chance."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from models.calibration import rarity_traits
from models.runtime.base import Vectors

# At a match of one half, this share of those who are there pass, with a margin of so many standard errors
# of their log odds. It is wide because the same people chose the weights, and perhaps the model.
PASSING, MARGIN = 0.9, 6.0
# A few people are told apart without error, which lets the slope swing so far that it is flat for some new queries.
# So its ridge is far stronger for a few dozen people, and about the same for thousands.
_RIDGE, _SLOPE_RIDGE = 0.1, 300
# The share of the searches for a rare kind of person who is not there that find nobody.
REJECTED = 0.9
_WORDING_TRAITS = 3


class Trial(NamedTuple):
    """A query against a picture. The first of its traits is 1."""

    traits: np.ndarray
    cosine: float
    fits: bool
    # Whether it is the best picture of someone who is there.
    must_pass: bool = False


def fit_curve(trials: Iterable[Trial], people: int) -> Vectors:
    """Logistic regression. Gives the rows that `Calibration` takes: threshold, log of the slope, and lift.

    The trials of one person are much alike, so the number of `people` decides how far they are trusted.
    """
    traits, cosines, fits, must_pass = map(np.array, zip(*trials, strict=True))
    # Fitted on standard traits and cosines, so that one ridge suits every model.
    shift, scale, width = traits.mean(axis=0), traits.std(axis=0).clip(1e-3), max(cosines.std(), 1e-6)
    shift[0], scale[0] = 0, 1
    x, y = (traits - shift) / scale, (cosines - cosines.mean()) / width

    # The first trait is constant, and its weights are left free.
    ridge = np.outer((_RIDGE, _RIDGE + _SLOPE_RIDGE / people), np.arange(x.shape[1]) > 0).ravel() / people

    def logits(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        threshold, log_slope = weights.reshape(2, -1) @ x.T
        slope = np.exp(log_slope.clip(-8, 8))
        return slope * (y - threshold), slope

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z, slope = logits(weights)
        error = (expit(z) - fits) / len(x)
        gradient = np.concatenate([-(error * slope) @ x, (error * z) @ x]) + 2 * ridge * weights
        return np.mean(np.logaddexp(0, z) - fits * z) + ridge @ weights**2, gradient

    weights = minimize(loss, np.zeros(2 * x.shape[1]), jac=True, method="L-BFGS-B").x
    passing = logits(weights)[0][must_pass]
    lift = MARGIN * passing.std() / people**0.5 - np.quantile(passing, 1 - PASSING) if len(passing) else 0
    rows = np.vstack([weights.reshape(2, -1) / scale, np.zeros(len(scale))])
    rows[:, 0] -= rows @ shift
    rows[0] *= width
    rows[:, 0] += cosines.mean(), -np.log(width), lift
    return rows.astype(np.float32)


def fit_rarity(common: Sequence[Trial], absent: Sequence[Trial]) -> Vectors:
    """The rows of `Calibration.rare`. Each `absent` trial has the best cosine among people who are not of its kind."""
    traits = rarity_traits(np.array([trial.traits for trial in (*common, *absent)]))
    scale = traits.std(axis=0).clip(1e-3)
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit((traits - traits.mean(axis=0)) / scale, np.arange(len(traits)) >= len(common))
    rarity = model.coef_[0] / scale
    rarity[0] = model.intercept_[0] - rarity @ traits.mean(axis=0)
    # From the wording alone, or the level would sink with the very scores that it is there to judge.
    wording, best = traits[len(common) :, :_WORDING_TRAITS], np.array([trial.cosine for trial in absent])
    ordinary = np.zeros_like(rarity)
    ordinary[:_WORDING_TRAITS] = np.linalg.lstsq(wording, best, rcond=1e-3)[0]
    ordinary[0] += np.quantile(best - wording @ ordinary[:_WORDING_TRAITS], REJECTED)
    return np.array([rarity, ordinary], np.float32)
