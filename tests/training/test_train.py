import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from benchmarks.retraining import at_night
from models.encoder import Encoder
from models.folder import WEIGHTS, ModelFolder
from models.networks.base import unit
from models.networks.build import build_network, load_network
from models.preprocessing import input_pixels
from models.support.errors import ConflictError, PasserbyError
from models.text import pad
from tests import tiny
from training import loop
from training.batching.plan import plan_epoch
from training.data.darkness import mostly_dark
from training.data.load import load_dataset, read_picture
from training.data.sample import DataError, Sample
from training.optimiser import rate_factor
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
        "cmpm-cmpc": load_recipe("cmpm-cmpc", tiny.cmpm_cmpc(bases, "mobilenet") | {"epochs": 2}),
        "acmr": load_recipe("acmr", {"epochs": 2, "batch_size": 16}),
        "imram": load_recipe("imram", {"epochs": 2, "batch_size": 16, "network.dimension": 16}),
    }


def test_a_run_leaves_its_best_epoch_and_its_curves(trained):
    assert sorted(path.name for path in trained.iterdir()) == [
        *("calibration.safetensors", "config.json", "curves.png", "history.json", "recipe.json", "weights.safetensors")
    ]
    history = json.loads((trained / "history.json").read_text())
    assert ModelFolder.open(trained).config.validation["map"] == max(epoch["map"] for epoch in history)
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]


@pytest.mark.parametrize("name", ["dual-path", "person", "cmpm-cmpc", "acmr", "imram"])
def test_a_run_cut_off_in_mid_epoch_ends_with_the_same_weights(tmp_path, recipes, dataset, trained, monkeypatch, name):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    steps, base = [], ModelFolder.open(trained) if name in ("acmr", "imram") else None

    def cut_off(stage, done, total):
        if stage == "training":
            steps.append(done)
            if done == total - 2:
                raise KeyboardInterrupt

    whole = Run(recipes[name], dataset, tmp_path / "whole", base).train()
    with pytest.raises(KeyboardInterrupt):
        Run(recipes[name], dataset, tmp_path / "cut", base, report=cut_off).train()
    with pytest.raises(ConflictError, match="other settings"):
        Run(recipes[name].overridden({"seed": 1}), dataset, tmp_path / "cut", base).train()
    resumed = Run(recipes[name], dataset, tmp_path / "cut", base, report=cut_off).train()
    assert steps == list(range(1, len(steps) + 1))
    assert resumed.fingerprint == whole.fingerprint


@pytest.mark.slow
def test_the_gpu_variant_trains_end_to_end_and_retraining_holds_its_lower_layers(tmp_path, bases, dataset, pictures):
    changes = tiny.latent_person(bases) | {"epochs": 6, "warm_start.epochs": 0, "polish.epochs": 2, "workers": 2}
    recipe = load_recipe("person", changes, variants=("gpu",))
    run = Run(recipe, replace(dataset, photos=pictures[:4]), tmp_path / "whole")
    whole = run.train()
    first, *_, last, polish, polished = run.history
    losses = ("infonce", "phrases", "distil", "photos", "lessons")
    assert [name for name in losses if last[f"loss_{name}"] >= first[f"loss_{name}"]] == []
    assert polished["loss_gallery"] < polish["loss_gallery"] and "loss_infonce" not in polish
    further = Run(load_recipe("person", {"epochs": 1}, variants=("retraining",)), dataset, tmp_path / "further", whole)
    before, after = (load_file(folder.path / WEIGHTS) for folder in (whole, further.train()))
    changed = {name for name in before if not before[name].equal(after[name])}
    assert {"vision.encoder.layers.1.mlp.fc1.lora_up", "latent_reader.latent.weight"} <= changed
    assert not any(name.startswith(("text.", "latent_text.", "vision.encoder.layers.0.")) for name in changed)


@pytest.mark.slow
def test_retraining_keeps_the_lexicon_and_polishing_changes_only_the_text_cnn(tmp_path, recipes, dataset):
    first = Run(recipes["person"], dataset, tmp_path / "first").train()
    further = Run(load_recipe("person", {"epochs": 1}, variants=("retraining",)), dataset, tmp_path / "further", first)
    before, after = (load_file(folder.path / WEIGHTS) for folder in (first, further.train()))
    assert before["lexicon.vectors"].any() and before["lexicon.vectors"].equal(after["lexicon.vectors"])
    assert before["centre"].any() and before["centre"].equal(after["centre"])
    assert not before["text_head.token.weight"].equal(after["text_head.token.weight"])
    polishing = Run(recipes["person"].overridden({"epochs": 0}), dataset, tmp_path / "polished", first)
    polished = load_file(polishing.train().path / WEIGHTS)
    assert {name.split(".")[0] for name in before if not before[name].equal(polished[name])} == {"text_head"}
    assert [epoch["loss_phrases"] > 0 for epoch in polishing.history] == [True]


@pytest.mark.slow
def test_a_model_trained_on_dark_pictures_brightens_those_and_no_others(tmp_path, recipes, dataset):
    dark = replace(dataset, train=at_night(dataset.train, tmp_path / "night"))
    assert not mostly_dark(dataset.train)
    recipe = recipes["person"].overridden({"epochs": 1, "warm_start.epochs": 0})
    brightening = Run(recipe, dark, tmp_path / "out").train().config.network
    day, night = (read_picture(split.train[0].path) for split in (dataset, dark))
    assert input_pixels(night, recipe.network).max() < 110 and input_pixels(night, brightening).max() >= 200
    day.paste("white", (0, 0, day.width, day.height // 8))
    assert np.array_equal(input_pixels(day, brightening), input_pixels(day, recipe.network))


@pytest.mark.parametrize("name", ["dual-path", "person", "acmr", "imram"])
def test_cmpc_and_ranking_can_join_any_recipe(tmp_path, recipes, dataset, trained, name):
    # Epochs compare only within one stage, and on batches that do not get harder.
    plain = {"epochs": 3, "lookalikes": 1, "warm_start.epochs": 0, "polish.epochs": 0}
    if name == "person":
        # Most of its embedding is the general part, which is held still.
        plain |= {"losses.ranking.levels": ["tuned"], "optimiser.learning_rate": 3e-3}
    recipe = recipes[name].overridden({"losses.cmpc": {}, "losses.ranking.margin": 0.5} | plain)
    run = Run(recipe, dataset, tmp_path, ModelFolder.open(trained) if name in ("acmr", "imram") else None)
    run.train()
    assert run.history[-1]["loss_ranking"] < run.history[0]["loss_ranking"] and run.history[-1]["loss_cmpc"] > 0


def test_cached_frozen_backbones_give_the_same_losses(tmp_path, recipes, dataset):
    frozen = {"network.frozen": True, "network.dimension": 16, "augmentation.flip": False, "epochs": 1}
    losses = []
    for cached in (0, 1):
        changes = frozen | {"augmentation.cached_views": cached, "augmentation.cached_texts": cached}
        run = Run(recipes["dual-path"].overridden(changes), dataset, tmp_path / str(cached))
        run.train()
        losses.append(run.history[0]["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


def test_each_head_learns_and_joins_its_base_in_one_folder(headed):
    network, projected, both = (ModelFolder.open(headed.parent / name) for name in ("cmpm-cmpc", "acmr", "imram"))
    assert both.weight_files == [f"{part}.safetensors" for part in ("weights", "projector", "reranker", "calibration")]
    assert len({(folder.path / "weights.safetensors").read_bytes() for folder in (network, projected, both)}) == 1
    # Chance is 3.
    assert min(network.config.validation["rank1"], projected.config.validation["rank1"]) > 30
    assert both.config.validation["rank1_imram"] > 15
    assert both.config.validation["rank1_cosine"] == pytest.approx(projected.config.validation["rank1"], abs=3)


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


@pytest.mark.slow
def test_the_short_tower_learns_from_the_published_one_and_is_then_left_alone(tmp_path, recipes, dataset, cache):
    short = {"network.short_tower": {"latents": [39], "sinks": [], "lora_rank": 4}, "epochs": 1, "polish.epochs": 0}
    recipe = recipes["person"].overridden(short | {"losses.lessons": {"total": 600, "batch_size": 16}})
    first = Run(recipe, dataset, tmp_path / "first").train()
    taught, untaught = load_network(first), build_network(first.config.network).eval()
    encoder = Encoder.load(first, cache, "cpu")
    texts = [encoder.read(text) for text in ("red coat", "a man with a backpack", "blue shorts", "a woman in a skirt")]
    ids, mask = map(torch.from_numpy, pad([text.ids for text in texts], 40))
    with torch.no_grad():
        published = unit(taught.general_text(taught.look_up(ids), mask))
        before, after = (unit(network.short_text(network.look_up(ids), mask)) for network in (untaught, taught))
    assert (after - published).norm() < (before - published).norm()
    served = torch.tensor(encoder._tower("short", texts))
    torch.testing.assert_close(served, unit(after - taught.centre), atol=0.05, rtol=0)
    further = Run(load_recipe("person", {"epochs": 1}, variants=("retraining",)), dataset, tmp_path / "further", first)
    old, new = (load_file(folder.path / WEIGHTS) for folder in (first, further.train()))
    kept = [name for name in old if name.startswith("short_tower.")]
    assert kept and all(old[name].equal(new[name]) for name in kept)
