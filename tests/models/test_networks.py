import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from models.config import LatentTextSettings
from models.folder import ModelFolder
from models.networks.base import unit
from models.networks.build import build_network, load_network
from models.networks.latent_text import LatentText
from models.networks.lexicon import Lexicon
from models.networks.lora import add_lora, merge_lora
from models.networks.siglip import siglip_pool, siglip_text
from models.support.errors import PasserbyError
from tests import tiny
from training.recipe import load_recipe


@pytest.mark.slow
def test_dual_path_at_the_papers_size():
    network = build_network(load_recipe("dual-path").network).eval()
    maps = []
    network.resnet.encoder.stages[-1].register_forward_hook(lambda _, __, out: maps.append(out))
    ids = torch.randint(1000, 2000, (2, 60))
    with torch.no_grad():
        image = network.image_features(torch.randint(0, 255, (2, 384, 128, 3), dtype=torch.uint8))
        text = network.text_features(ids, network.text_stem(network.look_up(ids), ids > 0), ids > 0)
    assert maps[0].shape == (2, 2048, 24, 8)
    assert torch.equal(image["local"][:, 1], maps[0][:, :, 4:8].amax(dim=(2, 3)))
    for side in (image, text):
        shapes = {level: tuple(feature.shape) for level, feature in side.items() if level != "map"}
        assert shapes == {"low": (2, 1024), "local": (2, 6, 2048), "embedding": (2, 2048)}
        assert torch.equal(side["embedding"], side["local"].amax(dim=1))


def test_bert_stays_frozen_and_out_of_the_folder(trained):
    network = load_network(ModelFolder.open(trained)).train()
    assert network.resnet.training and not any(module.training for module in network.bert.modules())
    assert {name.split(".")[0] for name in load_file(trained / "weights.safetensors")} == {
        "resnet",
        "text_low",
        "branches",
    }


def test_stripes_must_divide_the_rows(bases):
    with pytest.raises(PasserbyError, match="6 rows, which 4 stripes"):
        build_network(load_recipe("dual-path", tiny.dual_path(bases) | {"network.stripes": 4}).network)


@torch.no_grad()
def test_our_siglip_steps_equal_the_librarys(stock):
    network = load_network(ModelFolder.open(stock))
    head, text = network.siglip.vision_model.head, network.siglip.text_model
    head.attention.in_proj_bias.normal_()
    tokens, ids = torch.randn(3, 16, 32), torch.randint(0, 20, (3, 40))
    torch.testing.assert_close(siglip_pool(head, tokens), head(tokens))
    torch.testing.assert_close(siglip_text(text, network.look_up(ids)), text(ids).pooler_output)


@torch.no_grad()
def test_padding_does_not_reach_persons_text_path(bases):
    network = build_network(load_recipe("person", tiny.person(bases)).network).eval()
    ids = torch.tensor([[2, 7, 9, 11, 3, 0, 0, 0]])
    network.lexicon.fit(ids.repeat(2, 1), torch.ones(2, 8, dtype=torch.bool), torch.randn(2, 16), network.look_up)
    alone, padded = (network.text_features(x, network.look_up(x), x > 0)["embedding"] for x in (ids[:, :5], ids))
    torch.testing.assert_close(alone, padded)


@torch.no_grad()
def test_padding_does_not_reach_the_tuned_text_tower(bases):
    network = build_network(load_recipe("person", tiny.latent_person(bases), variants=("gpu",)).network).eval()
    ids = torch.tensor([[2, 7, 9, 11, 3, 0, 0, 0]])
    alone, padded = (network.text_features(x, network.look_up(x), x > 0)["embedding"] for x in (ids[:, :5], ids))
    torch.testing.assert_close(alone, padded)


@torch.no_grad()
def test_with_all_its_padding_the_short_text_tower_is_the_published_one(stock):
    """The toy tower has two blocks, and the text's own tokens are final after the first."""
    network = load_network(ModelFolder.open(stock))
    tower, ids = network.siglip.text_model, torch.tensor([[2, 7, 9, 11, 3] + [0] * 35])
    published = siglip_text(tower, network.look_up(ids))
    short = LatentText(tower, LatentTextSettings(sinks=[5, 6], latents=list(range(7, 40))), max_tokens=40)
    torch.testing.assert_close(short(tower, network.look_up(ids[:, :5]), ids[:, :5] > 0)[1], published)


def test_the_lexicon_learns_which_word_follows_which():
    red, blue, coat, bag = 5, 6, 7, 8
    ids = torch.tensor([[red, coat, blue, bag], [blue, coat, red, bag]]).repeat(50, 1)
    lexicon, targets = Lexicon(size=20, dimension=2), torch.eye(2).repeat(50, 1)
    lexicon.fit(ids, ids > 0, targets, torch.Tensor.float)
    torch.testing.assert_close(lexicon(ids, ids.float(), ids > 0), targets, atol=0.01, rtol=0)


def test_the_lexicon_reads_a_token_it_never_met_by_its_pretrained_vector():
    torch.manual_seed(0)
    table, ids = torch.nn.Embedding(200, 4).requires_grad_(False), torch.arange(1, 200)[:, None]
    lexicon, targets = Lexicon(size=3, dimension=4, word_width=4), unit(table(ids[:, 0]))
    lexicon.fit(ids[:-1], ids[:-1] > 0, targets[:-1], table)
    assert torch.cosine_similarity(lexicon(ids, table(ids), ids > 0), targets)[-1] > 0.98


def test_lora_equals_its_equation_and_merges():
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(5, 7).requires_grad_(False)), torch.randn(2, 3, 5, requires_grad=True)
    add_lora(model, rank=2)
    layer = model[0]
    layer.lora_up.data.normal_()
    plain, inputs = layer.base(x) + x @ layer.lora_down.T @ layer.lora_up.T, (x, layer.lora_down, layer.lora_up)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (model(x), plain)))
    merge_lora(model)
    assert type(model[0]) is nn.Linear
    torch.testing.assert_close(model(x), plain)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_loading_is_strict(copy):
    weights = load_file(copy / "weights.safetensors")
    first, *_ = weights
    for wrong in ({k: v for k, v in weights.items() if k != first}, weights | {"extra": torch.zeros(1)}):
        save_file(wrong, copy / "weights.safetensors")
        with pytest.raises(PasserbyError, match="does not fit"):
            load_network(ModelFolder.open(copy))
    (copy / "weights.safetensors").write_bytes(b"broken")
    with pytest.raises(PasserbyError, match="damaged"):
        load_network(ModelFolder.open(copy))


def test_the_fingerprint_covers_weights_and_preprocessing_alone(copy, trained):
    config = json.loads((copy / "config.json").read_text())

    def fingerprint(**changes):
        (copy / "config.json").write_text(json.dumps(config | changes))
        return ModelFolder.open(copy).fingerprint

    original = ModelFolder.open(trained).fingerprint
    assert fingerprint(licence="other", validation={}) == original
    assert fingerprint(network=config["network"] | {"width": 48}) != original
    (copy / "weights.safetensors").write_bytes(b"other")
    assert fingerprint() != original
