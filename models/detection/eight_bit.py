"""Puts a detector's convolutions and feed-forward layers in 8 bits, with ONNX Runtime's own quantiser."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import onnx
from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

_CALIBRATION_PICTURES, _CALIBRATION_SIDE, _DISCS = 8, 320, 1500
# Weights of 7 bits cannot overflow on a CPU without VNNI, so every CPU runs the same graph.
_WEIGHTS = {"weight_type": QuantType.QInt8, "per_channel": True, "reduce_range": True}
_FEED_FORWARD_WIDTH = 1024


def to_eight_bit(path: Path) -> None:
    """Rewrite the graph in place."""
    folded = path.with_suffix(".folded")
    options = SessionOptions()
    # This folds each batch normalisation into its convolution.
    options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    InferenceSession(path, options, providers=["CPUExecutionProvider"])
    graph = onnx.load(folded).graph
    quantize_static(
        folded,
        path,
        _Calibration(graph.input[0].name),
        quant_format=QuantFormat.QOperator,
        activation_type=QuantType.QUInt8,
        nodes_to_quantize=_backbone(graph),
        extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.2},
        **_WEIGHTS,
    )
    # Read again, since the quantiser has turned the decoder's Gemm nodes into products with new names.
    products = _feed_forward(onnx.load(path).graph)
    quantize_dynamic(path, folded, op_types_to_quantize=["MatMul"], nodes_to_quantize=products, **_WEIGHTS)
    folded.replace(path)


def _backbone(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the steps between them."""
    names, outputs = [], set[str]()
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in ("Add", "Relu", "MaxPool") and outputs.issuperset(node.input)):
            names.append(node.name)
            outputs.update(node.output)
    return names


def _feed_forward(graph: onnx.GraphProto) -> list[str]:
    wide = {tensor.name for tensor in graph.initializer if max(tensor.dims, default=0) >= _FEED_FORWARD_WIDTH}
    return [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] in wide]


class _Calibration:
    """Pictures that show each layer's range. Overlapping discs have the edges and contrasts of photographs (the "dead
    leaves" of Lee, Mumford and Huang, 2001), so no photograph need be shipped."""

    def __init__(self, input_name: str) -> None:
        self._inputs = ({input_name: picture[None]} for picture in _dead_leaves())

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _dead_leaves() -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(_CALIBRATION_PICTURES):
        picture = np.full((_CALIBRATION_SIDE, _CALIBRATION_SIDE, 3), 128, np.uint8)
        for radius in (4 * rng.pareto(1.5, _DISCS) + 3).clip(max=_CALIBRATION_SIDE / 3):
            colour = (rng.uniform(0, 255) + rng.normal(0, 35, 3)).clip(0, 255)
            middle = rng.integers(0, _CALIBRATION_SIDE, 2).tolist()
            cv2.circle(picture, middle, round(radius), colour.tolist(), cv2.FILLED, cv2.LINE_AA)
        yield picture
