"""Loads a base model strictly."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModel
from transformers.utils import logging

from models.hub import WEIGHT_FILES, base_folder
from models.support.errors import PasserbyError


def load_base(name: str, *families: str, weights: Sequence[str] = WEIGHT_FILES[1:], **options: Any) -> Any:
    """The base model in float32 and eval mode. One that would start partly at random is refused."""
    folder = base_folder(name, ("config.json", *weights))
    # The library reports unused task heads, and token ids that no tower here reads.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if (found := AutoConfig.from_pretrained(folder).model_type) not in families:
        wanted = " or ".join(families)
        raise PasserbyError(f"The base model {name} is a {found}, but this part of the network needs a {wanted}.")
    model, report = AutoModel.from_pretrained(
        folder, dtype=torch.float32, use_safetensors="safetensors" in weights[0], output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise PasserbyError(f"The base model {name} lacks weights, such as {min(report['missing_keys'])}.")
    return model
