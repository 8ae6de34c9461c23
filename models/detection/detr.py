"""A pretrained object detector of the DETR family (Carion et al., 2020), asked only for people."""

import json
import re

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, DetrForObjectDetection, ResNetConfig
from transformers.utils import logging

from models.errors import PasserbyError
from models.hub import base_folder
from models.networks.base import IMAGENET_DEVIATION, IMAGENET_MEAN, Tower, standardise

_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_PARTS = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}


class Detr(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        folder = base_folder(name)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        published = json.loads((folder / "config.json").read_bytes())
        labels = {label.lower(): int(number) for number, label in published.get("id2label", {}).items()}
        if published.get("model_type") != "detr" or "person" not in labels or published.get("dilation"):
            raise PasserbyError(f"The detector {name} must be a DETR without dilation that has the label 'person'.")
        self._person, config = labels["person"], AutoConfig.from_pretrained(folder)
        weights = load_file(folder / "model.safetensors")
        if config.backbone_config.model_type == "timm_backbone" and config.backbone_config.backbone in _DEPTHS:
            # The same ResNet from transformers itself, which saves depending on timm and torchvision.
            config.backbone_config = ResNetConfig(depths=_DEPTHS[config.backbone_config.backbone], out_indices=[4])
            weights = {_renamed(key): tensor for key, tensor in weights.items()}
        self.model, report = DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=weights, attn_implementation="eager", output_loading_info=True
        )
        if report["missing_keys"]:
            raise PasserbyError(f"The detector {name} lacks weights, such as {min(report['missing_keys'])}.")

    def people(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """For one picture, each guess's confidence `[guesses]` and its corners as shares of the picture."""
        found = self.model(standardise(pixels, IMAGENET_MEAN, IMAGENET_DEVIATION))
        middle, size = found.pred_boxes[0].chunk(2, dim=-1)
        return found.logits[0].softmax(dim=-1)[:, self._person], torch.cat([middle - size / 2, middle + size / 2], -1)

    def towers(self) -> dict[str, Tower]:
        return {"image": Tower(self.people, ((torch.zeros(1, 256, 320, 3, dtype=torch.uint8), (1, 2)),))}


def _renamed(key: str) -> str:
    """A timm ResNet's name for a tensor, as transformers has it."""

    def block(found: re.Match[str]) -> str:
        stage, layer, part, number, shortcut = found.groups()
        inner = f"shortcut.{_PARTS[shortcut]}" if shortcut else f"layer.{int(number) - 1}.{_PARTS[part]}"
        return f".encoder.stages.{int(stage) - 1}.layers.{layer}.{inner}."

    key = re.sub(r"\.model\.(conv|bn)1\.", lambda found: f".model.embedder.embedder.{_PARTS[found[1]]}.", key)
    return re.sub(r"\.layer(\d)\.(\d+)\.(?:(conv|bn)(\d)|downsample\.(\d))\.", block, key)
