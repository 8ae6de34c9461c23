"""One contract, held by every form of index."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import faiss
import grpc
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.store.filters import NO_TIME, Filter
from index.store.schema import microseconds
from index.vectors import compressed, gpu, milvus
from index.vectors.base import Entries
from index.vectors.codebook import Codebook
from index.vectors.compressed import CompressedIndex
from index.vectors.flat import FlatIndex
from index.vectors.gpu import GpuIndex
from index.vectors.milvus import MilvusIndex, connect
from models.runtime.base import unit
from models.support.errors import UnavailableError

DAYS = [None, *(datetime(1969, 12, 30, tzinfo=UTC) + timedelta(days=n) for n in range(4))]
CAMERAS = [None, "a", 'b" or id > 0 \\']
FILTERS = st.builds(
    Filter, st.none() | st.lists(st.sampled_from([*CAMERAS[1:], "c"])), st.sampled_from(DAYS), st.sampled_from(DAYS)
)


class LikeAGpu(faiss.IndexFlatIP):
    """A CPU index with the limits of FAISS's GPU ones."""

    def search(self, queries, k):
        assert k <= gpu.MOST_RESULTS
        return super().search(queries, k)

    remove_ids = None


def as_recorded(vector):
    return vector.astype(np.float16).astype(np.float32)


def passes(camera, first, last, where):
    return (
        (where.cameras is None or camera in where.cameras)
        and (not where.since or (last and last >= where.since))
        and (not where.until or (first and first <= where.until))
    )


def entries_of(reference, ids):
    vectors, cameras, *times = zip(*(reference[item] for item in ids), strict=True)
    spans = [[microseconds(at) if at else NO_TIME for at in span] for span in zip(*times, strict=True)]
    return Entries.of(ids, np.stack(vectors), cameras, spans)


@pytest.mark.parametrize("form", ["flat", "compressed", "gpu", "milvus"])
def test_any_history_matches_a_plain_dictionary(form, request, monkeypatch):
    monkeypatch.setattr(gpu, "MOST_RESULTS", 50)
    codebook = Codebook.train(np.random.default_rng(1).uniform(-0.3, 0.3, (400, 8)).astype(np.float32))
    client = connect(request.getfixturevalue("milvus")) if form == "milvus" else None

    @settings(max_examples=12 if client else 50)
    @given(st.lists(st.tuples(st.integers(0, 90), st.floats(0, 1), FILTERS, st.integers(1, 50)), max_size=8))
    def check(steps):
        rng, reference, last = np.random.default_rng(0), {}, 0
        index = {
            "flat": FlatIndex,
            "compressed": lambda: CompressedIndex(
                codebook, lambda ids: (ids, np.array([reference[i][0] for i in ids]))
            ),
            "gpu": lambda: GpuIndex(gpu.on_gpu("cuda") if gpu.has_gpu("cuda") else LikeAGpu),
            "milvus": lambda: MilvusIndex(client, f"test_{secrets.token_hex(4)}"),
        }[form]()
        for count, removed_share, where, k in steps:
            ids, last = list(range(last + 1, last + count + 1)), last + count
            for item in ids:
                first = rng.choice(DAYS)
                span = first, first and first + timedelta(days=int(rng.integers(2)))
                reference[item] = (as_recorded(rng.uniform(-0.3, 0.3, 8)), rng.choice(CAMERAS), *span)
            if ids:
                index.add(entries_of(reference, ids))
            removed = [item for item in range(last + 3) if rng.random() < removed_share / 2]
            index.remove(removed)
            for item in removed:
                reference.pop(item, None)
            if moved := [item for item in reference if rng.random() < 0.3]:
                day = rng.choice(DAYS)
                for item in moved:
                    vector = reference[item][0] if rng.random() < 0.5 else as_recorded(rng.uniform(-0.3, 0.3, 8))
                    reference[item] = (vector, rng.choice(CAMERAS), day, day)
                index.correct(entries_of(reference, moved))
            query = as_recorded(rng.uniform(-0.3, 0.3, 8))
            scores = {item: vector @ query for item, (vector, *origin) in reference.items() if passes(*origin, where)}
            best = sorted(scores, key=scores.get, reverse=True)[:k]
            assert index.search(query, k, where) == [(item, pytest.approx(scores[item], abs=1e-6)) for item in best]

    check()


def test_a_gpu_that_faiss_cannot_search_on_is_passed_over(monkeypatch):
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    assert not gpu.has_gpu("cuda:99")


def test_a_milvus_that_stops_answering_is_unavailable_within_the_limit(monkeypatch):
    class Silent(grpc.GenericRpcHandler):
        """Greets a client and answers nothing else in time."""

        def service(self, call):
            delay = 0 if call.method.endswith("/Connect") else 2
            return grpc.unary_unary_rpc_method_handler(lambda *_: time.sleep(delay) or b"")

    server = grpc.server(ThreadPoolExecutor(4), [Silent()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    client = connect(f"http://127.0.0.1:{port}")
    monkeypatch.setattr(milvus, "_SECONDS", 0.2)
    with pytest.raises(UnavailableError, match="Deadline Exceeded"):
        MilvusIndex(client, "any")
    client.close()
    server.stop(0)


def test_compressed_recall_for_queries_away_from_the_vectors_under_filters(monkeypatch):
    monkeypatch.setattr(compressed, "SCANNED", 8000)
    rng, scales = np.random.default_rng(0), 1 / np.arange(1, 129)
    vectors, queries = (
        unit((rng.normal(size=(n, 128)) * scales + 0.1 * rng.normal(size=128)).astype(np.float32)) for n in (30_000, 40)
    )
    cameras = rng.choice(["half", "rare", "few", "rest"], len(vectors), p=[0.5, 0.01, 0.001, 0.489])
    index = CompressedIndex(
        Codebook.from_bytes(Codebook.train(vectors[:8000]).to_bytes()), lambda ids: (ids, vectors[ids])
    )
    index.add(Entries.of(range(len(vectors)), vectors, cameras.tolist(), np.full((len(vectors), 2), NO_TIME)))
    for chosen in ((), ["half"], ["rare"], ["few"]):
        ids = np.flatnonzero(np.isin(cameras, chosen) | (not chosen))
        found = [[item for item, _ in index.search(query, 10, Filter(chosen or None))] for query in queries]
        exact = ids[np.argsort(-queries @ vectors[ids].T)[:, :10]]
        assert np.mean([np.isin(right, ours).mean() for right, ours in zip(exact, found, strict=True)]) >= 0.98
        assert {len(ours) for ours in found} == {10}
