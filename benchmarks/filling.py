"""Grows a gallery of real pictures with made-up items, straight into its record, and searches it exactly."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.http.schemas.gallery import Filters
from index.store import embeddings as embedding
from index.store.cameras import ensure
from index.store.database import Database
from index.store.pairs import pairs_of
from index.store.schema import items, metadata_pairs, now, recordings, state, uploads
from index.vectors.feed import Feed
from models.runtime.base import Vectors, unit

START, SPAN = datetime(2027, 1, 1, tzinfo=UTC), timedelta(days=100)
CAMERAS = {"half": 0.5, "hundredth": 0.01, "rare": 0.0001, "rest": 0.4899}
_AT_ONCE = 10_000


def fill(database: Database, real: int, total: int, regions: bool) -> None:
    """Each new vector is half a real one and half noise, by variance, with the covariance of the first `real`.

    New items share the real ones' files, have cameras at random, and times spread evenly over `SPAN`.
    """
    current = database.state()
    seeds = np.concatenate([entries.values for entries in Feed(database, current.fingerprint).added(0, real)])
    digests = [
        row.digest for row in database.rows(sa.select(items.c.digest).where(items.c.id <= real).order_by(items.c.id))
    ]
    parts = embedding.read_regions(database, current.fingerprint, range(1, real + 1)) if regions else None
    with database.write() as (connection, _):
        for name in CAMERAS:
            ensure(connection, name)
    mean, rng = seeds.mean(axis=0), np.random.default_rng(total)
    _, spreads, directions = np.linalg.svd((seeds - mean) / len(seeds) ** 0.5, full_matrices=False)
    for start in range(current.last_item + 1, total + 1, _AT_ONCE):
        ids = range(start, min(start + _AT_ONCE, total + 1))
        parents = rng.integers(real, size=len(ids))
        noise = (rng.standard_normal((len(ids), len(spreads)), np.float32) * spreads) @ directions
        vectors = unit(mean + 0.5**0.5 * (seeds[parents] - mean + noise)).astype("<f2")
        cameras = rng.choice(list(CAMERAS), len(ids), p=list(CAMERAS.values())).tolist()
        rows = [
            {
                "id": i,
                "upload": secrets.token_hex(32),
                "digest": digests[parent],
                "filename": f"{i}.jpg",
                "camera": camera,
            }
            | {"captured_at": START + SPAN * rng.random(), "added_at": now()}
            for i, parent, camera in zip(ids, parents, cameras, strict=True)
        ]
        made = {
            i: embedding.Embedding(vector.tobytes(), None if parts is None else parts[parent].tobytes())
            for i, parent, vector in zip(ids, parents, vectors, strict=True)
        }
        with database.write() as (connection, _):
            connection.execute(items.insert(), rows)
            embedding.record(connection, current.fingerprint, made)
            connection.execute(state.update().values(last_item=ids[-1]))


def exact_best(database: Database, queries: Vectors, filters: Sequence[dict[str, object]]) -> list[np.ndarray]:
    """For each filter, each query's ten best ids among those that pass it."""
    current, passing = database.state(), []
    blocks = [
        (entries.ids, queries @ entries.values.T)
        for entries in Feed(database, current.fingerprint).added(0, current.last_item)
    ]
    ids, scores = (np.concatenate(part, axis=-1) for part in zip(*blocks, strict=True))
    for chosen in filters:
        allowed = [
            row[0]
            for row in database.rows(sa.select(items.c.id).where(Filters.model_validate(chosen).where().condition()))
        ]
        kept = np.isin(ids, allowed)
        passing.append(
            ids[kept][np.argpartition(-scores[:, kept], min(10, kept.sum() - 1))[:, :10]]
            if kept.any()
            else np.empty((len(queries), 0))
        )
    return passing


def made_up_metadata(number: int) -> dict[str, object]:
    """An id of its own, a value that a thousandth have, and one that half have."""
    return {"id": f"ext-{number}", "case": number % 1000, "half": number % 2}


def give_recordings(database: Database) -> None:
    """Make each made-up item a file of its own, with `made_up_metadata`."""
    lacking = sa.select(items).where(items.c.recording.is_(None)).limit(_AT_ONCE)
    while rows := database.rows(lacking):
        with database.write() as (connection, current):
            files: list[dict[str, Any]] = [
                {name: getattr(item, name) for name in ("upload", "digest", "filename", "camera", "captured_at")}
                | {"id": number, "kind": "picture", "status": "added", "metadata": made_up_metadata(item.id)}
                for number, item in enumerate(rows, start=current.last_recording + 1)
            ]
            pairs = [{"pair": pair, "recording": file["id"]} for file in files for pair in pairs_of(file["metadata"])]
            owned = [
                {"which": item.id, "recording": file["id"], "metadata": file["metadata"]}
                for item, file in zip(rows, files, strict=True)
            ]
            connection.execute(recordings.insert().values(added_at=now()), files)
            connection.execute(uploads.insert(), [{"key": file["upload"], "recording": file["id"]} for file in files])
            connection.execute(metadata_pairs.insert(), pairs)
            connection.execute(items.update().where(items.c.id == sa.bindparam("which")), owned)
            connection.execute(state.update().values(last_recording=files[-1]["id"]))
