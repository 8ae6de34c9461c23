"""The shipped light detector, compiled as it is served."""

from contextlib import closing

import numpy as np
import pytest

from benchmarks.street import Walker, street
from index.parts import Parts
from models.config import DEFAULT_DETECTOR
from models.detection.boxes import overlap
from models.detection.detector import SURE
from models.detection.light import WEIGHTS, LightDetector
from models.support.errors import UnavailableError
from tests.helpers import dressed_in

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("height", [90, 150, 190, 260, 480])
def test_someone_of_any_height_is_found_once(cache, height):
    walker = Walker(dressed_in("red"), 300, 60, height)
    pictures = [np.asarray(street(walkers, (768, 576))) for walkers in ([walker], [])]
    someone, nobody = LightDetector.load(WEIGHTS, cache).detect(pictures)
    (person,) = (guess for guess in someone if guess.confidence >= SURE)
    assert overlap(person.box, walker.box()) > 0.5 and person.unchecked and not nobody


@pytest.mark.parametrize(
    ("detector", "choice", "used"),
    [
        (DEFAULT_DETECTOR, "auto", True),
        ("facebook/detr-resnet-50", "auto", True),
        (DEFAULT_DETECTOR, "off", False),
        ("other", "auto", False),
    ],
)
def test_it_helps_the_default_detector_unless_turned_off(tmp_path, cache, detector, choice, used):
    with closing(Parts(tmp_path, cache, "cpu", detector=detector, light_detector=choice)) as parts:
        assert isinstance(parts.light_detector(), LightDetector) == used


@pytest.mark.parametrize("content", [None, b"not weights"])
def test_weights_that_cannot_be_read_are_named(tmp_path, content):
    if content:
        (tmp_path / "mine").write_bytes(content)
    with pytest.raises(UnavailableError, match="mine") as refusal:
        LightDetector.load(tmp_path / "mine", tmp_path / "cache")
    assert "Traceback" not in str(refusal.value)
