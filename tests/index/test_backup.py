import os
import sqlite3
from contextlib import closing, nullcontext, suppress

import pytest
import sqlalchemy as sa

from index.gallery import Gallery
from index.store import schema
from models.support.errors import PasserbyError
from tests.helpers import ADMIN, add


def record_of(gallery):
    tables = schema.items, schema.recordings, schema.vectors, schema.metadata_pairs, schema.uploads, schema.state
    indexes = sa.text("SELECT name FROM sqlite_master ORDER BY name")
    return [
        gallery.database.rows(query)
        for query in (
            *(sa.select(table).order_by(*table.primary_key) for table in tables),
            indexes,
            sa.text("PRAGMA journal_mode"),
        )
    ]


@pytest.mark.parametrize("in_use", [False, True], ids=["alone", "open-elsewhere"])
def test_a_restore_that_is_killed_in_the_record_can_be_repeated(gallery, pictures, tmp_path, cache, in_use):
    add(gallery, pictures[:3], camera="gate", metadata={"a": 1})
    gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    if not (child := os.fork()):
        with suppress(BaseException):
            new = Gallery(tmp_path / "new", cache)
            sa.event.listen(
                new.database.engine, "before_cursor_execute", lambda *sent: "CREATE INDEX" in sent[2] and os._exit(9)
            )
            new.upkeep.restore(ADMIN, tmp_path / "backup")
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    other = closing(sqlite3.connect(tmp_path / "new" / "passerby.db")) if in_use else nullcontext()
    with closing(Gallery(tmp_path / "new", cache)) as new, other as reader:
        assert not in_use or reader.execute("SELECT count(*) FROM items").fetchall() == [(0,)]
        assert new.upkeep.restore(ADMIN, tmp_path / "backup") == 3
        assert record_of(new) == record_of(gallery) and new.upkeep.check(ADMIN) == []


def test_a_damaged_picture_or_record_fails_the_backup(gallery, pictures, tmp_path):
    add(gallery, pictures[:2])
    stored = gallery.storage.picture(gallery.items.get(ADMIN, 2).digest)
    stored.write_bytes(stored.read_bytes()[:-1])
    with pytest.raises(PasserbyError, match="picture 2 is missing or damaged"):
        gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    with closing(sqlite3.connect(gallery.root / "passerby.db")) as unchecked, unchecked:
        unchecked.execute("DELETE FROM items WHERE id = 2")
    with pytest.raises(sa.exc.IntegrityError):
        gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()
