"""Describes a CLIP or SigLIP model of the Hugging Face hub as a model folder, which pins its revision.

It reads the model's own files, and gives them the defaults that transformers would, without importing torch.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tokenizers import Tokenizer

from models.config import ModelConfig, Preprocessing, PublishedSettings
from models.folder import CONFIG, ModelFolder, shipped_names
from models.hub import base_folder, weights_digest, weights_of
from models.support.errors import NotFoundError, PasserbyError, explain
from models.support.files import write_whole

_HUB_NAME = re.compile(r"(\w[\w.-]*)/\w[\w.-]*(@[\w./-]+)?", re.ASCII)
_SETTINGS = (CONFIG, "preprocessor_config.json", "processor_config.json", "tokenizer_config.json")
_BILINEAR, _BICUBIC = 2, 3
_SIGLIP = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "do_center_crop": False, "max_tokens": 64}
# By `model_type`. "siglip" is also SigLIP 2 at a fixed size, and "siglip2" is its NaFlex form.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "clip": {
        "size": {"shortest_edge": 224},
        "do_center_crop": True,
        "resample": _BICUBIC,
        "image_mean": [0.48145466, 0.4578275, 0.40821073],
        "image_std": [0.26862954, 0.26130258, 0.27577711],
        "max_tokens": 77,
    },
    "siglip": _SIGLIP | {"size": {"height": 224, "width": 224}, "resample": _BICUBIC},
    "siglip2": _SIGLIP | {"patch_size": 16, "max_num_patches": 256, "resample": _BILINEAR},
}


def is_hub_name(name: str) -> bool:
    """`owner/name` or `owner/name@revision`, unless it is a path that was meant: `runs/a` where there is a `runs`."""
    return bool((match := _HUB_NAME.fullmatch(name)) and not Path(match[1]).is_dir())


def open_model(name: str, scratch: Path) -> ModelFolder:
    """A shipped model, a model folder, or a published model by its name or folder, whose own is made in `scratch`."""
    path = Path(name).expanduser().resolve()
    if is_hub_name(name):
        return _published(name, scratch)
    if name not in shipped_names() and "model_type" in _read(path / CONFIG):
        return _published(str(path), scratch)
    return ModelFolder.open(name)


def _published(name: str, scratch: Path) -> ModelFolder:
    try:
        source = base_folder(name, (*_SETTINGS, "tokenizer.json"))
    except PasserbyError as error:
        raise NotFoundError(f"There is no folder {name}. {error}") from error
    repository, local = name.partition("@")[0], Path(name).is_absolute()
    pinned = name if local else f"{repository}@{source.name}"
    try:
        network = _settings(source, pinned)
    except (ValidationError, KeyError, TypeError, AttributeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else repr(error)
        raise PasserbyError(f"{name} describes its inputs in a way that Passerby cannot follow: {cause}") from error
    # Last, so that nothing large is downloaded for a model that is refused.
    network.weights = weights_of(pinned)
    network.digest = weights_digest(source, network.weights) if local else None
    licence = "That of its source" if local else f"As its card states, at https://huggingface.co/{repository}"
    config = f"{ModelConfig(network=network, recipe='person', licence=licence).model_dump_json(indent=2)}\n".encode()
    folder = scratch / hashlib.sha256(config).hexdigest()[:16] / Path(name if local else repository).name
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / CONFIG, config)
    return ModelFolder.open(folder)


def _settings(source: Path, name: str) -> PublishedSettings:
    config, processor, processors, reading = (_read(source / file) for file in _SETTINGS)
    if (family := config.get("model_type")) not in _DEFAULTS:
        kind = f"a model of the type '{family}'" if family else "not in the format of transformers"
        raise PasserbyError(f"{name} is {kind}. Passerby takes the types {', '.join(_DEFAULTS)}.")
    if not (source / "tokenizer.json").is_file() or not (own := processors.get("image_processor") or processor):
        raise PasserbyError(
            f"{name} lacks tokenizer.json or preprocessor_config.json. Save it with its processor, using transformers."
        )
    given = _DEFAULTS[family] | {key: value for key, value in own.items() if value is not None}
    height, width, resized_to = _geometry(family, given)
    normalised = given.get("do_normalize", True)
    preprocessing = Preprocessing(
        resized_to=resized_to,
        resample=given["resample"],
        scale=given.get("rescale_factor", 1 / 255) if given.get("do_rescale", True) else 1,
        mean=given["image_mean"] if normalised else (0, 0, 0),
        deviation=given["image_std"] if normalised else (1, 1, 1),
    )
    text = (config.get("text_config") or {}) | (config.get("text_config_dict") or {})
    return PublishedSettings(
        family=family,
        source=name,
        height=height,
        width=width,
        preprocessing=preprocessing,
        max_tokens=text.get("max_position_embeddings", given["max_tokens"]),
        padding=None if family == "clip" else _padding(source, reading),
    )


def _geometry(family: str, given: dict[str, Any]) -> tuple[int, int, int | tuple[int, int] | None]:
    """The input's height and width, and what a picture is resized to before its centre is cut out."""
    if family == "siglip2":
        # NaFlex keeps each picture's shape. A compiled tower has one, so it is a person's: twice as tall as wide.
        columns = int((given["max_num_patches"] / 2) ** 0.5)
        return 2 * columns * given["patch_size"], columns * given["patch_size"], None
    if isinstance(size := given["size"], int):
        size = {"shortest_edge": size} if family == "clip" else {"height": size, "width": size}
    if not given["do_center_crop"]:
        return size["height"], size["width"], None
    if isinstance(crop := given.get("crop_size", 224), int):
        crop = {"height": crop, "width": crop}
    return crop["height"], crop["width"], size.get("shortest_edge") or (size["height"], size["width"])


def _padding(source: Path, reading: dict[str, Any]) -> int:
    """SigLIP's text tower reads its padding: the end token in SigLIP 1, and a token of its own in SigLIP 2."""
    token = reading["pad_token"]
    return Tokenizer.from_file(str(source / "tokenizer.json")).token_to_id(
        token if isinstance(token, str) else token["content"]
    )


def _read(file: Path) -> dict[str, Any]:
    try:
        found = json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise PasserbyError(f"{file} is not JSON: {error}") from error
    return found if isinstance(found, dict) else {}
