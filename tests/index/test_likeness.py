"""The model's say in joining tracks, and the vectors that are kept from it."""

import numpy as np
import pytest

from benchmarks.street import Walker, street
from index.ingest import recent_crops, renditions
from index.ingest.likeness import model_likeness
from index.ingest.recent_crops import RecentCrops
from models.encoder import Encoder
from models.folder import ModelFolder
from models.pictures import decode
from tests.helpers import dressed_in

pytestmark = pytest.mark.slow


def crop(colour, left):
    walker = Walker(dressed_in(colour), left, 150)
    return renditions.crop(street([walker]), walker.box())


def test_only_a_model_that_was_trained_on_people_is_asked(cache, stock):
    person, published = (Encoder.load(ModelFolder.open(name), cache, "cpu") for name in ("person", stock))
    published.calibration = person.calibration
    here, there, other = crop("red", 100), crop("red", 300), crop("green", 300)
    likeness = model_likeness(lambda: person, RecentCrops())
    assert likeness(here, there) == likeness(there, here) > max(likeness(here, other), 0)
    assert model_likeness(lambda: published, RecentCrops())(here, there) is None


def test_recent_crops_are_embedded_once_and_never_by_a_former_model(cache, stock, monkeypatch):
    monkeypatch.setattr(recent_crops, "REMEMBERED", 3)
    person, published = (Encoder.load(ModelFolder.open(name), cache, "cpu") for name in ("person", stock))
    pictures = [decode(crop(colour, 100)) for colour in ("red", "green", "blue", "yellow")]
    recent, counts, encode = RecentCrops(), [], person.encode_images
    monkeypatch.setattr(person, "encode_images", lambda prepared: counts.append(len(prepared)) or encode(prepared))
    for encoder, chosen in [
        (person, [0]),
        (person, [1, 0, 1]),
        (person, [3, 2, 1, 0]),
        (person, [0]),
        (published, [2]),
    ]:
        prepared = [encoder.prepare(pictures[number]) for number in chosen]
        given, expected = recent.encode(encoder, prepared), Encoder.encode_images(encoder, prepared)
        np.testing.assert_allclose(given.vectors, expected.vectors, atol=1e-4)
        np.testing.assert_array_equal(given.regions, expected.regions)
    assert counts == [1, 1, 2, 1]
