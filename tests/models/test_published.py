"""Tiny real CLIP and SigLIP models, each held to what transformers makes of it."""

import json
import string

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from benchmarks.harness import Site
from models.encoder import DescriptionError, Encoder
from models.folder import ModelFolder
from models.networks.build import load_network
from models.published import open_model
from models.runtime.eager import EagerRuntime
from models.support.errors import PasserbyError
from models.text import tokenizer_file
from tests.helpers import run_examples
from tests.tiny import LAYERS

# The name in the docs. Here a tiny model stands in for it, in a cache of its own.
NAME = "google/siglip-base-patch16-224"
TEXTS = ["A woman in a RED coat, with a bag.", "a man", "a man in blue", "a long text " * 20]
pytestmark = pytest.mark.slow


def clip_tokenizer():
    letters = [*string.ascii_lowercase, ",", "."]
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "ma", "<|startoftext|>", "<|endoftext|>"]
    return transformers.CLIPTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=[("m", "a")])


def siglip_tokenizer(pad):
    tokens = ["<pad>", "</s>", "<unk>", "a", "woman", "man", "in", "red", "blue", "coat", "with", "bag", "long", "text"]
    tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=pad, eos_token="</s>")


def publish(kind, folder, seed=0):
    torch.manual_seed(seed)
    tokenizer = (
        clip_tokenizer() if kind.startswith("clip") else siglip_tokenizer("</s>" if kind == "siglip" else "<pad>")
    )
    text = LAYERS | {
        "vocab_size": len(tokenizer),
        "max_position_embeddings": 40,
        "bos_token_id": tokenizer.bos_token_id,
    }
    text |= {"eos_token_id": 2 if kind == "clip-old" else tokenizer.eos_token_id}
    vision = LAYERS | {"patch_size": 8} | ({"num_patches": 36} if kind == "naflex" else {"image_size": 32})
    config, pictures = {
        "clip": (transformers.CLIPConfig, transformers.CLIPImageProcessorPil(size={"shortest_edge": 40}, crop_size=32)),
        "siglip": (transformers.SiglipConfig, transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})),
        "naflex": (transformers.Siglip2Config, transformers.Siglip2ImageProcessorPil(patch_size=8, max_num_patches=32)),
    }[kind.removesuffix("-old")]
    model = transformers.AutoModel.from_config(config(text_config=text, vision_config=vision))
    model.save_pretrained(folder, max_shard_size="50KB" if kind == "naflex" else "1GB")
    tokenizer.save_pretrained(folder)
    pictures.save_pretrained(folder)
    if kind == "clip-old":
        # As the first CLIP models were published.
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
        old = {"feature_extractor_type": "CLIPFeatureExtractor", "size": 32, "crop_size": 32, "resample": 3}
        (folder / "preprocessor_config.json").write_text(json.dumps(old))
    return folder


def by_transformers(source, pictures):
    model = transformers.AutoModel.from_pretrained(source)
    # For NaFlex, AutoTokenizer would take the toy vocabulary for Gemma's.
    reader = (
        transformers.PreTrainedTokenizerFast if model.config.model_type == "siglip2" else transformers.AutoTokenizer
    )
    tokenizer = reader.from_pretrained(source)
    name = {"clip": "CLIP", "siglip": "Siglip", "siglip2": "Siglip2"}[model.config.model_type]
    inputs = getattr(transformers, f"{name}ImageProcessorPil").from_pretrained(source)(pictures, return_tensors="pt")
    length = model.config.text_config.max_position_embeddings
    padding = {"padding": "max_length", "max_length": length, "truncation": True, "return_tensors": "pt"}
    with torch.no_grad():
        seen = model(input_ids=tokenizer([text.lower() for text in TEXTS], **padding).input_ids, **inputs)
    return seen.image_embeds.numpy(), seen.text_embeds.numpy()


def noise(*sizes):
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8)) for width, height in sizes]


@pytest.mark.parametrize(
    ("kind", "compiled"), [("clip", True), ("clip-old", False), ("siglip", False), ("naflex", False)]
)
def test_a_published_model_gives_the_vectors_of_transformers(kind, compiled, tmp_path):
    folder = open_model(str(source := publish(kind, tmp_path / "source")), tmp_path)
    pictures = noise((50, 100), (16, 32)) if kind == "naflex" else noise((51, 130), (97, 40), (20, 20))
    if compiled:
        encoder = Encoder.load(folder, tmp_path / "cache", "cpu")
    else:
        encoder = Encoder(folder.config, EagerRuntime(load_network(folder)), tokenizer_file(folder.config.network))
    images, texts = by_transformers(source, pictures)
    assert encoder.image_vectors([*map(encoder.prepare, pictures)]) == pytest.approx(images, abs=1e-3)
    assert encoder.encode_texts(TEXTS) == pytest.approx(texts, abs=1e-3)
    assert np.abs(texts[1] - texts[2]).max() > 0.01 and encoder.prepare(noise((1, 60_000))[0]).ndim == 3
    if kind == "siglip":
        with pytest.raises(DescriptionError, match="language"):
            encoder.read("женщина в красном пальто")


def test_what_cannot_be_served_is_refused_with_the_cause(tmp_path, bases):
    with pytest.raises(PasserbyError, match="of the type 'bert'"):
        open_model(str(bases / "bert"), tmp_path)
    with pytest.raises(PasserbyError, match="preprocessor_config"):
        open_model(str(bases / "siglip"), tmp_path)
    first = open_model(str(publish("siglip", tmp_path / "source")), tmp_path)
    second = open_model(str(publish("siglip", tmp_path / "source", seed=1)), tmp_path)
    assert first.fingerprint != second.fingerprint
    with pytest.raises(PasserbyError, match="have changed"):
        load_network(first)


def test_a_model_of_the_hub_is_used_by_its_name_and_stays_pinned(tmp_path, monkeypatch, pictures, strangers):
    repository = tmp_path / "hub" / f"models--{NAME.replace('/', '--')}"
    monkeypatch.setenv("HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (repository / "refs").mkdir(parents=True)

    def upload(commit, seed):
        publish("siglip", repository / "snapshots" / commit, seed)
        (repository / "refs" / "main").write_text(commit)

    upload("a" * 40, seed=0)
    site = Site(tmp_path / "site", model=NAME)
    site.run("add", *pictures[:5])
    (tmp_path / "people").symlink_to(strangers)
    printed = run_examples("Any CLIP", site, tmp_path)
    assert "text to image" in printed and printed.endswith("siglip-base-patch16-224 is active.\n")
    upload("b" * 40, seed=1)
    assert json.loads(site.run("search", "a man", "--json").stdout)["model"] == "siglip-base-patch16-224"

    def sources():
        return {ModelFolder.open(path).config.network.source for path in site.data.glob("models/*")}

    assert sources() == {f"{NAME}@{'a' * 40}"}
    assert site.run("models", "add", NAME, "--name", "later").stdout == "Registered later.\n"
    assert sources() == {f"{NAME}@{letter * 40}" for letter in "ab"}
    assert site.run("models", "remove", NAME).stdout == "Removed later.\n"
    assert "There is no folder nobody/nothing" in site.run("models", "add", "nobody/nothing", check=False).stderr
