"""Runs a model on the CPU with ONNX Runtime, compiling it on first use."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from models.config import base_models
from models.folder import ModelFolder
from models.hub import base_folder
from models.runtime.base import Vectors
from models.runtime.priority import yield_to_searches
from models.runtime.session import NO_TELEMETRY, Session
from models.support.errors import PasserbyError
from models.support.files import PARTIAL, write_whole

WORDS = "words.npy"
TOKENIZER = "tokenizer.json"
SIZES = "sizes.txt"
# Raise this when the export changes, and cached copies are made again.
EXPORT_VERSION = 2
# The same, for a change to the detector alone.
DETECTOR_VERSION = 3
# A compiled model takes up to 1 GB, and each retraining makes one.
ALWAYS_KEPT, UNUSED_SECONDS = 5, 3600
# The names that `_compile` gives a compiled model, and `_export` its scratch folder.
_MADE_HERE = re.compile(rf"[0-9a-f]{{16}}-\d+(-vnni)?(?P<scratch>\.passerby-\w+{re.escape(PARTIAL)})?")

log = logging.getLogger(__name__)


def has_vnni() -> bool:
    """Without it, an x86 CPU adds pairs of signed products in 16 bits, which can overflow."""
    features = Path("/proc/cpuinfo")
    return features.is_file() and "_vnni" in features.read_text()


def compile_model(folder: ModelFolder, cache: Path) -> Path:
    """The folder of the compiled model, under `cache`."""
    return _compile("model", str(folder.path), folder.fingerprint, base_models(folder.config.network).values(), cache)


def compile_detector(name: str, cache: Path) -> Path:
    weights = (base_folder(name) / "model.safetensors").resolve()
    identity = (weights, weights.stat().st_size, weights.stat().st_mtime, DETECTOR_VERSION)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    return _compile("detector", name, key, (), cache)


def compile_light_detector(weights: Path, cache: Path) -> Path:
    key = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
    return _compile("light detector", str(weights), key, (), cache)


def _compile(kind: str, source: str, key: str, bases: Iterable[str], cache: Path) -> Path:
    target = cache / f"{key}-{EXPORT_VERSION}{'-vnni' * has_vnni()}"
    if not _whole(target):
        # Here rather than in the child, whose output is hidden, so that downloads show their progress.
        for name in bases:
            base_folder(name)
        cache.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(target.with_suffix(".lock")) as lock:
            if not _whole(target):
                shutil.rmtree(target, ignore_errors=True)
                _export(kind, source, target)
        Path(lock.lock_file).unlink(missing_ok=True)
        _prune(cache)
    target.touch()
    return target


def _export(kind: str, source: str, target: Path) -> None:
    log.info("Compiling the %s for this CPU, which is done once and takes about a minute.", kind)
    with TemporaryDirectory(prefix=f"{target.name}.passerby-", suffix=PARTIAL, dir=target.parent) as scratch:
        out = Path(scratch, "model")
        out.mkdir()
        command = [sys.executable, "-P", "-m", "models.runtime.export", kind, source, str(out)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | NO_TELEMETRY)
        if done.returncode:
            cause = done.stderr.strip()[-1000:] or f"the compiler ended with status {done.returncode}"
            raise PasserbyError(f"The {kind} {Path(source).name} could not be loaded: {cause}")
        write_whole(out / SIZES, _sizes(out))
        out.rename(target)


def _sizes(compiled: Path) -> bytes:
    return repr(sorted((path.name, path.stat().st_size) for path in compiled.iterdir() if path.name != SIZES)).encode()


def _whole(compiled: Path) -> bool:
    """Cache cleaners take single files."""
    return (compiled / SIZES).is_file() and (compiled / SIZES).read_bytes() == _sizes(compiled)


def _is_ours(path: Path) -> bool:
    """Other programs may share the cache. A compiled model has our name, and no file but those that it lists."""
    if not (name := _MADE_HERE.fullmatch(path.name)) or path.is_symlink():
        return False
    if name["scratch"]:
        return True
    if not (path / SIZES).is_file():
        return False
    listed = (path / SIZES).read_bytes()
    return listed.startswith(b"[(") and all(
        file.name == SIZES or f"({file.name!r},".encode() in listed for file in path.iterdir()
    )


def _prune(cache: Path) -> None:
    newest_first = sorted(((path.stat().st_mtime, path) for path in cache.iterdir() if _is_ours(path)), reverse=True)
    for used, path in newest_first[ALWAYS_KEPT:]:
        if time.time() - used > UNUSED_SECONDS:
            shutil.rmtree(path, ignore_errors=True)


class Graphs:
    """Each tower is loaded when it is first run, so that a search never waits for the image tower."""

    def __init__(self, compiled: Path) -> None:
        # Held open, so that cleaning the cache cannot take a tower that has not been run yet.
        self._graphs = {path.stem: path.open("rb") for path in compiled.glob("*.onnx")}
        weakref.finalize(self, _close, list(self._graphs.values()))
        self._sessions: dict[str, Session] = {}
        self._loading = {tower: threading.Lock() for tower in self._graphs}
        # One batch of pictures at a time, in threads that give way to the text towers.
        self._bulk = ThreadPoolExecutor(1, "image-tower", yield_to_searches)

    def run(self, tower: str, *inputs: np.ndarray) -> Sequence[Vectors]:
        if tower == "image":
            return self._bulk.submit(self._run, tower, inputs).result()
        return self._run(tower, inputs)

    def preload_image_tower(self) -> None:
        """In the background. If that fails, it will again when the tower is run."""
        self._bulk.submit(self._session, "image")

    def _run(self, tower: str, inputs: Sequence[np.ndarray]) -> Sequence[Vectors]:
        return self._session(tower)(*inputs)

    def _session(self, tower: str) -> Session:
        with self._loading[tower]:
            if tower not in self._sessions:
                graph = self._graphs[tower]
                # Weights of more than 2 GB lie in a second file, which is found only by way of the graph's own path.
                apart = Path(f"{graph.name}.data").exists()
                self._sessions[tower] = Session(graph.name if apart else f"/dev/fd/{graph.fileno()}")
        return self._sessions[tower]


class CompiledRuntime(Graphs):
    def __init__(self, compiled: Path) -> None:
        super().__init__(compiled)
        self._words = np.load(compiled / WORDS, mmap_mode="r")

    def words(self, ids: NDArray[np.int64]) -> Vectors:
        return self._words[ids].astype(np.float32)


def _close(files: list[BinaryIO]) -> None:
    for file in files:
        file.close()
