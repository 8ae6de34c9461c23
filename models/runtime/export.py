"""Compiles a model folder for ONNX Runtime: `python -m models.runtime.export FOLDER OUT`.

It runs as a process of its own, so that a server never holds torch in its memory.
"""

import logging
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer
from torch import Tensor, nn

from models.errors import PasserbyError
from models.files import sync
from models.folder import ModelFolder
from models.networks.base import Network, Tower
from models.networks.build import load_network
from models.networks.lora import merge_lora
from models.runtime.compiled import TOKENIZER, WORDS
from models.text import tokenizer_file

# Each block of a token's activations gets its own scale. An outlier then spoils one block only,
# and no vector depends on its neighbours in the batch.
QUANTISATION = DefaultWeightOnlyQuantConfig(bits=8, block_size=64, is_symmetric=True, accuracy_level=4)


class _Exportable(nn.Module):
    def __init__(self, network: Network, tower: Tower) -> None:
        super().__init__()
        self.network, self.tower = network, tower

    def forward(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return self.tower(*inputs)


def export(folder: ModelFolder, out: Path) -> None:
    settings = folder.config.network
    network = load_network(folder).requires_grad_(False)
    merge_lora(network)
    free = torch.export.Dim.DYNAMIC
    for name, tower in network.towers().items():
        inputs: dict[str, Tensor]
        if name == "image":
            inputs = {"pixels": torch.zeros(2, settings.height, settings.width, 3, dtype=torch.uint8)}
            axes = {0: free}
        else:
            ids = torch.zeros(2, settings.max_tokens if name in settings.padded else 7, dtype=torch.long)
            inputs = {"ids": ids, "words": network.look_up(ids), "mask": ids == 0}
            axes = {0: free} if name in settings.padded else {0: free, 1: free}
        program = torch.onnx.export(
            _Exportable(network, tower).eval(),
            (tuple(inputs.values()),),
            input_names=list(inputs),
            dynamic_shapes=(tuple(axes for _ in inputs),),
            opset_version=21,
            verbose=False,
        )
        assert program is not None
        graph = program.model_proto
        if name in settings.quantised:
            quantiser = MatMulNBitsQuantizer(graph, algo_config=QUANTISATION)
            quantiser.process()
            graph = quantiser.model.model
        (out / f"{name}.onnx").write_bytes(graph.SerializeToString())
    np.save(out / WORDS, network.word_table.weight.numpy())
    shutil.copyfile(tokenizer_file(settings), out / TOKENIZER)
    for file in out.iterdir():
        sync(file)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    try:
        export(ModelFolder.open(sys.argv[1]), Path(sys.argv[2]))
    except (PasserbyError, OSError) as error:
        sys.exit(str(error))
