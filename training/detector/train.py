"""Trains the light detector from MobileNetV3's ImageNet weights. A run that is interrupted resumes."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from models.detection.light_network import LightNetwork
from models.hub import base_folder
from models.support.errors import PasserbyError
from models.support.files import write_whole
from models.support.progress import Report
from training.detector.loss import detection_loss
from training.detector.mosaics import MosaicMaker
from training.detector.photos import read_photos
from training.hardware import accelerator_for
from training.optimiser import build_optimiser, rate_factor
from training.recipe import Optimiser

BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
_OPTIMISER = Optimiser(kind="adamw", learning_rate=1.5e-3, weight_decay=0.05, warmup=0.02)
_CLIP, _CHECKPOINT_STEPS = 10, 250


def train_light_detector(folders: Sequence[Path], out: Path, steps: int, device: str, report: Report) -> None:
    """Writes the weights to `out`, and keeps a checkpoint beside it until then."""
    if out.exists():
        raise PasserbyError(f"{out} exists already.")
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    accelerator, mosaics, network = accelerator_for(device), MosaicMaker(list(read_photos(folders))), _pretrained()
    network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = build_optimiser(network, _OPTIMISER)
    checkpoint, first = out.with_name(f"{out.name}.checkpoint"), 0
    if checkpoint.is_file():
        first, weights, moments = torch.load(checkpoint, accelerator.device, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step in range(first, steps):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor(_OPTIMISER, step, steps)
        batch = mosaics.batch(step)
        with accelerator.autocast():
            outputs = network(batch.pixels.to(accelerator.device))
        detection_loss(outputs.cpu(), batch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), _CLIP)
        optimiser.step()
        optimiser.zero_grad()
        if (step + 1) % _CHECKPOINT_STEPS == 0:
            torch.save((step + 1, network.state_dict(), optimiser.state_dict()), content := io.BytesIO())
            write_whole(checkpoint, content.getvalue())
        report("training", step + 1, steps)
    write_whole(out, save({name: _stored(tensor) for name, tensor in network.state_dict().items()}))
    checkpoint.unlink(missing_ok=True)


def _pretrained() -> LightNetwork:
    network, published = LightNetwork(), load_file(base_folder(BACKBONE) / "model.safetensors")
    backbone = network.backbone
    backbone.load_state_dict({name: published[name] for name in backbone.state_dict()})
    # Training these would take three times as long on a CPU, and they hold little but edges and blurs.
    for module in (backbone.conv_stem, backbone.bn1, backbone.blocks[:2]):
        module.requires_grad_(False).eval()
    for layer in backbone.blocks[2:].modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)
            if layer.stride != (1, 1):
                # In bfloat16, a CPU's backward pass through a strided one is thirty times slower.
                layer.forward = _in_float32(layer)  # type: ignore[assignment]
    return network


def _in_float32(layer: nn.Conv2d) -> Callable[[Tensor], Tensor]:
    @torch.autocast("cpu", enabled=False)
    def forward(x: Tensor) -> Tensor:
        return nn.Conv2d.forward(layer, x.float()).to(x.dtype)

    return forward


def _stored(tensor: Tensor) -> Tensor:
    return (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
