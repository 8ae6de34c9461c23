"""The shipped weights."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from models.encoder import Encoder
from models.folder import DEFAULT_MODEL, ModelFolder
from models.runtime.base import unit
from training.data.load import load_dataset, read_picture
from training.evaluation.protocol import embed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def encoder(cache):
    return Encoder.load(ModelFolder.open(DEFAULT_MODEL), cache, "cpu")


@pytest.fixture(scope="module")
def embedded(encoder, strangers):
    return embed(encoder, load_dataset(strangers, make_val=False).train)


def test_it_is_small_and_states_its_terms(embedded):
    folder = ModelFolder.open("person")
    assert sum(file.stat().st_size for file in folder.path.iterdir()) < 40e6 and embedded.images.shape[1] <= 1024
    assert "non-commercial" in folder.config.licence


def test_the_score_floor_on_drawn_people(encoder, embedded):
    """The base model does well here too, so the tuned part is also tested alone: untrained, it is at chance."""
    tuned = slice(0, -encoder.config.network.general_dimension)
    alone = replace(embedded, images=unit(embedded.images[:, tuned]), texts=embedded.texts[:, tuned])
    assert embedded.figures()["rank1"] >= 97 and alone.figures()["rank1"] >= 97


@pytest.mark.parametrize(
    ("text", "there"),
    [("a green jacket", True), ("a firefighter", False), ("a plate of spaghetti", False), ("qwfp zxcv", False)],
)
def test_match_says_whether_anyone_fits(encoder, embedded, text, there):
    vector = encoder.encode_texts([text])[0]
    assert (encoder.calibration.for_text(vector, encoder.read(text))(embedded.images @ vector).max() >= 0.5) == there


def test_the_reranker_looks_where_garments_are_worn(encoder, embedded):
    samples, rows = embedded.samples[:16], defaultdict(list)
    vectors, regions = encoder.encode_images([encoder.prepare(read_picture(sample.path)) for sample in samples])
    for sample, own in zip(samples, regions, strict=True):
        for caption in sample.captions:
            for word, weights in encoder.reranker.explain(encoder.read(caption), own[None]):
                rows[word].append(weights.sum(axis=1).argmax())
    assert np.median(rows["jacket"]) < np.median(rows["shorts"]) < np.median(rows["shoes"]) == 6
    scores = encoder.reranker.weigh(encoder.read(embedded.samples[0].captions[0]), regions, vectors).imram
    assert scores.argmax() in (0, 1)


@pytest.mark.parametrize(
    "text", ["green jacket", "gren jakcet", "una chaqueta verde", "grüne Jacke", "зелёная куртка", "绿色夹克"]
)
def test_short_mistyped_and_foreign_queries_are_answered(encoder, embedded, text):
    encoder.read(text)
    best = embedded.samples[(embedded.images @ encoder.encode_texts([text])[0]).argmax()]
    assert "green jacket" in best.captions[0] or "green coat" in best.captions[0]


@pytest.mark.parametrize(
    ("text", "towers"),
    [
        ("a woman in a red coat", ["text"]),
        ("a woman in a red poncho", ["text", "short"]),
        ("a young woman with long black hair in a red poncho and blue jeans", ["text"]),
        ("una mujer joven de pelo largo y negro con un poncho rojo y vaqueros azules", ["text", "general"]),
    ],
)
def test_the_text_tower_runs_only_where_familiar_words_are_not_enough(encoder, monkeypatch, text, towers):
    ran, run = [], encoder._runtime.run
    monkeypatch.setattr(encoder._runtime, "run", lambda tower, *inputs: ran.append(tower) or run(tower, *inputs))
    encoder.encode_texts([text])
    assert ran == towers
