"""Moves a query towards pictures marked as like the person and away from the others (Rocchio, 1971)."""

from collections.abc import Sequence

import numpy as np

from models.runtime.base import Vectors, unit

# Beside 1 for the description. Chosen on CUHK-PEDES val with `benchmarks.refining`.
LIKE, UNLIKE = 1.0, 0.2


def refined(text: Vectors | None, liked: Sequence[Vectors], unliked: Sequence[Vectors]) -> Vectors:
    """There must be a text or something liked."""
    if text is not None and not (len(liked) or len(unliked)):
        return text
    marks = [
        weight * np.mean(vectors, axis=0) for weight, vectors in ((LIKE, liked), (-UNLIKE, unliked)) if len(vectors)
    ]
    return unit(np.sum(marks if text is None else [text, *marks], axis=0))
