"""The model's say in joining tracks."""

import pytest

from benchmarks.street import Walker, street
from index.ingest import renditions
from index.ingest.likeness import model_likeness
from models.encoder import Encoder
from models.folder import ModelFolder
from tests.helpers import dressed_in

pytestmark = pytest.mark.slow


def crop(colour, left):
    walker = Walker(dressed_in(colour), left, 150)
    return renditions.crop(street([walker]), walker.box())


def test_only_a_model_that_was_trained_on_people_is_asked(cache, stock):
    person, published = (Encoder.load(ModelFolder.open(name), cache, "cpu") for name in ("person", stock))
    published.calibration = person.calibration
    here, there, other = crop("red", 100), crop("red", 300), crop("green", 300)
    likeness = model_likeness(lambda: person)
    assert likeness(here, there) == likeness(there, here) > max(likeness(here, other), 0)
    assert model_likeness(lambda: published)(here, there) is None
