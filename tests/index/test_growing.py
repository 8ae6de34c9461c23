"""The index changes its form as the gallery grows, here at a few hundred pictures."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from index.gallery import Gallery
from index.search.query import Query, search
from index.store import schema
from index.switching.activation import activate
from index.upkeep.erasure import erase_item
from index.vectors import codes, feed, local
from models.folder import ModelFolder
from tests.helpers import add, files_holding


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(local, "EXACT_UP_TO", 100)
    monkeypatch.setattr(codes, "BLOCK", 32)


def best(gallery, k=10):
    return [(item.id, round(score, 4)) for item, score, *_ in search(gallery, Query("a red coat", k), "test").matches]


def saved(gallery):
    return gallery.database.rows(sa.select(schema.code_blocks).order_by(schema.code_blocks.c.number))


def test_it_is_compressed_saved_retrained_and_always_right(gallery, cache, drawn, monkeypatch):
    pictures = sorted(drawn.glob("*.jpg"))
    for count, blocks in ((90, 0), (170, 5), (400, 12)):
        earlier = {block.codebook for block in saved(gallery)}
        add(gallery, pictures[:count])
        exact = best(gallery, 1000)[:10]
        gallery.live.maintain()
        assert best(gallery) == exact and len(saved(gallery)) == blocks
        assert not earlier & {block.codebook for block in saved(gallery)}
    erase_item(gallery, exact[0][0], "test")
    assert best(gallery)[:9] == exact[1:]
    read, added = [], feed.Feed.added
    monkeypatch.setattr(
        feed.Feed, "added", lambda self, after, last: read.append(last - after) or added(self, after, last)
    )
    with closing(Gallery(gallery.root, cache, "cpu")) as restarted:
        assert best(restarted) == best(gallery) and sum(read) == 400 - 12 * 32
    with gallery.database.write() as (connection, _):
        connection.execute(schema.code_blocks.delete())
        connection.execute(schema.codebooks.delete())
    with closing(Gallery(gallery.root, cache, "cpu")) as rebuilt:
        assert best(rebuilt) == best(gallery) and len(saved(rebuilt)) == 12


def test_erasure_reaches_the_codes_of_every_model(gallery, stock, drawn):
    pictures = sorted(drawn.glob("*.jpg"))
    add(gallery, pictures[:1], camera="secret place")
    add(gallery, pictures[1:130])
    best(gallery)
    activate(gallery, gallery.registry.add(ModelFolder.open(stock), "other", "test"), "test")
    traces = [codes._unpack(block.codes).values[0].tobytes() for block in saved(gallery) if block.number == 0]
    assert len(traces) == 2 and all(files_holding(gallery.root, trace) for trace in traces)
    erase_item(gallery, 1, "test")
    assert not any(files_holding(gallery.root, trace) for trace in (*traces, b"secret place"))
