"""Rights, as every way in meets them."""

import inspect
import io
from datetime import timedelta

import pytest

from index.caller import Caller, Role
from index.search.export import Export
from index.search.query import Query
from index.store.audit import AuditFilter
from index.store.filters import Filter, Selection
from index.store.labels import Labels
from index.upkeep.correction import Correction
from models.support.errors import ConflictError, ForbiddenError, NotFoundError, PasserbyError
from tests.helpers import ADMIN, add, on_both

GROUPS = ("items", "recordings", "cameras", "models", "jobs", "upkeep", "trails", "watches", "addresses")
# What the service does by itself, and so for no caller.
CHORES = {
    *("status", "warm_up", "close", "work_folder", "has_videos", "follow_setting", "counts", "tidy"),
    *("detector", "light_detector"),
    *("any_live", "intake"),
    *("recover", "after_job", "load_video_models", "drop_unused_models", "write_audit", "preload_model"),
    *("maintain_index", "make_room", "active_encoder", "help_activation", "look", "deliver"),
}


class Nobody(Caller):
    def require(self, role):
        raise ForbiddenError(role)


def test_every_operation_checks_its_caller_before_anything_else(gallery):
    checked = 0
    for group in (gallery, *(getattr(gallery, name) for name in GROUPS)):
        for name, method in inspect.getmembers(group, inspect.ismethod):
            if not name.startswith("_") and name not in CHORES:
                first, *rest = inspect.signature(method).parameters
                assert first == "caller", name
                with pytest.raises(ForbiddenError):
                    method(Nobody("nobody", Role.admin), *("footage" for _ in rest))
                checked += 1
    assert checked > 35


@on_both
def test_a_caller_reaches_only_their_cameras(gallery, pictures):
    for picture, camera in zip(pictures, ("Gate", "yard", None), strict=False):
        add(gallery, [picture], camera=camera)

    def seen(caller, where):
        listed = {item.id for item in gallery.items.page(caller, where, 10, None)[0].rows}
        assert listed == {result.item.id for result in gallery.search(caller, Query("a man", where=where)).matches}
        assert listed == {found.row.id for found in gallery.recordings.page(caller, where, None, None, 10, None)[0]}
        return listed

    guard, blind = (Caller("guard", Role.editor, frozenset(names)) for names in (["gate"], []))
    assert seen(ADMIN, Filter()) == {1, 2, 3} and seen(guard, Filter()) == {1}
    assert seen(guard, Filter(["yard"])) == seen(blind, Filter()) == seen(ADMIN, Filter([])) == set()
    assert gallery.cameras.names(guard) == ["Gate"] and gallery.cameras.unknown(guard, Filter(["yard"])) == ["yard"]
    for hidden in (2, 3):
        for reach in (gallery.items.get, gallery.items.image, gallery.items.erase, gallery.recordings.erase):
            with pytest.raises(NotFoundError):
                reach(guard, hidden)
    with pytest.raises(NotFoundError):
        gallery.items.label(guard, {2: Labels(["a coat"], None)})
    assert gallery.items.export(guard, Export({1: None, 2: None}), io.BytesIO()) == [2]
    with pytest.raises(ForbiddenError):
        add(gallery, pictures[3:4], guard, camera="yard")
    with pytest.raises(ForbiddenError):
        gallery.items.correct(guard, Selection(), Correction(camera="yard"))
    assert gallery.items.erase_matching(blind, Filter()) == 0 and gallery.items.erase_matching(guard, Filter()) == 1
    assert seen(ADMIN, Filter()) == {2, 3}


def test_only_what_was_confirmed_is_erased(gallery, pictures):
    add(gallery, pictures[:4], camera="gate")
    for change in (
        lambda: gallery.items.erase_matching(ADMIN, Selection(["gate"]), expected=1),
        lambda: gallery.items.correct(ADMIN, Selection(["gate"]), Correction(shift=timedelta(1)), expected=1),
    ):
        with pytest.raises(ConflictError, match="4 pictures"):
            change()
    assert gallery.items.erase_matching(ADMIN, Selection(["gate"], max_id=1), expected=1) == 1
    assert gallery.items.erase_matching(ADMIN, Selection(ids=[1, 3])) == 1
    assert [item.id for item in gallery.items.page(ADMIN, Filter(), 10, None)[0].rows] == [4, 2]


def test_an_unknown_kind_of_job_is_refused(gallery):
    with pytest.raises(PasserbyError, match="no kind of job called 'mine'"):
        gallery.jobs.submit(ADMIN, "mine", {})


@on_both
def test_the_audit_record_is_found_by_name_words_and_picture(gallery, pictures):
    add(gallery, pictures[:12])
    desk = Caller("Büro 50% (ab12)", Role.editor)
    gallery.search(desk, Query("a woman in a RED coat, Ärmel", like=[1]))
    gallery.items.erase(desk, 11)

    def actions(**wanted):
        return [entry.action for entry in gallery.audit_record(ADMIN, AuditFilter(**wanted), 10, None).rows]

    assert sorted(actions(actor="büro 50%")) == sorted(actions(actor=desk.name)) == ["delete", "search"]
    assert actions(actor="büro") == actions(words="%") == []
    assert actions(words="red COAT") == ["search"]
    assert actions(item=1) == ["search", "upload"] and actions(item=11) == ["delete", "upload"]
