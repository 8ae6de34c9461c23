"""Keeps on disk what training would compute again and again. Filling it resumes after a kill."""

import hashlib
import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.support.errors import PasserbyError
from models.support.files import write_whole
from models.support.progress import Report

CHUNKS_PER_FLUSH = 16


@dataclass(frozen=True)
class FeatureCache:
    folder: Path
    report: Report
    chunk: int

    def rows(self, stage: str, key: object, count: int, compute: Callable[[range], Tensor]) -> NDArray[np.float16]:
        """`count` rows, mapped from disk. `key` must cover all that decides them."""
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        path, mark = self.folder / f"{name}.npy", self.folder / f"{name}.done"
        self.folder.mkdir(parents=True, exist_ok=True)
        done = int(mark.read_text()) if mark.is_file() else 0
        rows = np.load(path, mmap_mode="r+") if done else None
        for step, start in enumerate(range(done, count, self.chunk), start=1):
            stop = min(start + self.chunk, count)
            with torch.no_grad():
                values = compute(range(start, stop)).half().cpu().numpy()
            if rows is None:
                rows = _reserve(path, (count, *values.shape[1:]))
            rows[start:stop] = values
            if step % CHUNKS_PER_FLUSH == 0 or stop == count:
                rows.flush()
                write_whole(mark, str(stop).encode())
            self.report(stage, stop, count)
        return np.load(path, mmap_mode="r")


def _reserve(path: Path, shape: tuple[int, ...]) -> np.memmap:
    # Writing to a mapped file on a full disk kills the process without a message.
    if (needed := 2 * math.prod(shape)) > shutil.disk_usage(path.parent).free:
        raise PasserbyError(
            f"Cached features need {needed / 1e9:.1f} GB more in {path.parent}. "
            "Free that much, or set augmentation.cached_views=0."
        )
    return np.lib.format.open_memmap(path, "w+", np.float16, shape)
