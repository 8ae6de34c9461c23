"""Answers a description, a picture or marked results with the gallery's best matches."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from index.gallery import Gallery
from index.ingest.scenes import main_person, taken_whole
from index.search.refining import refined
from index.store.database import Row
from index.store.embeddings import read_regions, read_vectors
from index.store.items import Filter, get_items, missing
from index.switching.live import View
from models.config import Detect
from models.errors import PasserbyError
from models.pictures import decode
from models.reranker import CANDIDATES, WordMatch, blended
from models.runtime.base import Vectors
from models.text import Reading


@dataclass(frozen=True)
class Query:
    description: str | None = None
    top_k: int = 10
    where: Filter = field(default_factory=Filter)
    min_score: float | None = None
    like: Sequence[int] = ()
    unlike: Sequence[int] = ()
    rerank: bool | None = None
    picture: Image.Image | None = None


class Match(NamedTuple):
    item: Row
    score: float
    rerank_score: float | None = None


@dataclass(frozen=True)
class Answer:
    matches: list[Match]
    model: str
    truncated: bool
    took_ms: float


def search(gallery: Gallery, query: Query, actor: str) -> Answer:
    started = time.perf_counter()
    while True:
        view = gallery.live.view()
        reading = view.encoder.read(query.description) if query.description else None
        if (matches := _matches(gallery, view, query, reading)) is not None:
            break
        # One was deleted during the search, and the answer would come back short.
        if gallery.database.state() == view.state:
            raise PasserbyError("The gallery's record is not whole. `passerby check` says what is missing.")
    gallery.audit.note(actor, "search", **_on_record(query), results=len(matches))
    took_ms = round(1000 * (time.perf_counter() - started), 2)
    return Answer(matches, view.state.model, bool(reading and reading.truncated), took_ms)


def person_in(gallery: Gallery, content: bytes, detect: Detect) -> Image.Image:
    """The picture to search by: the file itself, or the largest person in it."""
    if picture := decode(content) if taken_whole(content, detect) else main_person(content, gallery.detector):
        return picture
    raise PasserbyError("Nobody was found in this picture. If it shows just one person, send it with detect=never.")


def explain(gallery: Gallery, description: str, item_id: int, actor: str) -> list[WordMatch]:
    view = gallery.live.view()
    reranker = view.encoder.needed_reranker()
    if (regions := read_regions(gallery.database, view.state.fingerprint, [item_id])) is None:
        raise missing(item_id)
    matches = reranker.explain(view.encoder.read(description), regions)
    gallery.audit.note(actor, "explain", description=description, ids=[item_id])
    return matches


def _matches(gallery: Gallery, view: View, query: Query, reading: Reading | None) -> list[Match] | None:
    """None if an item went missing on the way."""
    encoder, unwanted = view.encoder, set(query.unlike)
    reranker = encoder.reranker_for(query.rerank)
    count = max(query.top_k, CANDIDATES) if reranker and reading else query.top_k
    hits = view.index.search(_vector(gallery, view, query, reading), count + len(unwanted), query.where)
    least = -1 if query.min_score is None else query.min_score
    ranked: list[Any] = [hit for hit in hits if hit[0] not in unwanted and hit[1] >= least][:count]
    if reranker and reading and ranked:
        ids, cosines = zip(*ranked, strict=True)
        present, vectors = read_vectors(gallery.database, view.state.fingerprint, ids)
        if (regions := read_regions(gallery.database, view.state.fingerprint, ids)) is None or len(present) < len(ids):
            return None
        scores = blended(np.array(cosines), reranker.weigh(reading, regions, vectors), reranker.settings.blend)
        ranked = sorted(zip(ids, cosines, scores.tolist(), strict=True), key=lambda hit: -hit[2])[: query.top_k]
    found = get_items(gallery.database, [hit[0] for hit in ranked])
    return [Match(found[item_id], *scores) for item_id, *scores in ranked] if len(found) == len(ranked) else None


def _vector(gallery: Gallery, view: View, query: Query, reading: Reading | None) -> Vectors:
    def recorded(ids: Sequence[int]) -> list[Vectors]:
        found, vectors = read_vectors(gallery.database, view.state.fingerprint, ids) if ids else ([], np.empty(0))
        if gone := set(ids) - set(found):
            raise missing(min(gone))
        return list(vectors)

    encoder, liked = view.encoder, recorded(query.like)
    if query.picture:
        liked.append(encoder.image_vectors([encoder.prepare(query.picture)])[0])
    return refined(encoder.encode_texts([reading])[0] if reading else None, liked, recorded(query.unlike))


def _on_record(query: Query) -> dict[str, Any]:
    where = query.where
    parts: dict[str, Any] = {
        "description": query.description,
        "by_picture": bool(query.picture),
        "cameras": list(where.cameras or ()),
    }
    parts |= {"like": list(query.like), "unlike": list(query.unlike)}
    parts |= {name: at and at.isoformat() for name, at in (("since", where.since), ("until", where.until))}
    return {name: value for name, value in parts.items() if value}
