"""Ranks down the pictures that show what the person does not have.

Each such thing is a direction among the vectors, which is taken off the query. So any form of the index finds the
right pictures in one pass, however many others have the thing.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from models.calibration import Calibration, Curve, spread_of
from models.encoder import DescriptionError, Encoder
from models.runtime.base import Vectors, dot, unit

ANYONE, SOMEONE_WITH = "a person", "a person wearing {}"
# The numbers were chosen on PA-100K and CUHK-PEDES val with `benchmarks.witness`.
# How much of ANYONE is taken from SOMEONE_WITH. With less the thing stays, and with more the description fades.
ANYONE_SHARE = 0.6
# Beside 1 for a description of a few words. A longer one tells people apart by small margins, so it is pushed less.
WEIGHT, FEW_WORDS, LEAST_WEIGHT = 1.25, 4, 0.4
# In standard deviations among typical pictures: where the odds of showing the thing are even, and how fast they rise.
EVEN_ODDS, SLOPE = 0.8, 3.0
REMEMBERED = 1000

# People rule out the same few things again and again, and each would cost as much as the description.
_vectors: WeakKeyDictionary[Encoder, dict[str, Vectors]] = WeakKeyDictionary()


def directions(encoder: Encoder, things: Sequence[str]) -> Vectors:
    """`[things, d]`, of unit length."""
    texts = [ANYONE, *(SOMEONE_WITH.format(_readable(encoder, thing)) for thing in things)]
    known = _vectors.get(encoder, {})
    if new := [text for text in texts if text not in known]:
        known = known | dict(zip(new, encoder.encode_texts(new), strict=True))
        _vectors[encoder] = known if len(known) <= REMEMBERED else {}
    anyone, *others = (known[text] for text in texts)
    return unit(np.stack(others) - ANYONE_SHARE * anyone)


def _readable(encoder: Encoder, thing: str) -> str:
    try:
        return encoder.read(thing).text
    except DescriptionError as error:
        raise DescriptionError(f"'{thing}' cannot be excluded. {error}") from error


def penalty(away: Vectors, words: int) -> Vectors:
    """What is taken off the vector of a description of so many words."""
    weight = max(WEIGHT * min(1, (FEW_WORDS / max(words, 1)) ** 0.5), LEAST_WEIGHT)
    return weight * away.sum(axis=0) / len(away) ** 0.5


def showing(calibration: Calibration, direction: Vectors) -> Curve:
    """From a picture's cosine with the direction to the chance that it shows the thing."""
    typical = dot(calibration.typical, direction)
    spread = spread_of(typical)
    return Curve(float(typical.mean()) + EVEN_ODDS * spread, SLOPE / spread)
