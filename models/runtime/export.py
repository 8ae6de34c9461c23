"""Compiles for ONNX Runtime: `python -m models.runtime.export KIND SOURCE OUT`, with a kind from `EXPORTS`.

It runs as a process of its own, so that a server never holds torch in its memory.
"""

import gc
import logging
import os
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.export._patches import register_gru_while_loop_decomposition, register_lstm_while_loop_decomposition

from models.detection.eight_bit import to_eight_bit
from models.detection.light_network import LightNetwork
from models.detection.pretrained import PretrainedDetector
from models.folder import ModelFolder
from models.networks.base import Tower
from models.networks.build import load_heads, load_network
from models.networks.lora import merge_lora
from models.runtime.compiled import TOKENIZER, WORDS, has_vnni
from models.runtime.quantise import quantise
from models.support.errors import PasserbyError
from models.support.files import sync
from models.text import tokenizer_file


class _Exportable(nn.Module):
    def __init__(self, owner: nn.Module, tower: Tower) -> None:
        super().__init__()
        self.owner, self.run = owner, tower.run

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return self.run(*inputs)


def write_graph(owner: nn.Module, tower: Tower, path: Path) -> None:
    """`owner` holds the weights that the tower uses."""
    examples, free_axes = zip(*tower.inputs, strict=True)
    # Without these two, a recurrent layer is compiled for the example's length alone.
    with register_gru_while_loop_decomposition(), register_lstm_while_loop_decomposition():
        program = torch.onnx.export(
            _Exportable(owner.requires_grad_(False), tower).eval(),
            (examples,),
            dynamic_shapes=(tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes),),
            opset_version=21,
            verbose=False,
        )
    assert program is not None
    if tower.quantised:
        path.write_bytes(quantise(program.model_proto, has_vnni()).SerializeToString())
    else:
        # Past protobuf's limit of 2 GB, this puts the weights in a file beside it.
        program.save(path)


def export_detector(name: str, out: Path) -> None:
    # Some detectors assert things about their tensors' values, for which ONNX has no operator.
    os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"
    detector = PretrainedDetector(name)
    write_graph(detector, detector.tower(), out / "image.onnx")
    # Other detectors stay in floats, since what 8 bits cost them has not been measured.
    if detector.is_detr:
        to_eight_bit(out / "image.onnx")


def export_light_detector(weights: str, out: Path) -> None:
    try:
        (network := LightNetwork()).load_state_dict(load_file(weights))
    except (SafetensorError, RuntimeError) as error:
        raise PasserbyError("It is not a file that `passerby train-detector` wrote.") from error
    write_graph(network, network.tower(), out / "light.onnx")


def export_model(path: str, out: Path) -> None:
    folder = ModelFolder.open(path)
    network = load_network(folder)
    merge_lora(network)
    for paths in (network, *load_heads(folder, network)):
        for name, tower in paths.towers().items():
            write_graph(paths, tower, out / f"{name}.onnx")
    np.save(out / WORDS, network.word_table.weight.numpy())
    shutil.copyfile(tokenizer_file(folder.config.network), out / TOKENIZER)


EXPORTS = {"model": export_model, "detector": export_detector, "light detector": export_light_detector}

if __name__ == "__main__":
    # Tracing makes millions of objects, and looking through them for garbage is a fifth of the time.
    gc.set_threshold(200_000)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    try:
        kind, source, out = sys.argv[1:]
        EXPORTS[kind](source, Path(out))
        for file in Path(out).iterdir():
            sync(file)
    except (PasserbyError, OSError) as error:
        sys.exit(str(error))
