"""Gives the caller the vectors that a search would go by."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from index.parts import Parts
from index.search.query import Query, read_words, require_model
from index.search.target import Target
from models.encoder import DescriptionError
from models.runtime.base import Vectors
from models.wording.understanding import Understood


class Embedded(NamedTuple):
    vectors: Vectors
    model: str
    understood: Sequence[Understood] = ()


def embed_texts(parts: Parts, texts: Sequence[str], model: str | None, actor: str, cameras: Sequence[str]) -> Embedded:
    """Words are read, and put on record, as a search's are. Otherwise a vector would be a way around both."""
    view = require_model(parts.live.view(), model)
    understood, vectors = [], []
    for place, text in enumerate(texts):
        try:
            understood.append(read_words(Query(text), cameras))
            vectors.append(Target.of(view.encoder, understood[-1]).probe)
        except DescriptionError as error:
            raise DescriptionError(f"texts.{place}: {error}") from error
    for text in texts:
        parts.audit.note(actor, "embed", description=text)
    return Embedded(np.stack(vectors), view.state.model, understood)


def embed_pictures(parts: Parts, pictures: Iterable[Image.Image], model: str | None, actor: str) -> Embedded:
    view = require_model(parts.live.view(), model)
    prepared = [*map(view.encoder.prepare, pictures)]
    vectors = view.encoder.image_vectors(prepared)
    parts.audit.note(actor, "embed", pictures=len(prepared))
    return Embedded(vectors, view.state.model)
