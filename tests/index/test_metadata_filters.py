import random
from contextlib import closing

import pytest
from pymilvus import DataType

from index.ingest.pictures import Upload
from index.search.query import Query
from index.store.filters import Filter
from index.vectors import holders, local
from index.vectors.milvus import MilvusIndex, connect
from tests.helpers import ADMIN, on_both


def check_a_history(gallery, pictures):
    rng, own, waiting = random.Random(0), {}, list(pictures)

    def invent():
        return {key: rng.randrange(2) for key in rng.sample("ab", rng.randrange(3))}

    for count in (len(pictures) - 12, 3, 3, 3, 3):
        uploads = [Upload.of_file("a.jpg", waiting.pop(), metadata=invent()) for _ in range(count)]
        own |= {
            outcome.ids[0]: upload.metadata
            for upload, outcome in zip(uploads, gallery.add_pictures(ADMIN, uploads), strict=True)
        }
        changed, erased = rng.sample(list(own), 2)
        own[changed] = invent()
        gallery.set_metadata(ADMIN, gallery.items.get(ADMIN, changed).recording, own[changed])
        gallery.items.erase(ADMIN, erased)
        del own[erased]
        for wanted in ({"a": 0}, {"b": 1}, {"a": 1, "b": 0}, {"c": 0}):
            answer = gallery.search(ADMIN, Query("a coat", 1000, Filter(metadata=wanted)))
            passing = {item for item, metadata in own.items() if wanted.items() <= metadata.items()}
            assert {match.item.id for match in answer.matches} == passing
            assert {
                item.id for item in gallery.items.page(ADMIN, Filter(metadata=wanted), 1000, None)[0].rows
            } == passing


@on_both
def test_a_metadata_filter_follows_every_change(gallery, pictures, monkeypatch):
    monkeypatch.setattr(holders, "KEPT_FROM", 1)
    check_a_history(gallery, pictures[:50])


def test_a_metadata_filter_on_the_compressed_index(gallery, drawn, monkeypatch):
    monkeypatch.setattr(local, "EXACT_UP_TO", 10)
    check_a_history(gallery, sorted(drawn.glob("*.jpg"))[:300])
    assert gallery.live.view().index._built.codes


@pytest.mark.slow
def test_a_milvus_collection_from_before_metadata_is_dropped(milvus):
    with closing(connect(milvus)) as client:
        schema = client.create_schema().add_field("id", DataType.INT64, is_primary=True)
        client.create_collection("earlier", schema=schema.add_field("vector", DataType.FLOAT_VECTOR, dim=8))
        (index := MilvusIndex(client, "earlier")).drop_if_outdated()
        assert not index.exists and not client.has_collection("earlier")
