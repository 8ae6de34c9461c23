"""Any object detector that transformers loads, asked only for people."""

import json
import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForObjectDetection, DetrForObjectDetection, ResNetConfig
from transformers.utils import logging

from models.hub import WEIGHT_FILES, base_folder
from models.networks.base import IMAGENET_DEVIATION, IMAGENET_MEAN, Tower, standardise
from models.support.errors import PasserbyError

_PREPROCESSOR = "preprocessor_config.json"
_USUAL_SIDE = 640
# A detector that scores each class on its own is less sure of itself than DETR. This line through its logits takes
# its usual thresholds, 0.5 and 0.3, to DETR's 0.9 and 0.6.
_SLOPE, _OFFSET = 2.1, 2.2
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_RESNET_PARTS = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}


class PretrainedDetector(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        folder = base_folder(name)
        try:
            self.model = _load(folder)
        except (ValueError, ImportError, OSError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise PasserbyError(f"{name} is not an object detector that transformers can load: {cause}") from error
        labels = {label.lower(): int(number) for number, label in self.model.config.id2label.items()}
        if "person" not in labels:
            raise PasserbyError(f"The detector {name} has no label 'person'.")
        self._person = labels["person"]
        # DETR takes a picture of any size. The others get the size and the scaling that they were trained with.
        self.is_detr = self.model.config.model_type == "detr"
        settings = {} if self.is_detr else _preprocessing(name)
        self._size = None if self.is_detr else _input_size(settings.get("size"))
        self._mean, self._deviation = (0.0,) * 3, (1.0,) * 3
        if settings.get("do_normalize", True):
            self._mean = tuple(settings.get("image_mean", IMAGENET_MEAN))
            self._deviation = tuple(settings.get("image_std", IMAGENET_DEVIATION))

    def people(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """Each guess's confidence `[n, guesses]`, and its corners as shares of the picture `[n, guesses, 4]`."""
        values = standardise(pixels, self._mean, self._deviation)
        if self._size:
            values = nn.functional.interpolate(values, self._size, mode="bilinear")
        found = self.model(values)
        if found.logits.shape[-1] > self.model.config.num_labels:
            confidences = found.logits.softmax(dim=-1)[..., self._person]
        else:
            confidences = (_SLOPE * found.logits[..., self._person] + _OFFSET).sigmoid()
        middle, size = found.pred_boxes.chunk(2, dim=-1)
        return confidences, torch.cat([middle - size / 2, middle + size / 2], dim=-1)

    def tower(self) -> Tower:
        return Tower(self.people, ((torch.zeros(1, 256, 320, 3, dtype=torch.uint8), (1, 2)),))


def _load(folder: Path) -> Any:
    config, options = AutoConfig.from_pretrained(folder), {"attn_implementation": "eager", "output_loading_info": True}
    backbone = getattr(getattr(config, "backbone_config", None), "backbone", None)
    if config.model_type == "detr" and backbone in _RESNET_DEPTHS and not config.dilation:
        # The published DETR names timm's ResNet. The same network from transformers saves timm and torchvision.
        config.backbone_config = ResNetConfig(depths=_RESNET_DEPTHS[backbone], out_indices=[4])
        weights = {_renamed(key): tensor for key, tensor in load_file(folder / "model.safetensors").items()}
        model, report = DetrForObjectDetection.from_pretrained(None, config=config, state_dict=weights, **options)
    else:
        model, report = AutoModelForObjectDetection.from_pretrained(folder, **options)
    if report["missing_keys"]:
        raise ValueError(f"it lacks weights, such as {min(report['missing_keys'])}.")
    return model


def _preprocessing(name: str) -> dict[str, Any]:
    path = base_folder(name, (*WEIGHT_FILES, _PREPROCESSOR)) / _PREPROCESSOR
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _input_size(size: dict[str, int] | int | None) -> tuple[int, int]:
    """Height and width, from any of the ways in which a preprocessor states them."""
    sides = size if isinstance(size, dict) else {"shortest_edge": size} if size else {}
    if shorter := sides.get("shortest_edge"):
        return shorter, round(shorter * 4 / 3 / 32) * 32
    return sides.get("height") or _USUAL_SIDE, sides.get("width") or _USUAL_SIDE


def _renamed(key: str) -> str:
    """A timm ResNet's name for a tensor, as transformers has it."""

    def block(found: re.Match[str]) -> str:
        stage, layer, part, number, shortcut = found.groups()
        inner = f"shortcut.{_RESNET_PARTS[shortcut]}" if shortcut else f"layer.{int(number) - 1}.{_RESNET_PARTS[part]}"
        return f".encoder.stages.{int(stage) - 1}.layers.{layer}.{inner}."

    key = re.sub(r"\.model\.(conv|bn)1\.", lambda found: f".model.embedder.embedder.{_RESNET_PARTS[found[1]]}.", key)
    return re.sub(r"\.layer(\d)\.(\d+)\.(?:(conv|bn)(\d)|downsample\.(\d))\.", block, key)
