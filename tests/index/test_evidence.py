"""Exports of drawn people, with the real detector. Red is the subject, and nobody in green or blue may show."""

import csv
import hashlib
import io
import subprocess
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.harness import Site
from benchmarks.street import Walker, film, street
from index.caller import Caller, Role
from index.gallery import Gallery
from index.ingest.footage import Footage
from index.search.export import Export
from index.search.masking import LINE_COLOUR, mask_of
from index.store import schema
from index.store.audit import AuditFilter
from index.store.filters import Filter
from models.detection.boxes import Found, covered
from models.pictures import decode
from models.support.errors import ConflictError, NotFoundError, UnavailableError
from tests.helpers import ADMIN, add, dressed_in, on_both, saved, share_of

RED, GREEN, BLUE = map(dressed_in, ("red", "green", "blue"))
SUBJECT = Walker(RED, 200, 120, 170)
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
MARKUP = "<img src=x onerror=alert(1)>"


def exported(gallery, item_id, caller=ADMIN, **choices):
    """By the folder that each file is in."""
    gallery.items.export(caller, Export({item_id: None}, **choices), out := io.BytesIO())
    with zipfile.ZipFile(out) as archive:
        return {path.rpartition("/")[0]: archive.read(path) for path in archive.namelist() if "0001-" in path}


def red_one(gallery):
    found = gallery.items.page(ADMIN, Filter(), 100, None)[0].rows
    return max(found, key=lambda item: share_of("red", decode(gallery.items.image(ADMIN, item.id))))


def others_in(picture):
    """In pixels."""
    return (share_of("green", picture) + share_of("blue", picture)) * picture.width * picture.height


def line_in(picture):
    rows, columns = np.nonzero(np.abs(np.asarray(picture, int) - LINE_COLOUR).max(axis=-1) < 60)
    return int(columns.min()), int(rows.min()), int(columns.max()), int(rows.max())


def frames_of(clip):
    with av.open(io.BytesIO(clip)) as container:
        return [frame.to_image() for frame in container.decode(video=0)]


@on_both
def test_a_scene_boxes_its_subject_and_masks_even_those_who_were_never_stored(gallery, tmp_path):
    street([SUBJECT, Walker(GREEN, 420, 140), Walker(BLUE, 560, 100, 30)]).save(photo := tmp_path / "a.png")
    assert len(add(gallery, [photo])[0].ids) == 2
    item = red_one(gallery)
    with gallery.database.write() as (connection, _):
        connection.execute(schema.appearances.delete())
    masked, shown = (decode(exported(gallery, item.id, bystanders=how)["scenes"]) for how in ("masked", "shown"))
    assert share_of("blue", shown) > 0 and share_of("green", shown) > 0 and others_in(masked) == 0
    assert np.ptp(np.asarray(masked)[110:122, 562:568]) <= 4 and np.ptp(np.asarray(masked)[300:, :100]) > 20
    assert share_of("red", masked) == pytest.approx(share_of("red", shown), rel=0.02)
    assert line_in(masked) == line_in(shown) == pytest.approx(item.source["box"], abs=4)
    entries = gallery.audit_record(ADMIN, AuditFilter(action="export"), 10, None).rows
    assert [entry.detail["bystanders"] for entry in entries] == ["shown", "masked"]


def test_someone_else_in_a_crop_is_masked_even_once_they_are_erased(gallery, tmp_path):
    scene = street([SUBJECT, Walker(GREEN, 238, 105, 160)])
    scene.save(photo := tmp_path / "a.png")
    scene.crop((190, 95, 285, 300)).save(crop := tmp_path / "b.png")
    (whole,) = add(gallery, [crop])[0].ids
    picture, original = decode(exported(gallery, whole)[""]), decode(crop.read_bytes())
    assert others_in(picture) < 0.15 * others_in(original)
    assert share_of("red", picture) > 0.85 * share_of("red", original)
    gallery.items.erase(ADMIN, whole)
    red, green = add(gallery, [photo])[0].ids
    before = others_in(decode(gallery.items.image(ADMIN, red)))
    assert before > 100 and others_in(decode(exported(gallery, red)[""])) < 0.6 * before
    gallery.items.erase(ADMIN, green)
    assert others_in(decode(exported(gallery, red)[""])) < 0.1 * before


def test_a_box_that_the_caller_gave_is_masked_though_the_detector_finds_nobody_in_it(gallery, tmp_path):
    (scene := street([SUBJECT])).paste((20, 20, 200), lying := (420, 280, 560, 320))
    scene.save(photo := tmp_path / "a.png")
    add(gallery, [photo], boxes=[SUBJECT.box(), lying])
    assert others_in(decode(exported(gallery, red_one(gallery).id)["scenes"])) == 0


def test_no_frame_of_a_clip_shows_someone_who_was_not_followed(gallery, tmp_path):
    walkers = [Walker(RED, 60, 130, speed=70), Walker(BLUE, 200, 103, 28), Walker(GREEN, 290, 103, 28)]
    with film(tmp_path / "a.mp4", walkers, seconds=4, rate=8).open("rb") as file:
        (item_id,) = gallery.add_video(ADMIN, Footage("a.mp4", file, "gate", NOON)).ids
    masked, shown = (frames_of(exported(gallery, item_id, bystanders=how)["clips"]) for how in ("masked", "shown"))
    assert len(masked) == len(shown) == len(frames_of(gallery.items.clip(ADMIN, item_id))) > 20
    assert max(map(others_in, shown)) > 5 and max(map(others_in, masked)) == 0
    for frame in (*masked, *shown):
        left, top, right, bottom = line_in(frame)
        assert share_of("red", frame.crop((left, top, right, bottom))) > 0.1 and bottom - top > 100
    gallery.storage.clip(gallery.items.get(ADMIN, item_id).clip).write_bytes(b"damaged")
    with pytest.raises(ConflictError, match="damaged"):
        exported(gallery, item_id)


def test_without_a_detector_or_the_right_to_a_camera_nothing_is_exported(gallery, pictures, tmp_path, cache):
    add(gallery, pictures[:1], camera="yard")
    with pytest.raises(NotFoundError):
        exported(gallery, 1, Caller("guard", Role.viewer, frozenset({"gate"})))
    with closing(Gallery(gallery.root, cache, "cpu", detector=str(tmp_path / "nothing"))) as without:
        with pytest.raises(UnavailableError, match=r"cannot be masked.*nothing is missing"):
            exported(without, 1)
        assert exported(without, 1, bystanders="shown") == {"": gallery.items.image(ADMIN, 1)}
        # Another process sees the entry at once.
        assert len(gallery.audit_record(ADMIN, AuditFilter(action="export"), 10, None).rows) == 1


def test_a_recipient_can_read_print_and_check_an_export(tmp_path, trained, pictures, page):
    video = film(tmp_path / "gate.mp4", [Walker(RED, -200, 130, speed=100)], seconds=4)
    with Site(tmp_path / "site", model=trained, timezone="America/New_York") as site:
        site.http.put("/cameras/@gate", json={"timezone": "Europe/Berlin"}).raise_for_status()
        site.upload([(f"={MARKUP}", pictures[0].read_bytes()), ("../é,;.jpg", saved(street([SUBJECT]), "PNG"))])
        site.run("add", video, "--camera", "@gate", "--captured-at", "2027-07-01T14:20")
        chosen = [{"id": 3, "score": -0.5}, {"id": 9}, {"id": 1}, {"id": 2}]
        reply = site.http.post("/export", json={"results": chosen, "description": "-red", "reference": f"={MARKUP}"})
        assert reply.headers["passerby-missing"] == "9"
        assert site.http.post("/export", json={"results": chosen, "bystanders": "blurred"}).status_code == 422
        zipfile.ZipFile(io.BytesIO(reply.content)).extractall(folder := tmp_path / "received")
        assert (folder / "0003-1.jpg").read_bytes() == site.http.get("/gallery/1/image").content
        # The fixture expects a request to this machine.
        page.goto(f"{site.url}/health")

        command = ("export", 1, 9, "--out", tmp_path / "out.zip", "--reference", "7/27", "--bystanders", "Shown")
        assert "left out: 9" in site.run(*command).stderr
        assert "there already" in site.run(*command, check=False).stderr
        assert b"7/27" in zipfile.ZipFile(tmp_path / "out.zip").read("index.html")
    checked = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=folder, capture_output=True, check=True).stdout
    assert len(checked.splitlines()) == sum(path.is_file() for path in folder.rglob("*")) - 1 == 8
    rows = list(csv.DictReader((folder / "results.csv").read_text("utf-8-sig").splitlines()))
    assert [rows[0][name] for name in ("score", "description", "camera")] == ["-0.5", "'-red", "'@gate"]
    assert rows[2]["filename"] == rows[2]["reference"] == f"'={MARKUP}" and rows[3]["filename"] == "../é,;.jpg"
    assert rows[0]["local_time"].startswith("2027-07-01T14:20:0") and rows[0]["timezone"] == "Europe/Berlin"

    page.set_content((folder / "index.html").read_text())
    text, digest = page.inner_text("body"), hashlib.sha256(video.read_bytes()).hexdigest()
    for fact in (MARKUP, "admin", "(America/New_York)", "+02:00 (Europe/Berlin)", "gate.mp4", "from 0:00:02", digest):
        assert fact in text
    assert "no longer in the gallery" in text and page.pdf().startswith(b"%PDF")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5


corner, side = st.integers(-20, 100), st.integers(1, 80)
boxes = st.builds(lambda x, y, width, height: (x, y, x + width, y + height), corner, corner, side, side)


@given(boxes, st.lists(st.builds(Found, boxes, st.floats(0.1, 1)), max_size=4))
def test_all_of_a_bystander_outside_the_subjects_box_is_masked(subject, others):
    mask = Image.fromarray(mask_of(others, subject, (120, 120)))
    mask.paste(1, (subject[0], subject[1], subject[2] + 1, subject[3] + 1))
    for other in (other for other in others if covered(other.box, (0, 0, 120, 120))):
        assert np.asarray(mask.crop(np.clip(other.box, 0, 120).tolist())).all()
