"""Asks the active model whether two crops show one person, which colours alone cannot tell of dark clothes."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from index.ingest.recent_crops import REMEMBERED, RecentCrops
from models.calibration import Curve
from models.encoder import Encoder
from models.pictures import decode
from models.runtime.base import Vectors, dot

# The log odds that two encoded crops show one person, or None if that cannot be told.
Likeness = Callable[[bytes, bytes], float | None]


class _Embedded(NamedTuple):
    vector: Vectors
    curve: Curve


def model_likeness(active_encoder: Callable[[], Encoder], recent: RecentCrops) -> Likeness:
    """By the calibration of a search by picture. The model is not waited for until there is something to ask."""

    @lru_cache(REMEMBERED)
    def embedded(encoder: Encoder, crop: bytes) -> _Embedded:
        assert encoder.calibration
        (vector,) = recent.encode(encoder, [encoder.prepare(decode(crop))]).vectors
        return _Embedded(vector, encoder.calibration.for_picture(vector))

    def likeness(one: bytes, other: bytes) -> float | None:
        encoder = active_encoder()
        # A published model, which has no vocabulary of captions, tells passers-by apart less well than colours do.
        if not (encoder.calibration and encoder.config.vocabulary):
            return None
        first, second = embedded(encoder, one), embedded(encoder, other)
        cosine = dot(first.vector[None], second.vector)
        return (first.curve.log_odds(cosine) + second.curve.log_odds(cosine)).item() / 2

    return likeness
