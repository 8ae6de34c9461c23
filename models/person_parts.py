"""How much each part of `person`'s vector counts for a text: the general part more, the less of it training saw."""

from collections.abc import Callable, Sequence

import numpy as np

from models.config import PersonSettings, Vocabulary
from models.runtime.base import Vectors, unit
from models.text import Reading


def weigh_parts(
    vectors: Vectors,
    readings: Sequence[Reading],
    network: PersonSettings,
    vocabulary: Vocabulary,
    general_tower: Callable[[Sequence[Reading]], Vectors],
) -> Vectors:
    """`vectors` are the network's. Where a lexicon cannot read a text, the `general_tower` takes its place."""
    rows = [row for row, reading in enumerate(readings) if network.text_tower or _needs_tower(reading, vocabulary)]
    if not rows:
        return vectors
    chosen = [readings[row] for row in rows]
    tuned, general = np.hsplit(vectors[rows], [-network.general_dimension])
    general = unit(general) if network.text_tower else general_tower(chosen)
    unfamiliar = np.array([[reading.unfamiliar] for reading in chosen], dtype=np.float32)
    weight = (1 - unfamiliar) * (network.general_share + vocabulary.general_weight)
    weight += unfamiliar * vocabulary.unfamiliar_weight
    vectors[rows] = unit(np.hstack([(1 - unfamiliar) * unit(tuned), weight * general]))
    return vectors


def _needs_tower(reading: Reading, vocabulary: Vocabulary) -> bool:
    enough = vocabulary.enough_words and reading.familiar >= vocabulary.enough_words
    return bool(vocabulary.general_weight or (reading.unfamiliar and not enough))
