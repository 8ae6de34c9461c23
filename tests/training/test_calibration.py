import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.calibration import DIRECTIONS, Calibration, Curve
from models.encoder import Encoder
from models.folder import CALIBRATION, ModelFolder
from models.support.errors import PasserbyError
from training.batching.phrases import all_told, phrase_of
from training.calibration.curves import PASSING, Trial, fit_curve
from training.data.load import load_dataset, read_picture
from training.evaluation.protocol import captions, embed


def test_the_fit_finds_a_threshold_that_moves_with_the_query():
    rng = np.random.default_rng(0)
    trait, cosines = rng.uniform(0, 1, 20_000), rng.uniform(0, 1, 20_000)
    fits = rng.random(20_000) < 1 / (1 + np.exp(-20 * (cosines - 0.3 - 0.4 * trait)))
    threshold, log_slope, lift = fit_curve(
        [Trial(np.array([1, t]), c, f) for t, c, f in zip(trait, cosines, fits, strict=True)], 10_000
    )
    assert threshold == pytest.approx([0.3, 0.4], abs=0.02) and not lift.any()
    assert np.exp(log_slope[0]) == pytest.approx(20, rel=0.15)


def test_the_fit_lets_enough_of_those_who_are_there_pass():
    rng = np.random.default_rng(0)
    there, absent = rng.normal(0.5, 0.1, 2000), rng.normal(0.4, 0.1, 2000)
    one = np.ones(1)
    (threshold,), (log_slope,), (lift,) = fit_curve(
        [Trial(one, c, True, True) for c in there] + [Trial(one, c, False) for c in absent], 10_000
    )
    assert np.mean(np.exp(log_slope) * (there - threshold) + lift >= 0) == pytest.approx(PASSING + 0.01, abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_with_few_people_an_unusual_query_keeps_a_slope(seed):
    rng = np.random.default_rng(seed)
    traits, cosines = rng.normal(0, 1, (300, 3)), rng.uniform(0, 1, 300)
    # The mistakes all lie at one end of a trait.
    fits = np.where(traits[:, 0] > 1, rng.random(300) < 0.5, cosines > 0.5)
    trials = [Trial(np.append(1, t), c, f) for t, c, f in zip(traits, cosines, fits, strict=True)]
    assert np.exp(fit_curve(trials, 30)[1] @ (0, 4, 0, 0)) > 0.2


@given(st.floats(-1, 1), st.floats(0.1, 3000))
def test_a_curve_rises_from_zero_to_one(threshold, slope):
    chances = Curve(threshold, slope)(np.linspace(-1, 1, 41))
    assert (np.diff(chances) >= 0).all() and chances[0] >= 0 and chances[-1] <= 1
    assert Curve(threshold, slope)(threshold) == 0.5


def test_a_trained_model_tells_who_is_there_among_people_that_it_never_saw(trained, cache, strangers):
    encoder = Encoder.load(ModelFolder.open(trained), cache, "cpu")
    found = embed(encoder, load_dataset(strangers, make_val=False).train)
    own = np.array(found.text_people)[:, None] == np.array([sample.person for sample in found.samples])
    chances = np.stack(
        [
            encoder.calibration.for_text(vector, encoder.read(text))(found.images @ vector)
            for text, vector in zip(captions(found.samples), found.texts, strict=True)
        ]
    )
    # Its calibration rests on 30 people, so it is held to less than a shipped one.
    assert np.mean((chances * own).max(axis=1) >= 0.5) > 0.7 and np.mean(chances[~own] >= 0.5) < 0.3


@pytest.mark.parametrize("text", ["a man", "a woman in a red coat and blue trousers", "a man in a red coat " * 7])
def test_no_length_of_text_makes_every_match_zero_or_one(trained, cache, pictures, text):
    encoder = Encoder.load(ModelFolder.open(trained), cache, "cpu")
    images = encoder.image_vectors([encoder.prepare(read_picture(path)) for path in pictures[:60]])
    vector = encoder.encode_texts([text])[0]
    chances = encoder.calibration.for_text(vector, encoder.read(text))(images @ vector)
    assert ((chances > 1e-3) & (chances < 1 - 1e-3)).sum() >= 3


@pytest.mark.parametrize("count", [3, 1000])
def test_typical_pictures_come_back_from_a_small_file(tmp_path, count):
    rng, file = np.random.default_rng(0), tmp_path / CALIBRATION
    typical = rng.normal(size=(count, DIRECTIONS)) @ rng.normal(size=(DIRECTIONS, 1024)) / 400
    Calibration(typical, *np.ones((5, 3))).save(file)
    assert np.abs(Calibration.load(file).typical - typical).max() < 1e-4 and file.stat().st_size < 600_000


def test_a_damaged_calibration_is_named(trained, cache, tmp_path):
    ModelFolder.open(trained).copy_weights(tmp_path)
    (tmp_path / "config.json").write_bytes((trained / "config.json").read_bytes())
    (tmp_path / CALIBRATION).write_bytes(b"cut")
    with pytest.raises(PasserbyError, match=f"{CALIBRATION} is damaged"):
        Encoder.load(ModelFolder.open(tmp_path), cache, "cpu")


@given(st.text(), st.integers())
def test_a_phrase_fits_the_person_whose_caption_it_came_from(noise, seed):
    caption = f"A young woman in a red coat, {noise} carrying a black backpack."
    phrase = phrase_of(caption, random.Random(seed))
    assert phrase.fits(all_told(["someone else", caption]))
    assert not phrase.fits(all_told(["\N{SNOWMAN}"]))
