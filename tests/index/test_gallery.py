import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from index.gallery import Gallery
from index.search.query import Query, search
from index.store import schema
from index.store.items import get_item
from index.store.labels import Labels, give_feedback, labelled_items, set_labels
from index.switching import reembedding
from index.switching.activation import activate, follow_setting
from index.upkeep.backup import backup, restore
from index.upkeep.check import check
from index.upkeep.erasure import erase_item
from models.folder import ModelFolder
from models.support.errors import ConflictError, NotFoundError, PasserbyError
from tests.helpers import add, files_holding, on_both
from training.data.load import read_picture

QUERY = "a man in a red coat"


def found(gallery):
    return {item.id: score for item, score, *_ in search(gallery, Query(QUERY, 1000), "test").matches}


def expected(gallery, paths):
    """The scores that the active model gives these pictures, with no gallery in between."""
    encoder = gallery.live.view().encoder
    return list(
        encoder.image_vectors([encoder.prepare(read_picture(path)) for path in paths])
        @ encoder.encode_texts([QUERY])[0]
    )


@pytest.fixture
def other(gallery, stock):
    return gallery.registry.add(ModelFolder.open(stock), "other", "test")


@on_both
def test_migrations_give_the_schema(gallery):
    with gallery.database.engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


@on_both
def test_a_gallery_from_a_later_version_is_left_alone(gallery, cache, engines):
    with gallery.database.write() as (connection, _):
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(PasserbyError, match="later Passerby"):
        Gallery(gallery.root, cache, "cpu", engines)


@on_both
def test_a_duplicate_is_the_same_bytes_camera_and_time(gallery, pictures):
    one, noon = pictures[:1], datetime(2027, 1, 1, 12, tzinfo=UTC)
    outcomes = add(gallery, one * 2) + add(gallery, one, camera="a") + add(gallery, one, captured_at=noon)
    assert [(o.status, o.ids) for o in outcomes] == [("added", [1]), ("duplicate", [1]), ("added", [2]), ("added", [3])]
    erase_item(gallery, 3, "test")
    assert gallery.storage.picture(get_item(gallery.database, 1).digest).read_bytes() == one[0].read_bytes()
    assert add(gallery, one, captured_at=noon)[0].ids == [4]


@on_both
def test_racing_uploads_of_the_same_files_add_each_once(gallery, pictures):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: add(gallery, pictures[:40]), range(4)))
    assert sum(outcome.status == "added" for run in runs for outcome in run) == 40
    assert len({tuple(outcome.ids[0] for outcome in run) for run in runs}) == 1


@on_both
def test_another_process_sees_each_change(gallery, cache, pictures, engines):
    with closing(Gallery(gallery.root, cache, "cpu", engines)) as second:
        assert found(second) == {}
        add(gallery, pictures[:3])
        assert sorted(found(second)) == [1, 2, 3]
        erase_item(gallery, 2, "test")
        assert sorted(found(second)) == [1, 3]


@on_both
def test_activation_catches_up_and_never_mixes_models(gallery, other, pictures):
    add(gallery, pictures[:40])
    before, changed = found(gallery), []

    def meanwhile(stage, done, total):
        if stage == "embedding the gallery" and not changed:
            assert found(gallery) == before
            changed.append(add(gallery, pictures[40:45]))
            erase_item(gallery, 1, "test")
            erase_item(gallery, 39, "test")

    for model, report in ((other, meanwhile), (gallery.registry.get("trained"), lambda *_: None)):
        activate(gallery, model, "test", report)
        kept = [item for item in range(2, 46) if item != 39]
        scores = dict(zip(kept, expected(gallery, [pictures[item - 1] for item in kept]), strict=True))
        assert gallery.live.view().state.model == model.name
        assert found(gallery) == pytest.approx(scores, abs=1e-3)


@on_both
def test_others_can_share_an_activations_work(gallery, other, pictures, monkeypatch):
    add(gallery, pictures)
    monkeypatch.setattr(reembedding, "random", random.Random(0))
    lacking, helped = reembedding.lacking_vectors(other.folder.fingerprint).limit(None), []

    def meanwhile(stage, done, total):
        if stage == "embedding the gallery" and not helped:
            before = len(gallery.database.rows(lacking))
            reembedding.lend_a_hand(gallery, lambda: True)
            helped.append(before - len(gallery.database.rows(lacking)))

    activate(gallery, other, "test", meanwhile)
    assert helped[0] >= reembedding.BATCH
    assert found(gallery) == pytest.approx(dict(enumerate(expected(gallery, pictures), start=1)), abs=1e-3)


@on_both
def test_the_setting_acts_only_when_it_changes(gallery, other, trained, stock, monkeypatch):
    activate(gallery, other, "test")
    monkeypatch.chdir(trained.parent)
    for unchanged in (str(trained), "trained", None):
        follow_setting(gallery, unchanged)
        assert gallery.database.state().model == "other"
    follow_setting(gallery, str(stock))
    follow_setting(gallery, str(trained))
    assert gallery.database.state().model == "trained"
    with pytest.raises(NotFoundError, match="siglip2"):
        follow_setting(gallery, "no-such-model")


@on_both
def test_a_name_given_to_new_weights_keeps_the_old(gallery, stock, trained):
    gallery.registry.add(ModelFolder.open(stock), "trained", "test")
    active = gallery.database.state().model
    assert gallery.registry.get(active).folder.fingerprint == ModelFolder.open(trained).fingerprint
    with pytest.raises(ConflictError, match="active"):
        gallery.registry.remove(active, "test")
    gallery.registry.remove("trained", "test")
    assert [path.name for path in (gallery.storage.root / "models").iterdir()] == [gallery.database.state().fingerprint]


def test_erasure_leaves_no_trace_on_disk(gallery, other, pictures, tmp_path):
    add(gallery, [*pictures[:20], shutil.copy(pictures[20], tmp_path / "hushed-name.jpg"), *pictures[21:40]])
    set_labels(gallery.database, {21: Labels(["hushed caption"], "hushed-person")}, "test")
    give_feedback(gallery.database, 21, "hushed mark", False, "test")
    activate(gallery, other, "test")
    vectors = gallery.database.rows(sa.select(schema.vectors.c.vector).filter_by(item_id=21))
    thumbnail = gallery.storage.read_thumbnail(get_item(gallery.database, 21).digest)
    traces = [b"hushed", pictures[20].read_bytes(), thumbnail, *(row.vector for row in vectors)]
    assert len(vectors) == 2 and all(files_holding(gallery.root, trace) for trace in traces)
    erase_item(gallery, 21, "test")
    assert not any(files_holding(gallery.root, trace) for trace in traces)


@on_both
def test_check_names_each_fault(gallery, pictures):
    add(gallery, pictures[:4])
    assert check(gallery) == []
    first, second = (gallery.storage.picture(get_item(gallery.database, item).digest) for item in (1, 2))
    first.unlink()
    second.write_bytes(b"rot")
    gallery.storage.put(gallery.storage.picture("cd" * 32), b"stray")
    with gallery.database.write() as (connection, _):
        connection.execute(schema.vectors.delete().filter_by(item_id=3))
    faults = "\n".join(check(gallery))
    assert all(fault in faults for fault in ("is missing", "is damaged", "3 has no vector", "belongs to no picture"))


@on_both
def test_a_backup_taken_during_changes_restores_whole(gallery, pictures, tmp_path, cache):
    add(gallery, pictures[:10])
    set_labels(gallery.database, {2: Labels(["a caption"], "p")}, "test")

    def meanwhile(stage, done, total):
        if done == 0:
            erase_item(gallery, 10, "test")
            add(gallery, pictures[10:12])

    assert backup(gallery, tmp_path / "backup", meanwhile) == 9
    with pytest.raises(ConflictError, match="in use"):
        restore(tmp_path / "backup", gallery)
    with pytest.raises(ConflictError, match="not an empty folder"):
        backup(gallery, tmp_path / "backup")
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        assert restore(tmp_path / "backup", restored) == 9
        assert check(restored) == []
        np.testing.assert_allclose(
            [found(restored)[i] for i in range(1, 10)], [found(gallery)[i] for i in range(1, 10)], atol=1e-5
        )
        with restored.database.snapshot() as connection:
            assert [(item.id, item.captions) for item in labelled_items(connection)] == [(2, ["a caption"])]
        assert add(restored, pictures[20:21])[0].ids == [11]
