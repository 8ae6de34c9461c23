"""Scenes, with the real detector."""

import random
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlalchemy as sa
from PIL import ExifTags, Image

from benchmarks.street import Walker, street
from index.gallery import Gallery
from index.ingest.scenes import is_crop
from index.store import schema
from index.store.items import Filter, get_item
from index.upkeep.backup import backup, restore
from index.upkeep.check import check
from index.upkeep.erasure import erase_item, erase_matching
from models.detection.boxes import Found, covered
from models.detection.regions import find_people
from models.pictures import decode
from tests.helpers import add, dressed_in, on_both, share_of
from training.drawn.figure import Figure

RED, GREEN, BLUE = map(dressed_in, ("red", "green", "blue"))
STANDING = [Walker(RED, 80, 120), Walker(GREEN, 300, 140), Walker(BLUE, 500, 100)]
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def scene_of(gallery, item_id):
    return decode(gallery.storage.scene(get_item(gallery.database, item_id).scene).read_bytes())


@pytest.mark.parametrize(
    ("size", "crop"),
    [
        ((64, 128), 1),
        ((146, 164), 1),
        ((358, 800), 1),
        ((224, 224), 1),
        ((320, 240), 0),
        ((1080, 1920), 0),
        ((480, 640), 0),
        ((1080, 2340), 0),
        ((720, 1600), 0),
        ((600, 1800), 1),
    ],
)
def test_what_is_shaped_like_a_crop(size, crop):
    assert is_crop(*size) == crop


@on_both
def test_people_are_found_in_a_turned_photo_and_painted_out_when_erased(gallery, tmp_path, cache):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.DateTimeOriginal: "2027:03:01 13:00:00", ExifTags.Base.OffsetTimeOriginal: "+01:00"}
    )
    street(STANDING).rotate(90, expand=True).save(photo := tmp_path / "photo.jpg", exif=exif, quality=95)
    assert [(o.status, o.ids) for o in add(gallery, [photo]) + add(gallery, [photo])] == [
        ("added", [1, 2, 3]),
        ("duplicate", [1, 2, 3]),
    ]
    for item_id, walker in enumerate(STANDING, start=1):
        item = get_item(gallery.database, item_id)
        assert covered(item.source["box"], walker.box()) > 0.85 and covered(walker.box(), item.source["box"]) > 0.5
        assert (item.source["width"], item.source["height"], item.captured_at) == (640, 360, NOON)
    assert share_of("red", scene_of(gallery, 2)) > 0.002
    erase_item(gallery, 1, "test")
    assert share_of("red", scene_of(gallery, 2)) == 0 and share_of("blue", scene_of(gallery, 2)) > 0.002
    backup(gallery, tmp_path / "backup")
    with closing(Gallery(tmp_path / "restored", cache, "cpu")) as restored:
        assert restore(tmp_path / "backup", restored) == 2 and check(restored) == check(gallery) == []
        assert scene_of(restored, 3) == scene_of(gallery, 3)
    erase_matching(gallery, Filter(), "test")
    assert not list(gallery.storage.files()) and not gallery.database.rows(sa.select(schema.appearances))


def test_an_empty_scene_says_so_and_never_takes_it_whole(gallery, tmp_path):
    street([]).save(empty := tmp_path / "empty.png")
    ((outcome,), (whole,)) = add(gallery, [empty]), add(gallery, [empty], detect="never")
    assert outcome.status == "rejected" and "Nobody" in outcome.error
    assert whole.status == "added" and get_item(gallery.database, 1).source is None


def test_a_distant_clump_of_people_is_searched_again_only_where_it_is_and_only_if_it_could_be_described():
    class Doubtful:
        def __init__(self, height):
            self.height, self.pixels = height, []

        def detect(self, pictures):
            first, self.pixels = not self.pixels, self.pixels + [picture[..., 0].size for picture in pictures]
            clump = [Found((20 + 4 * n, 40, 40 + 4 * n, 40 + self.height), 0.7) for n in range(40)]
            return [clump if first else [] for _ in pictures]

    scene, tiny, small = np.zeros((768, 1024, 3), np.uint8), Doubtful(28), Doubtful(60)
    assert find_people(tiny, scene) == find_people(small, scene) == []
    assert tiny.pixels == [1024 * 768]
    assert len(small.pixels) == 2 and small.pixels[1] < small.pixels[0] / 4


def test_a_crowd_is_found_and_nobody_twice(gallery):
    rng = random.Random(0)
    walkers = [Walker(Figure.invent(rng), 30 + 125 * (n % 10), 20 + 170 * (n // 10), 140) for n in range(60)]
    found = find_people(gallery.detector(), np.asarray(street(walkers, (1280, 1040))))
    counts = [sum(covered(person.box, walker.box()) > 0.6 for person in found) for walker in walkers]
    assert counts.count(1) >= 48 and max(counts) == 1
