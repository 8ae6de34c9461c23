"""Turns words, marks and a picture into the vectors that a search compares pictures with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from index.search import excluding
from index.search.refining import refined
from models.calibration import Curve
from models.encoder import Encoder
from models.runtime.base import Vectors, dot, unit
from models.text import Reading, words
from models.wording.understanding import Understood

Judge = tuple[Vectors, Curve]


@dataclass(frozen=True)
class Target:
    # A picture's score is its cosine with this.
    vector: Vectors
    # Pictures are ranked by their product with `vector - penalty`. None if nothing is excluded.
    penalty: Vectors | None
    reading: Reading | None
    # With a calibrated model: the chances of fitting the words or the liked ones, and of showing an excluded thing.
    wanted: Sequence[Judge]
    unwanted: Sequence[Judge]

    @classmethod
    def of(
        cls, encoder: Encoder, understood: Understood, liked: Sequence[Vectors] = (), unliked: Sequence[Vectors] = ()
    ) -> Self:
        """There must be a description or something liked."""
        reading = encoder.read(understood.description) if understood.description else None
        text = text_vector(encoder, reading) if reading else None
        away = excluding.directions(encoder, understood.excluded) if understood.excluded else None
        penalty = None if away is None else excluding.penalty(away, len(words(understood.description)))
        wanted, unwanted = [], []
        if calibration := encoder.calibration:
            if reading and text is not None:
                wanted.append((text, calibration.for_text(text, reading)))
            if len(liked):
                picture = refined(None, liked, ())
                wanted.append((picture, calibration.for_picture(picture)))
            unwanted = [] if away is None else [(thing, excluding.showing(calibration, thing)) for thing in away]
        return cls(refined(text, liked, unliked), penalty, reading, wanted, unwanted)

    @property
    def probe(self) -> Vectors:
        """What the index is asked for."""
        return self.vector if self.penalty is None else unit(self.vector - self.penalty)

    @property
    def is_simple(self) -> bool:
        """Whether a picture's rank, score and match all follow from its one cosine."""
        return self.penalty is None and all(np.array_equal(vector, self.vector) for vector, _ in self.wanted)

    def chances(self, pictures: Vectors) -> np.ndarray | None:
        """Each picture's `match`. Words and liked pictures tell of one person, so their chances are averaged."""
        if not self.wanted:
            return None
        fits = np.mean([curve(dot(pictures, vector)) for vector, curve in self.wanted], axis=0)
        for direction, shows in self.unwanted:
            fits *= 1 - shows(dot(pictures, direction))
        return fits


def text_vector(encoder: Encoder, reading: Reading) -> Vectors:
    """A text that is too long for the model is read in parts, each of which counts for as much as it is long."""
    parts = [reading]
    while (last := parts[-1]).truncated:
        end = max(end for _, end in last.spans)
        # The word that was cut begins the next part, unless it is all that was read.
        end = cut if (cut := last.text.rfind(" ", 0, end + 1)) > end // 2 else end
        parts.append(encoder.reader.read(last.text[end:]))
    vectors = encoder.encode_texts(parts)
    if len(parts) == 1:
        return vectors[0]
    return unit(np.average(vectors, axis=0, weights=[len(part.ids) for part in parts])).astype(np.float32)
