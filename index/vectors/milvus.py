"""An index in Milvus, for a gallery past one machine's memory. All processes share it, and SQL stays the record."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import grpc
import numpy as np
import sqlalchemy as sa
from pymilvus import DataType, MilvusClient, MilvusException
from pymilvus.milvus_client import IndexParams

from index.store.database import Row, chunks
from index.store.filters import Filter
from index.store.pairs import MAX_KEYS, pairs_of
from index.store.schema import remote_indexes
from index.vectors.base import Entries, Hits, VectorIndex, best
from index.vectors.feed import ROWS_AT_ONCE, Feed
from models.runtime.base import Vectors, dot
from models.support.errors import UnavailableError

# Every call has this limit, since some are made while the database's write lock is held.
_SECONDS = 30
# A server's AUTOINDEX is a graph that is searched only as widely as results are asked for, so these many more are.
_SPARE = 200
_MARKS = ("last_item", "last_deletion", "last_correction")


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except MilvusException as error:
        raise UnavailableError(f"Milvus cannot be used: {error.message}") from error
    except grpc.RpcError as error:
        # The client passes a missed deadline, among others, on as it is.
        raise UnavailableError(f"Milvus cannot be used: {error.details()}") from error


def connect(url: str) -> MilvusClient:
    with _reaching():
        # At the client's own 10 seconds, a server with gRPC's defaults hangs up with "Too many pings".
        quiet = {"grpc.keepalive_time_ms": 600_000, "grpc.keepalive_permit_without_calls": False}
        return MilvusClient(url, timeout=_SECONDS, grpc_options=quiet)


def _camera(name: str) -> str:
    """A hash, so that no user's text gets into a filter expression."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _index_settings() -> IndexParams:
    settings = IndexParams()
    settings.add_index("vector", index_type="AUTOINDEX", metric_type="IP")
    return settings


class MilvusIndex(VectorIndex):
    def __init__(
        self, client: MilvusClient, name: str, pairs: Callable[[Sequence[int]], Mapping[int, list[int]]] = lambda _: {}
    ) -> None:
        """`pairs` gives those of some items' metadata."""
        self._client, self.name, self._pairs = client, name, pairs
        self.exists = self._loaded = False
        with _reaching():
            self._found()

    def drop_if_outdated(self) -> None:
        """A collection of Passerby 0.3 has no field for metadata, and is filled anew."""
        with _reaching():
            fields = self._client.describe_collection(self.name, timeout=_SECONDS)["fields"] if self.exists else None
            if fields and "pairs" not in [field["name"] for field in fields]:
                self._client.drop_collection(self.name, timeout=_SECONDS)
                self.exists = False

    def load(self) -> None:
        """Have Milvus take the collection into memory. That can take minutes, so no lock may be held meanwhile."""
        with _reaching():
            if not self._loaded and self._found():
                # Making the collection may have been cut short before its index.
                if not self._client.list_indexes(self.name, timeout=_SECONDS):
                    self._client.create_index(self.name, _index_settings(), timeout=_SECONDS)
                self._client.load_collection(self.name, timeout=_SECONDS)
                self._loaded = True

    def add(self, entries: Entries) -> None:
        cameras = [_camera(name or "") for name in entries.names]
        columns = (entries.ids.tolist(), entries.values, entries.cameras, entries.times.tolist())
        pairs = self._pairs(entries.ids.tolist())
        rows = [
            {"id": item_id, "vector": vector, "camera": cameras[camera], "first": first, "last": last}
            | {"pairs": pairs.get(item_id, [])}
            for item_id, vector, camera, (first, last) in zip(*columns, strict=True)
        ]
        with _reaching():
            if not self._found():
                self._create(entries.values.shape[1])
            # An upsert, since a process may have been killed between sending these and noting that it had.
            self._client.upsert(self.name, rows, timeout=_SECONDS)

    correct = add

    def remove(self, ids: Sequence[int]) -> None:
        with _reaching():
            for some in chunks(ids, ROWS_AT_ONCE) if self._found() else ():
                self._client.delete(self.name, ids=list(some), timeout=_SECONDS)

    def search(self, query: Vectors, k: int, where: Filter) -> Hits:
        conditions = [f"{field} >= {low} and {field} <= {high}" for field, low, high in where.ranges()]
        if where.cameras is not None:
            if not where.cameras:
                return []
            conditions.append(f"camera in {[_camera(name) for name in where.cameras]}")
        conditions += [f"array_contains(pairs, {pair})" for pair in pairs_of(where.metadata)]
        self.load()
        with _reaching():
            if not self.exists:
                return []
            (hits,) = self._client.search(
                self.name,
                [query],
                filter=" and ".join(conditions),
                limit=k,
                # The default, "Bounded", may miss what was acknowledged a moment ago.
                consistency_level="Strong",
                timeout=_SECONDS,
            )
        return best([hit["id"] for hit in hits], np.array([hit["distance"] for hit in hits]), k)

    def _found(self) -> bool:
        self.exists = self.exists or self._client.has_collection(self.name, timeout=_SECONDS)
        return self.exists

    def _create(self, dimension: int) -> None:
        schema = self._client.create_schema()
        schema.add_field("id", DataType.INT64, is_primary=True)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
        schema.add_field("camera", DataType.VARCHAR, max_length=32)
        schema.add_field("first", DataType.INT64)
        schema.add_field("last", DataType.INT64)
        schema.add_field("pairs", DataType.ARRAY, element_type=DataType.INT64, max_capacity=MAX_KEYS)
        self._client.create_collection(
            self.name, schema=schema, index_params=_index_settings(), consistency_level="Strong", timeout=_SECONDS
        )
        self.exists = True


class SharedIndex:
    """Whichever process first needs a change sends it, as a writer, so changes reach Milvus once and in order."""

    def __init__(self, feed: Feed, client: MilvusClient) -> None:
        self._feed, self._client = feed, client
        self._mine = remote_indexes.c.fingerprint == feed.fingerprint
        self._open()

    def _open(self) -> None:
        fingerprint = self._feed.fingerprint
        with self._feed.database.write() as (connection, state):
            name = connection.scalar(sa.select(remote_indexes.c.name).where(self._mine))
            name = name or f"passerby_{fingerprint}_{secrets.token_hex(4)}"
            self._index = MilvusIndex(self._client, name, self._feed.pairs)
            self._index.drop_if_outdated()
            if not self._index.exists:
                start = {"name": self._index.name, "last_item": 0, "last_deletion": state.last_deletion}
                start["last_correction"] = state.last_correction
                connection.execute(remote_indexes.delete().where(self._mine))
                connection.execute(remote_indexes.insert().values(fingerprint=fingerprint, **start))

    def catch_up(self, state: Row) -> None:
        database = self._feed.database
        # It may have been dropped while another model was active.
        if not database.rows(sa.select(remote_indexes).filter_by(name=self._index.name)):
            self._open()
        mine = sa.select(remote_indexes).filter_by(name=self._index.name)
        while any(getattr(sent, mark) < getattr(state, mark) for sent in database.rows(mine) for mark in _MARKS):
            # A part at a time, so that filling a new collection keeps no other writer waiting for long.
            with database.write() as (connection, current):
                for sent in connection.execute(mine).all():
                    if entries := next(self._feed.added(sent.last_item, state.last_item), None):
                        self._index.add(entries)
                    self._index.remove(self._feed.deleted(sent.last_deletion, current.last_deletion))
                    for corrected in self._feed.corrected(sent.last_correction, current.last_correction):
                        self._index.correct(corrected)
                    last = int(entries.ids[-1]) if entries and len(entries.ids) == ROWS_AT_ONCE else state.last_item
                    now = {"last_item": max(last, sent.last_item), "last_deletion": current.last_deletion}
                    now["last_correction"] = current.last_correction
                    connection.execute(remote_indexes.update().where(self._mine).values(now))

    def search(self, query: Vectors, k: int, where: Filter) -> Hits:
        """Milvus finds candidates, and their recorded vectors give the scores."""
        candidates = [item_id for item_id, _ in self._index.search(query, 2 * k + _SPARE, where)]
        ids, vectors = self._feed.vectors(candidates) if candidates else ([], np.empty(0))
        return best(ids, dot(vectors, query), k) if ids else []

    def prepare(self, state: Row) -> None:
        self.catch_up(state)
        self._index.load()

    def maintain(self, state: Row) -> None:
        """Fill a collection that has been lost, and drop other models', which deletions no longer reach."""
        with _reaching():
            if self._index.exists and not self._client.has_collection(self._index.name, timeout=_SECONDS):
                self._open()
                self.catch_up(state)
        others = sa.select(remote_indexes).where(~self._mine)
        if self._feed.database.rows(others):
            with self._feed.database.write() as (connection, current), _reaching():
                for other in connection.execute(others).all():
                    if other.fingerprint not in (current.fingerprint, current.next_fingerprint):
                        self._client.drop_collection(other.name, timeout=_SECONDS)
                        connection.execute(remote_indexes.delete().filter_by(name=other.name))
