"""Stored files: who may read them, and what may and may not be removed."""

import os
import stat
import tempfile
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from index.gallery import Gallery
from index.store import loose, schema
from index.upkeep.sweep import sweep
from tests.helpers import ADMIN, add, on_both

LATER = schema.now() + timedelta(days=1)


def before_each_write(gallery, monkeypatch, action):
    put_all = gallery.storage.put_all
    monkeypatch.setattr(gallery.storage, "put_all", lambda *arguments: action(lambda: put_all(*arguments)))


@on_both
def test_other_peoples_files_are_never_removed(gallery, pictures):
    places = ["footage/holiday.mp4", "footage/0123456789abcdef", "pictures/ab/mine.jpg", "models/notes.txt"]
    theirs = [gallery.storage.root / place for place in places]
    theirs += [gallery.work / place for place in ("acme/invoice.pdf", "0123456789abcdef-0/invoice.pdf")]
    for path in theirs:
        if path.is_relative_to(gallery.root):
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"mine")
        if path.is_relative_to(gallery.root):
            os.utime(path, (0, 0))
    add(gallery, pictures[:2])
    gallery.upkeep.recover()
    gallery.upkeep.tidy(timedelta(microseconds=1))
    assert all(path.read_bytes() == b"mine" for path in theirs) and gallery.upkeep.check(ADMIN) == []


def test_a_failed_backup_removes_only_its_own_files(gallery, pictures, tmp_path):
    add(gallery, pictures[:2])
    (target := tmp_path / "disk").mkdir()

    def fail(*_):
        (target / "mine.txt").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gallery.upkeep.backup(ADMIN, target, fail)
    assert [path.name for path in target.iterdir()] == ["mine.txt"]


def test_pictures_in_an_open_folder_are_closed_to_others(gallery, pictures):
    (old := gallery.root / "pictures" / "ab").mkdir(parents=True)
    (old / ("ab" * 32)).touch()
    for folder in (old, old.parent):
        folder.chmod(0o755)
    add(gallery, pictures[:1])
    gallery.upkeep.recover()
    stored = gallery.storage.picture(gallery.items.get(ADMIN, 1).digest)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (stored, stored.parent, old)] == [0o600, 0o700, 0o700]


@on_both
@pytest.mark.parametrize("early", [True, False], ids=["before-the-write", "after-it"])
def test_erasing_a_twin_during_a_write_loses_no_file(gallery, pictures, monkeypatch, early):
    add(gallery, pictures[:1], camera="a")
    twins = iter([1])

    def meanwhile(write):
        # This would hang if the write lock were held.
        steps = [lambda: [gallery.items.erase(ADMIN, twin) for twin in twins], write]
        for step in steps if early else reversed(steps):
            step()

    before_each_write(gallery, monkeypatch, meanwhile)
    assert add(gallery, pictures[:1], camera="b")[0].ids == [2]
    assert gallery.upkeep.check(ADMIN) == [] and len(list(gallery.storage.files())) == 2


def test_a_sweep_before_a_write_and_a_kill_after_it_strand_nothing(gallery):
    name, storage = "ab" * 32, gallery.storage
    with gallery.database.write() as (connection, _):
        writer = loose.claim(connection, [name])
    sweep(gallery, claims_before=LATER)
    storage.put_all({storage.picture(name): b"whole", storage.thumbnail(name): b"half"}, writer)
    storage.thumbnail(name).rename(f"{storage.thumbnail(name)}.{writer}.partial")
    gallery.upkeep.tidy()
    assert len(list(storage.files())) == 2, "a writer is left alone while its time lasts"
    gallery.upkeep.recover()
    assert list(storage.files()) == []


def test_a_killed_restore_leaves_nothing_behind(gallery, pictures, tmp_path, cache, monkeypatch):
    add(gallery, pictures[:3])
    gallery.upkeep.backup(ADMIN, tmp_path / "backup")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    if not (child := os.fork()):
        with suppress(BaseException):
            Gallery(tmp_path / "new", cache).upkeep.restore(
                ADMIN, tmp_path / "backup", lambda _, done, __: done and os._exit(9)
            )
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9 and not list(temporary.iterdir())
    with closing(Gallery(tmp_path / "new", cache)) as new:
        assert list(new.storage.files())
        new.upkeep.recover()
        assert not list(new.storage.files()) and list(new.root.rglob("passerby.db")) == [new.root / "passerby.db"]
        assert new.upkeep.restore(ADMIN, tmp_path / "backup") == 3
