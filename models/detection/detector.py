"""The seam between finding people and the network that does it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from models.detection.boxes import Found, within
from models.runtime.base import Vectors
from models.runtime.device import choose_device
from models.support.errors import PasserbyError, UnavailableError

Pixels = NDArray[np.uint8]  # [height, width, 3]
# A guess that reaches SURE is a person. One that reaches LIKELY may carry on someone already known. The rest is
# only for masking.
SURE, LIKELY, POSSIBLE, FAINT = 0.9, 0.6, 0.1, 0.01
GPU_BATCH = 16


class Detector(Protocol):
    def detect(self, pictures: Sequence[Pixels]) -> list[list[Found]]:
        """Each picture's guesses down to FAINT, surest first. The sides of a picture are multiples of 32."""


class NetworkDetector:
    """Runs a pretrained network: compiled on a CPU, and in batches on a GPU."""

    def __init__(self, run: Callable[[np.ndarray], Sequence[Vectors]], batch: int = 1) -> None:
        self._run, self._batch = run, batch

    @classmethod
    def load(cls, name: str, cache: Path, device: str = "auto") -> Self:
        """A failure is never the fault of the file that needs the detector, so it is always an `UnavailableError`."""
        try:
            if (device := choose_device(device)) == "cpu":
                from models.runtime.compiled import Graphs, compile_detector

                (graphs := Graphs(compile_detector(name, cache))).preload_image_tower()
                return cls(partial(graphs.run, "image"))
            from models.detection.pretrained import PretrainedDetector
            from models.runtime.eager import run_tower

            return cls(partial(run_tower, PretrainedDetector(name).to(device).tower(), device), GPU_BATCH)
        except (PasserbyError, OSError) as error:
            raise UnavailableError(f"The detector is not available. {error}") from error

    def detect(self, pictures: Sequence[Pixels]) -> list[list[Found]]:
        by_shape, found = defaultdict(list), dict[int, list[Found]]()
        for number, picture in enumerate(pictures):
            by_shape[picture.shape].append(number)
        for (height, width, _), numbers in by_shape.items():
            for start in range(0, len(numbers), self._batch):
                batch = numbers[start : start + self._batch]
                outputs = self._run(np.stack([pictures[number] for number in batch]))
                for number, confidences, corners in zip(batch, *outputs, strict=True):
                    boxes = (corners * (width, height, width, height)).tolist()
                    surest = np.argsort(-confidences)[: (confidences >= FAINT).sum()]
                    found[number] = [Found(within(boxes[i], (width, height)), float(confidences[i])) for i in surest]
        return [found[number] for number in range(len(pictures))]
