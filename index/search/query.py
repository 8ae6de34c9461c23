"""Answers a description, a picture, a vector or marked results with the gallery's best matches."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from PIL import Image

from index.parts import Parts
from index.search import by_vector
from index.search.excluding import ANYONE
from index.search.ranking import Candidate, ErasedMeanwhileError, judge, rerank
from index.search.target import Target
from index.store.database import Row
from index.store.embeddings import read_regions, read_vectors
from index.store.filters import Filter
from index.store.items import get_items, missing
from index.store.outages import Outage
from index.switching.live import View
from models.calibration import uncalibrated
from models.encoder import DescriptionError
from models.reranker import CANDIDATES, WordMatch
from models.runtime.base import Vectors
from models.support.errors import ConflictError, PasserbyError
from models.wording.understanding import Understood, understand

Sort = Literal["match", "time"]
# Each excluded thing costs a run of the model.
MAX_EXCLUDED = 20
# How many of the best are looked through for those that reach a floor, where the order alone does not tell.
DEEPEST = 1000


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
    exclude: Sequence[str] = ()
    min_match: float | None = None
    sort: Sort = "match"
    offset: int = 0
    vector: Sequence[float] | None = None
    # The model that must be the active one, since the vector is its.
    model: str | None = None
    # Marked pictures that the caller may not see. They are treated like erased ones.
    hidden: Collection[int] = ()

    @property
    def has_floor(self) -> bool:
        return self.min_score is not None or self.min_match is not None

    def admits(self, candidate: Candidate) -> bool:
        floors = (candidate.score, self.min_score), (candidate.match, self.min_match)
        return all(floor is None or (value is not None and value >= floor) for value, floor in floors)


class Result(NamedTuple):
    item: Row
    score: float
    match: float | None = None
    rerank_score: float | None = None


@dataclass(frozen=True)
class Answer:
    matches: list[Result]
    model: str
    truncated: bool
    understood: Understood
    # The marked pictures that are no longer there.
    missing: Sequence[int]
    took_ms: float = 0
    unknown_cameras: Sequence[str] = ()
    undated: int = 0
    # The latest times within the filter at which a live camera was not looked at.
    outages: Sequence[Outage] = ()
    more_outages: bool = False


def search(parts: Parts, query: Query, actor: str, cameras: Sequence[str] = ()) -> Answer:
    """`cameras` are the names to look out for in the description."""
    started = time.perf_counter()
    understood = read_words(query, cameras)
    while True:
        view = require_model(parts.live.view(), query.model)
        try:
            answer = _answer(parts, view, query, understood)
            break
        except ErasedMeanwhileError:
            # The answer would come back short, so it is made again from the gallery as it now is.
            if parts.database.state() == view.state:
                raise PasserbyError(
                    "The gallery's record is not whole. `passerby check` says what is missing."
                ) from None
    parts.audit.note(actor, "search", **_on_record(query), results=len(answer.matches))
    return replace(answer, took_ms=round(1000 * (time.perf_counter() - started), 2))


def explain(parts: Parts, description: str, item_id: int, actor: str, cameras: Sequence[str] = ()) -> list[WordMatch]:
    """For the words that a search would go by."""
    view = parts.live.view()
    reranker = view.encoder.needed_reranker()
    if (regions := read_regions(parts.database, view.state.fingerprint, [item_id])) is None:
        raise missing(item_id)
    matches = reranker.explain(view.encoder.read(read_words(Query(description), cameras).description), regions)
    parts.audit.note(actor, "explain", description=description, ids=[item_id])
    return matches


def require_model(view: View, model: str | None) -> View:
    if model not in (None, view.state.model):
        raise ConflictError(f"The active model is {view.state.model}, and not {model}.", code="model_changed")
    return view


def read_words(query: Query, cameras: Sequence[str]) -> Understood:
    understood = understand(query.description or "", query.exclude, cameras)
    if len(understood.excluded) > MAX_EXCLUDED:
        raise DescriptionError(f"This rules out {len(understood.excluded)} things. The most is {MAX_EXCLUDED}.")
    if understood.description or query.like or query.picture or query.vector:
        return understood
    if understood.excluded:
        return replace(understood, description=ANYONE)
    reasons = " ".join(dict.fromkeys(ignored.reason for ignored in understood.ignored))
    raise DescriptionError(f"Nothing is left to search for. {reasons} Say what the person wears and carries.")


def _answer(parts: Parts, view: View, query: Query, understood: Understood) -> Answer:
    liked, unliked = (_marked(parts, view, ids, query.hidden) for ids in (query.like, query.unlike))
    gone = sorted({*query.like, *query.unlike} - {*liked, *unliked})
    pictures = [*liked.values()]
    if query.picture:
        pictures.append(view.encoder.image_vectors([view.encoder.prepare(query.picture)])[0])
    if query.vector:
        vector = by_vector.checked(view.encoder, query.vector)
        target = by_vector.target_with(vector, view.encoder, understood, pictures, [*unliked.values()])
    elif understood.description or pictures:
        target = Target.of(view.encoder, understood, pictures, [*unliked.values()])
    else:
        raise missing(min(query.like))
    if query.min_match is not None and not target.wanted:
        raise PasserbyError(uncalibrated(view.state.model, ": use min_score"), code="no_calibration")
    results = _page(parts, query, _ranked(parts, view, query, target))
    return Answer(results, view.state.model, bool(target.reading and target.reading.truncated), understood, gone)


def _marked(parts: Parts, view: View, marked: Sequence[int], hidden: Collection[int]) -> dict[int, Vectors]:
    ids = [item_id for item_id in marked if item_id not in hidden]
    return dict(zip(*read_vectors(parts.database, view.state.fingerprint, ids), strict=True)) if ids else {}


def _ranked(parts: Parts, view: View, query: Query, target: Target) -> list[Candidate]:
    """The best that reach the floors, at least as far as the page that was asked for."""
    reranker = view.encoder.reranker_for(query.rerank) if target.reading else None
    # The offset has no part in this number, or a picture could be on two pages.
    reranked = max(query.top_k, CANDIDATES) if reranker else 0
    count = max(query.offset + query.top_k, reranked)
    if query.has_floor and (query.sort == "time" or not target.is_simple):
        count = max(count, DEEPEST)
    unwanted = set(query.unlike)
    hits = view.index.search(target.probe, count + len(unwanted), query.where)
    hits = [hit for hit in hits if hit[0] not in unwanted][:count]
    ranked = list(filter(query.admits, judge(parts.database, view, target, hits)))
    if reranker:
        ranked[:reranked] = rerank(parts.database, view, reranker, target, ranked[:reranked])
    return ranked


def _page(parts: Parts, query: Query, ranked: list[Candidate]) -> list[Result]:
    page = slice(query.offset, query.offset + query.top_k)
    # Without a floor everyone passes, and the earliest of everyone would have nothing to do with the search.
    pages_by_time = query.sort == "time" and query.has_floor
    chosen = ranked[:DEEPEST] if pages_by_time else ranked[page]
    items = get_items(parts.database, [candidate.id for candidate in chosen])
    if len(items) < len(chosen):
        raise ErasedMeanwhileError
    results = [Result(items[one.id], one.score, one.match, one.rerank_score) for one in chosen]
    if query.sort == "time":
        results.sort(key=lambda result: (result.item.captured_at is None, result.item.captured_at))
    return results[page] if pages_by_time else results


def _on_record(query: Query) -> dict[str, Any]:
    where = query.where
    asked = {
        "description": query.description,
        "exclude": list(query.exclude),
        "by_picture": bool(query.picture),
        "by_vector": bool(query.vector),
        # Only its keys, since the values go when their file is erased, and this record never does.
        "metadata": list(where.metadata or ()),
        "like": list(query.like),
        "unlike": list(query.unlike),
        "cameras": list(where.cameras or ()),
        "since": where.since and where.since.isoformat(),
        "until": where.until and where.until.isoformat(),
    }
    return {name: value for name, value in asked.items() if value}
