"""Finds the pictures nearest to a target, and puts them in order."""

from typing import NamedTuple

import numpy as np

from index.search.target import Target
from index.store.database import Database
from index.store.embeddings import read_regions, read_vectors
from index.switching.live import View
from index.vectors.base import Hits
from models.reranker import Reranker, blended
from models.runtime.base import Vectors, dot


class ErasedMeanwhileError(Exception):
    """The index gave an item that the record no longer has."""


class Candidate(NamedTuple):
    id: int
    score: float
    match: float | None = None
    # What it is ordered by, where that is not `score`.
    rerank_score: float | None = None


def judge(database: Database, view: View, target: Target, hits: Hits) -> list[Candidate]:
    """The index's hits for `target.probe`, in their order, each with its score and match."""
    if not hits:
        return []
    ids, scores = zip(*hits, strict=True)
    chances, order = None, None
    if not target.is_simple:
        vectors = _vectors(database, view, list(ids))
        chances = target.chances(vectors)
        if target.penalty is not None:
            order = np.array(scores) * np.linalg.norm(target.vector - target.penalty)
            scores = tuple(dot(vectors, target.vector).clip(-1, 1).tolist())
    elif target.wanted:
        ((_, curve), *_) = target.wanted
        chances = curve(np.array(scores))
    columns = ([None] * len(ids) if values is None else values.tolist() for values in (chances, order))
    return list(map(Candidate, ids, scores, *columns))


def rerank(
    database: Database, view: View, reranker: Reranker, target: Target, candidates: list[Candidate]
) -> list[Candidate]:
    if not candidates or not target.reading:
        return candidates
    ids = [candidate.id for candidate in candidates]
    if (regions := read_regions(database, view.state.fingerprint, ids)) is None:
        raise ErasedMeanwhileError
    evidence = reranker.weigh(target.reading, regions, _vectors(database, view, ids))
    # With something excluded, the re-ranker starts from the scores that have its penalty.
    before = np.array([one.score if one.rerank_score is None else one.rerank_score for one in candidates])
    after = blended(before, evidence, reranker.settings.blend)
    return [candidates[at]._replace(rerank_score=float(after[at])) for at in np.argsort(-after, kind="stable")]


def _vectors(database: Database, view: View, ids: list[int]) -> Vectors:
    present, vectors = read_vectors(database, view.state.fingerprint, ids)
    if len(present) < len(ids):
        raise ErasedMeanwhileError
    return vectors
