import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import ConflictError, PasserbyError
from models.folder import ModelFolder
from tests import tiny
from training import loop
from training.data.load import load_dataset
from training.data.sample import DataError, Sample
from training.optimiser import rate_factor
from training.plan import plan_epoch
from training.recipe import load_recipe, parse_setting
from training.train import Run


@pytest.fixture(scope="module")
def dataset(strangers):
    return load_dataset(strangers)


@pytest.fixture(scope="module")
def recipes(bases):
    return {
        "dual-path": load_recipe("dual-path", tiny.dual_path(bases) | {"epochs": 2}),
        "person": load_recipe("person", tiny.person(bases) | {"epochs": 2, "warm_start.epochs": 1}),
    }


def test_a_run_leaves_its_best_epoch_and_its_curves(trained):
    assert sorted(path.name for path in trained.iterdir()) == [
        *("config.json", "curves.png", "history.json", "recipe.json", "weights.safetensors")
    ]
    history = json.loads((trained / "history.json").read_text())
    assert ModelFolder.open(trained).config.validation["map"] == max(epoch["map"] for epoch in history)
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]


@pytest.mark.parametrize("name", ["dual-path", "person"])
def test_a_run_cut_off_in_mid_epoch_ends_with_the_same_weights(tmp_path, recipes, dataset, monkeypatch, name):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    steps = []

    def cut_off(stage, done, total):
        if stage == "training":
            steps.append(done)
            if done == total - 2:
                raise KeyboardInterrupt

    whole = Run(recipes[name], dataset, tmp_path / "whole").train()
    with pytest.raises(KeyboardInterrupt):
        Run(recipes[name], dataset, tmp_path / "cut", report=cut_off).train()
    with pytest.raises(ConflictError, match="other settings"):
        Run(recipes[name].overridden({"seed": 1}), dataset, tmp_path / "cut").train()
    resumed = Run(recipes[name], dataset, tmp_path / "cut", report=cut_off).train()
    assert steps == list(range(1, len(steps) + 1))
    assert resumed.fingerprint == whole.fingerprint


def test_the_gpu_variant_trains_end_to_end(tmp_path, bases, dataset):
    changes = tiny.person(bases) | {"epochs": 6, "warm_start.epochs": 0, "network.tuned_blocks": 2, "workers": 2}
    run = Run(load_recipe("person", changes, variants=("gpu",)), dataset, tmp_path)
    run.train()
    assert run.history[-1]["loss"] < run.history[0]["loss"]


def test_marks_against_pictures_are_learnt(tmp_path, recipes, dataset):
    marked = [replace(s, captions=(), wrong=("a man in a red coat",)) for s in dataset.train[:30]]
    recipe = recipes["dual-path"].overridden({"losses.rejection.weight": 50, "epochs": 3})
    run = Run(recipe, replace(dataset, train=marked + dataset.train[30:]), tmp_path)
    run.train()
    assert run.history[-1]["loss_rejection"] < run.history[0]["loss_rejection"] / 2


def test_a_loss_that_is_no_number_stops_the_run(tmp_path, recipes, dataset):
    with pytest.raises(loop.DivergedError, match=r"cmpm loss is nan at step \d+.*learning_rate"):
        Run(recipes["dual-path"].overridden({"optimiser.learning_rate": 1e30}), dataset, tmp_path).train()
    assert not (tmp_path / "config.json").exists()


def test_missing_and_damaged_pictures_are_named_before_training(tmp_path, recipes, strangers):
    first, second, *_ = sorted(shutil.copytree(strangers, tmp_path / "data").glob("*.jpg"))
    first.write_bytes(b"broken")
    with pytest.raises(DataError, match=f"1 of 120 pictures cannot be read.*{first.name}"):
        Run(recipes["dual-path"], load_dataset(tmp_path / "data"), tmp_path / "out").train()
    first.unlink()
    second.unlink()
    with pytest.raises(DataError, match=f"2 of 120 pictures are missing.*{second.name}"):
        Run(recipes["dual-path"], load_dataset(tmp_path / "data"), tmp_path / "out").train()
    assert not (tmp_path / "out").exists()


def test_a_model_is_never_overwritten(recipes, dataset, trained):
    with pytest.raises(ConflictError, match="already holds a model"):
        Run(recipes["dual-path"], dataset, trained).train()


def test_the_papers_schedule():
    optimiser = load_recipe("dual-path").optimiser
    rates = [optimiser.learning_rate * rate_factor(optimiser, epoch, 80) for epoch in (0, 4, 9, 49, 50, 79)]
    assert rates == pytest.approx([3e-4, 1.5e-3, 3e-3, 3e-3, 3e-4, 3e-4])


@pytest.mark.parametrize("setting", ["epoch=3", "epochs=0", "epochs", "losses.cmpm.weight=0", "network.stripes=many"])
def test_a_wrong_setting_is_refused(setting):
    with pytest.raises(PasserbyError, match=r"epoch|loss|stripes"):
        load_recipe("dual-path", dict([parse_setting(setting)]))


@given(st.lists(st.integers(1, 4), min_size=2, max_size=60), st.integers(1, 3), st.integers(1, 5))
def test_an_epoch_holds_every_caption_once(counts, per_picture, lookalikes):
    samples = [Sample(None, str(i // 2), tuple(f"{i}.{j}" for j in range(n))) for i, n in enumerate(counts)]
    changes = {"batch_size": 8, "captions_per_picture": per_picture, "lookalikes": lookalikes}
    vectors = np.random.default_rng(0).normal(size=(len(samples), 3))
    batches = plan_epoch(samples, load_recipe("dual-path", changes), 1, vectors)
    assert all(2 <= len(batch) <= 8 for batch in batches)
    seen = Counter(caption for batch in batches for example in batch for caption in example.captions)
    assert seen == Counter(caption for sample in samples for caption in sample.captions)
