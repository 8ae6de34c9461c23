"""One compiled graph in ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.runtime.base import Vectors
from models.runtime.threads import cores

# A smaller graph runs in about the time that a second thread can wait for a busy core.
_SMALL_BYTES = 16 << 20
# ONNX Runtime's official builds report usage to Microsoft, and only this, set before their import, stops all of it.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}


class Session:
    def __init__(self, graph: str) -> None:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Left at 0, the library pins each thread to a core, where it cannot move out of another's way.
        options.intra_op_num_threads = cores() if Path(graph).stat().st_size > _SMALL_BYTES else 1
        # A pool that spins between runs starves the other towers and the web server.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> Sequence[Vectors]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
