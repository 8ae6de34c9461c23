"""Real networks at toy size, with random base weights."""

import random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from models.config import ModelConfig, SiglipSettings
from training.drawn.figure import Figure

LAYERS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
PERSON = {
    "network.height": 64,
    "network.width": 32,
    "network.max_tokens": 40,
    "network.tuned_blocks": 1,
    "network.lora_rank": 4,
    "network.head_width": 32,
    "network.stripe_dimension": 8,
    "network.lexicon_size": 256,
    "network.general_dimension": 16,
    "polish.epochs": 1,
}


def dual_path(bases):
    return {
        "network.image_backbone": str(bases / "resnet"),
        "network.text_backbone": str(bases / "bert"),
        "network.height": 96,
        "network.width": 32,
        "network.max_tokens": 40,
        "network.stripes": 3,
        "network.bottlenecks": 1,
        "network.inner_width": 32,
        "batch_size": 32,
    }


def cmpm_cmpc(bases, backbone="resnet"):
    network = {"image_backbone": str(bases / backbone), "text_backbone": str(bases / "bert"), "max_tokens": 40}
    network |= {"height": 96, "width": 32, "hidden": 32, "dimension": 32}
    return {f"network.{key}": value for key, value in network.items()} | {"batch_size": 32}


def person(bases):
    return PERSON | {"network.backbone": str(bases / "siglip"), "batch_size": 32}


def latent_person(bases):
    """For the recipe's variant "gpu"."""
    tower = {"network.text_tower": {"latents": [30, 39], "sinks": [35], "lora_rank": 4}, "network.tuned_blocks": 2}
    polish = {"batch_size": 32, "optimiser": {"learning_rate": 3e-3}}
    return person(bases) | tower | {"losses.lessons": {"total": 64, "batch_size": 32}, "polish": polish}


def as_options(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]


def make_bases(folder):
    rng, split = random.Random(0), pre_tokenizers.Whitespace()
    captions = " ".join(Figure.invent(rng).caption(rng) for _ in range(300)).lower()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted({word for word, _ in split.pre_tokenize_str(captions)})]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = split
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    text = LAYERS | {"vocab_size": len(words), "max_position_embeddings": 40}
    configs = {
        "resnet": transformers.ResNetConfig(embedding_size=16, hidden_sizes=[16, 32, 64, 96], depths=[1, 1, 1, 1]),
        "mobilenet": transformers.MobileNetV1Config(depth_multiplier=0.125),
        "bert": transformers.BertConfig(**text),
        "siglip": transformers.SiglipConfig(
            text_config=text | {"bos_token_id": 2, "eos_token_id": 3},
            vision_config=LAYERS | {"image_size": 64, "patch_size": 8},
        ),
    }
    for name, config in configs.items():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder / name)
        tokenizer.save(str(folder / name / "tokenizer.json"))


def make_stock(bases, folder):
    """A stand-in for `siglip2`: a base model served as it is. Its answers are noise."""
    network = SiglipSettings(backbone=str(bases / "siglip"), height=64, width=64, max_tokens=40)
    folder.mkdir()
    (folder / "config.json").write_text(ModelConfig(network=network, recipe="person", licence="none").model_dump_json())
    return folder
