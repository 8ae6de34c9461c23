"""Finds the files of a base model, named as `owner/name`, `owner/name@revision` or a local folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

# Its parts load when they are first used, which spares every command a tenth of a second.
import huggingface_hub

from models.support.errors import PasserbyError

WEIGHT_FILES = ("config.json", "model.safetensors")
# Whole or in shards. Some of the best known models have only PyTorch's format, which is read without running its code.
_WEIGHT_FORMATS = (
    ("model.safetensors",),
    ("model.safetensors.index.json", "model-*-of-*.safetensors"),
    ("pytorch_model.bin",),
    ("pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"),
)


def base_folder(name: str, files: tuple[str, ...] = WEIGHT_FILES) -> Path:
    """Download the model unless it is cached. A cached commit needs no network."""
    if Path(name).is_absolute() or name.startswith("."):
        if not Path(name, "config.json").is_file():
            raise PasserbyError(f"The base model {name} is missing: that folder has no config.json.")
        return Path(name).resolve()
    repository, _, revision = name.partition("@")
    cached = [huggingface_hub.try_to_load_from_cache(repository, file, revision=revision) for file in files if revision]
    if cached and all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision or None, allow_patterns=list(files))
        )
    except Exception as error:
        raise PasserbyError(
            f"Could not get the base model {repository} from Hugging Face ({error}). "
            "Check the name and the network; docs/install.md says how to run offline."
        ) from error


def weights_of(name: str) -> list[str]:
    """Download a model's weights in the first format that it has, and give the names of their files."""
    for patterns in _WEIGHT_FORMATS:
        folder = base_folder(name, patterns)
        if (folder / patterns[0]).is_file():
            return [file.name for pattern in patterns for file in sorted(folder.glob(pattern))]
    raise PasserbyError(f"{name} has no weights in a format of transformers.")


def weights_digest(folder: Path, files: Sequence[str]) -> str:
    whole = hashlib.sha256()
    for name in files:
        with (folder / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def pinned(name: str) -> str:
    """The name of exactly these weights, so that a later upload to the hub cannot change a model."""
    folder = base_folder(name)
    if folder == Path(name).resolve():
        return str(folder)
    return f"{name.partition('@')[0]}@{folder.name}"
