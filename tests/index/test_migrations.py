"""A gallery of revision 0003, as people really filled it, becomes cameras and recordings."""

import hashlib
import json
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from alembic import command, config

from index.gallery import Gallery
from index.store import cameras, recordings, schema
from index.store.engines import Engines
from index.store.filters import Filter, Selection
from index.upkeep.correction import Correction
from tests.helpers import ADMIN

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
AT = schema.microseconds(NOON)


def old_key(digest, camera, at=None):
    return hashlib.sha256(json.dumps([digest, camera, at]).encode()).hexdigest()


def item(number, digest, camera, at=None, first_seen=None, scene=False):
    row = {"id": number, "upload": old_key(digest, camera, at), "filename": digest, "camera": camera, "added_at": AT}
    row |= {"digest": digest, "captured_at": at and at + round(1e6 * (first_seen or 0))}
    if scene or first_seen is not None:
        source = {} if scene else {"first_seen": first_seen, "last_seen": first_seen + 1}
        row |= {"digest": f"crop {number}", "scene": f"scene {number}", "source": source | {"box": [0, 0, 1, 1]}}
    return row


def job(name, state, camera, result=None, error=None):
    request = {"filename": f"{name}.mp4", "camera": camera, "start": NOON.isoformat()}
    row = {"id": name, "kind": "footage", "state": state, "request": request, "actor": "a", "created_at": AT}
    row |= {"finished_at": None if state == "queued" else AT, "error": error}
    return row | {"progress": 0, "curves": [], "crashes": 0, "generation": 0} | ({"result": result} if result else {})


OLD = {
    "items": [
        *(item(1, "a", "gate"), item(2, "b", "Gate"), item(3, "c", "Gate", AT), item(4, "d", None)),
        *(item(5, "e", "GATE", scene=True), item(6, "e", "GATE", scene=True), item(7, "f", "Gate")),
        *(item(8, "v", "yard", AT, 2.5), item(10, "v", "yard", AT, 7.0), item(11, "w", "yard", None, 1.0)),
    ],
    "footage": [
        {"upload": old_key("w", "yard"), "job": "cancelled", "seconds": 9},
        {"upload": "nobody yet", "seconds": 4, "checkpoint": "frames"},
    ],
    "jobs": [
        job("read", "succeeded", "yard", {"status": "added", "ids": [8, 10], "error": "damaged", "seconds_read": 9}),
        job("erased", "succeeded", "secret", {"filename": "erased.mp4", "status": "added", "ids": [9], "error": None}),
        job("empty", "succeeded", "Roof", {"status": "rejected", "ids": [], "error": "Nobody", "seconds_read": 3}),
        *(job("cancelled", "cancelled", "yard"), job("broken", "failed", "YARD", error="no frame")),
        job("waiting", "queued", "yard"),
        *(
            job(name, "cancelled", camera) | {"id": f"{name} earlier", "created_at": AT - 1}
            for name, camera in (("read", "yard"), ("erased", "secret"))
        ),
    ],
}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def migrated(request, tmp_path):
    url = (
        f"sqlite:///{tmp_path}/old.db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )
    engine, tables = sa.create_engine(url), sa.MetaData()
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "index.store:migrations")
        command.upgrade(settings, "0003")
        tables.reflect(connection)
        for name, rows in OLD.items():
            for row in rows:
                connection.execute(tables.tables[name].insert(), row)
        connection.execute(tables.tables["state"].update().values(last_item=11, last_deletion=1))
    engine.dispose()
    with closing(Gallery(tmp_path, tmp_path, "cpu", Engines(url), zone=ZoneInfo("Europe/Berlin"))) as gallery:
        yield gallery


def known(gallery, digest, camera, time=None):
    identity = recordings.Identity.of(digest, cameras.look_up(gallery.database, camera, gallery.zone), time)
    with gallery.database.engine.connect() as connection:
        found = recordings.find(connection, identity).recording
    return found and found.id


def test_cameras_and_recordings_are_filled(migrated):
    assert migrated.cameras.names(ADMIN) == ["Gate", "Roof", "yard"]
    assert migrated.items.page(ADMIN, Filter(["gate"]), 100, None)[1] == 6
    assert {row.item_id for row in migrated.database.rows(sa.select(schema.corrections))} == {1, 5, 6}
    found = migrated.recordings.page(ADMIN, Filter(), None, None, 100, None)[0]
    assert len(found) == 10
    assert {
        r.filename: (r.kind, r.camera, r.captured_at, r.status, r.error, n, job) for r, n, job in found
    }.items() >= {
        "c": ("picture", "Gate", NOON, "added", None, 1, None),
        "e": ("scene", "Gate", None, "added", None, 2, None),
        "v": ("video", "yard", NOON, "added", "damaged", 2, "read"),
        "w": ("video", "yard", None, "cancelled", None, 1, "cancelled"),
        "empty.mp4": ("video", "Roof", NOON, "rejected", "Nobody", 0, "empty"),
        "broken.mp4": ("video", "yard", NOON, "failed", "no frame", 0, "broken"),
    }.items()
    erased = migrated.jobs.get(ADMIN, "erased")
    assert not any(word in str([erased.request, erased.result]) for word in ("erased", "secret", "2027"))
    assert migrated.jobs.get(ADMIN, "waiting").request["filename"] == "waiting.mp4"


def test_every_old_file_is_still_known(migrated):
    assert [known(migrated, digest, "gATE") for digest in "abde"] == [1, 2, None, 5]
    assert known(migrated, "d", None) == 4
    # It was typed without an offset, which used to mean UTC.
    assert known(migrated, "v", "yard", NOON.replace(tzinfo=None)) == 8
    migrated.items.correct(ADMIN, Selection(recording=5), Correction("yard"))
    assert [known(migrated, digest, "yard") for digest in "ae"] == [None, 5] and known(migrated, "e", "gate") == 5


def test_nothing_of_an_old_video_survives_erasing_everything(migrated):
    migrated.jobs.cancel(ADMIN, "waiting")
    migrated.items.erase_matching(ADMIN, Filter())
    assert {job.request["filename"] for job in migrated.jobs.latest(ADMIN, 100)} == {""}
    assert not migrated.database.rows(sa.select(schema.footage))
