"""What a model makes of an item, and how that is recorded."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from index.store.database import Database
from index.store.schema import regions, vectors
from models.encoder import Encoder, ImageFeatures
from models.reranker import Regions, regions_from
from models.runtime.base import Vectors, unit

Encode = Callable[[Encoder, Sequence[NDArray[np.uint8]]], ImageFeatures]


def _by_ids(column: sa.Column[bytes]) -> sa.Select:
    table = column.table
    ids: sa.BindParameter[int] = sa.bindparam("ids", expanding=True)
    return sa.select(table.c.item_id, column).where(table.c.fingerprint == sa.bindparam("of"), table.c.item_id.in_(ids))


_VECTORS, _REGIONS = _by_ids(vectors.c.vector), _by_ids(regions.c.regions)


class Embedding(NamedTuple):
    vector: bytes
    regions: bytes | None


def embed(
    encoder: Encoder, items: Sequence[Sequence[NDArray[np.uint8]]], encode: Encode = Encoder.encode_images
) -> list[Embedding]:
    """Each item is its prepared crops, best first. It gets the mean of their vectors and the regions of the best."""
    if not items:
        return []
    seen = encode(encoder, [crop for crops in items for crop in crops])
    starts = np.cumsum([0, *map(len, items)])[:-1]
    return [
        Embedding(vector.astype("<f2").tobytes(), None if seen.regions is None else seen.regions[start].tobytes())
        for vector, start in zip(unit(np.add.reduceat(seen.vectors, starts)), starts, strict=True)
    ]


def record(connection: sa.Connection, fingerprint: str, embeddings: Mapping[int, Embedding]) -> None:
    for table, part in ((vectors, "vector"), (regions, "regions")):
        values = {item_id: getattr(embedding, part) for item_id, embedding in embeddings.items()}
        if rows := [{"item_id": i, "fingerprint": fingerprint, part: value} for i, value in values.items() if value]:
            connection.execute(table.insert(), rows)


def from_records(records: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(records), "<f2").reshape(len(records), -1).astype(np.float32)


def read_vectors(database: Database, fingerprint: str, ids: Sequence[int]) -> tuple[list[int], Vectors]:
    """Those of the ids that are still there, in their order, with their vectors."""
    found = {row[0]: row[1] for row in database.rows(_VECTORS, of=fingerprint, ids=ids)}
    present = [item_id for item_id in ids if item_id in found]
    return present, from_records([found[item_id] for item_id in present]) if present else np.empty((0, 0), np.float32)


def read_regions(database: Database, fingerprint: str, ids: Sequence[int]) -> Regions | None:
    """In the order of the ids, or None if one of them has been erased."""
    found = {row[0]: row[1] for row in database.rows(_REGIONS, of=fingerprint, ids=ids)}
    return regions_from([found[item_id] for item_id in ids]) if len(found) == len(ids) else None
