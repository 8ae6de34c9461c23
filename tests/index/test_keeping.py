"""Storing people early, with a detector that errs at random, so that tracks are joined and withdrawn."""

import random
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from index.ingest.keeping import Keeper, Stored, Stretch
from index.ingest.watching import Watch, Watcher
from index.store import recordings, schema
from index.store.embeddings import read_vectors
from index.upkeep.check import check
from index.upkeep.erasure import erase_item
from tests.index.test_watching import Blocks, erratic

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


class OneCamera:
    def __init__(self, name):
        self.name = name

    def stretch(self, passer):
        return Stretch(0, NOON)

    def recording(self, connection, stretch):
        known = recordings.by_key(connection, self.name)
        return known or recordings.create(connection, self.name, "stream", self.name, filename="live")


def keep(gallery, camera, seed, early, after_step=lambda: None):
    watcher = Watcher(erratic(light=seed % 2), camera, Watch(), step_seconds=0.6)
    keeper = Keeper(gallery, OneCamera(camera), Stored(), None)
    for gone in watcher.steps(Blocks(seed)):
        if keeper.has_news(watcher.state, passers := gone + (watcher.in_view() if early else [])):
            keeper.save(watcher.state, passers, lambda _: None)
        after_step()
    keeper.save(watcher.state, watcher.finish(), lambda _: None)


def items_of(gallery, camera):
    return gallery.database.rows(sa.select(schema.items).filter_by(camera=camera))


@pytest.mark.parametrize("seed", range(3))
def test_storing_early_ends_with_the_items_of_storing_late(gallery, seed):
    def people(camera):
        found = items_of(gallery, camera)
        _, vectors = read_vectors(gallery.database, gallery.database.state().fingerprint, [item.id for item in found])
        pairs = zip(found, vectors.tolist(), strict=True)
        return sorted((i.digest, i.clip, i.captured_at, i.last_seen_at, str(i.source), vector) for i, vector in pairs)

    keep(gallery, "late", seed, early=False)
    keep(gallery, "early", seed, early=True)
    assert people("early") == people("late") != [] and check(gallery) == []
    for item in items_of(gallery, "early"):
        assert gallery.database.rows(sa.select(schema.appearances).filter_by(scene=item.scene, track=item.track))


@pytest.mark.parametrize("seed", range(3))
def test_someone_erased_while_in_view_stays_erased_and_leaves_no_file(gallery, seed):
    rng, erased = random.Random(seed), set()

    def erase_someone():
        if (found := items_of(gallery, "gate")) and rng.random() < 0.3:
            erased.add((item := rng.choice(found)).track)
            erase_item(gallery, item.id, "test")

    keep(gallery, "gate", seed, early=True, after_step=erase_someone)
    assert erased and erased.isdisjoint(item.track for item in items_of(gallery, "gate"))
    assert not gallery.database.rows(sa.select(schema.appearances).where(schema.appearances.c.track.in_(erased)))
    for item in items_of(gallery, "gate"):
        erase_item(gallery, item.id, "test")
    assert list(gallery.storage.files()) == []


def test_a_file_that_is_replaced_during_a_check_is_no_fault(gallery):
    keep(gallery, "gate", 0, early=True)
    item = items_of(gallery, "gate")[-1]

    def drop_clip(stage, done, total):
        with gallery.database.write() as (connection, _):
            connection.execute(schema.items.update().filter_by(id=item.id).values(clip=None))
        gallery.storage.clip(item.clip).unlink(missing_ok=True)

    assert check(gallery, drop_clip) == []
