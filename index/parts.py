"""The parts of an open gallery, which ingest, search, switching and upkeep work on. Others use `Gallery`."""

import functools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any, TypeVar

from index.store.audit import Audit
from index.store.database import Database, sqlite_url
from index.store.engines import Engines
from index.store.files import Storage
from index.store.jobs import Queue
from index.store.space import release_if_full
from index.switching.live import Live
from index.switching.registry import Registry
from index.vectors.feed import Feed
from index.vectors.local import Follower, LocalIndex
from models.config import DEFAULT_DETECTOR
from models.detection.detector import Detector, NetworkDetector
from models.encoder import Encoder
from models.runtime.device import choose_device
from models.runtime.priority import yield_to_searches
from models.support.errors import PasserbyError, UnavailableError

DATABASE = "passerby.db"
DECODERS, RETRY_SECONDS = 2, 10
Loaded = TypeVar("Loaded")


class Parts:
    """Opening them loads no model."""

    def __init__(
        self,
        root: Path,
        cache: Path,
        device: str = "auto",
        engines: Engines | None = None,
        detector: str = DEFAULT_DETECTOR,
        zone: tzinfo = UTC,
        light_detector: str = "auto",
    ) -> None:
        """`zone` is the site's. `light_detector` is "auto", "off" or a file of weights."""
        self.zone = zone
        self._device, self._engines = device, (engines := engines or Engines())
        root.mkdir(parents=True, exist_ok=True, mode=0o700)
        # The folder may be one that others can read, and SQLite gives its side files the database's mode.
        if not engines.database_url and not (root / DATABASE).exists():
            (root / DATABASE).touch(mode=0o600)
        self.root, self.work = root, root / "jobs"
        release_if_full(root)
        self.database = Database(engines.database_url or sqlite_url(root / DATABASE), root / "migration.lock")
        self.storage = Storage.open(engines.storage or root)
        self.registry = Registry(self.database, self.storage, root)
        self.audit, self.queue = Audit(self.database), Queue(self.database)
        self.live = Live(
            self.database, lambda model: Encoder.load(self.registry.folder(model), cache, device), self._index
        )
        self._load_detector = functools.cache(lambda: NetworkDetector.load(detector, cache, device))
        self._load_light = functools.cache(lambda: _light_detector(light_detector, detector, cache, device))
        self._loading, self._failure = threading.Lock(), (-math.inf, "")
        self._milvus: Any = None
        # Shared by all requests, which bounds the memory that large pictures can take.
        self.decoders = ThreadPoolExecutor(DECODERS, "decoder", yield_to_searches)

    def detector(self) -> Detector:
        """Loaded, and downloaded, only when a scene first needs it. A failure is never the scene's fault."""
        return self._loaded(self._load_detector)

    def light_detector(self) -> Detector | None:
        """For video, and loaded in the same way."""
        return self._loaded(self._load_light)

    def _loaded(self, load: Callable[[], Loaded]) -> Loaded:
        with self._loading:
            failed_at, cause = self._failure
            # Or each scene of a large upload would wait for the same failure.
            if time.monotonic() - failed_at < RETRY_SECONDS:
                raise UnavailableError(cause)
            try:
                return load()
            except PasserbyError as error:
                self._failure = time.monotonic(), str(error)
                raise UnavailableError(str(error)) from error

    def active_encoder(self, fingerprint: str | None = None) -> Encoder:
        """For what is being added. Like the detector's, its failure to load is never the file's fault."""
        try:
            return self.live.encoder(fingerprint or self.database.state().fingerprint)
        except PasserbyError as error:
            raise UnavailableError(f"The model is not available. {error}") from error

    def work_folder(self, job_id: str, generation: int) -> Path:
        """Where a job keeps its checkpoints and cached features."""
        return self.work / f"{job_id}-{generation}"

    def close(self) -> None:
        self.audit.flush()
        self.decoders.shutdown(cancel_futures=True)
        self.database.engine.dispose()
        if self._milvus:
            self._milvus.close()

    def _index(self, fingerprint: str) -> Follower:
        feed = Feed(self.database, fingerprint)
        if url := self._engines.index_url:
            from index.vectors.milvus import SharedIndex, connect

            self._milvus = self._milvus or connect(url)
            return SharedIndex(feed, self._milvus)
        return LocalIndex(feed, self._device)


def _light_detector(choice: str, detector: str, cache: Path, device: str) -> Detector | None:
    # Here, since OpenCV would slow the start of every command.
    from models.detection.light import WEIGHTS, LightDetector

    if choice != "auto":
        return None if choice == "off" else LightDetector.load(Path(choice), cache)
    # A GPU needs no help, and someone who has chosen another detector wants its answers.
    is_default = detector.partition("@")[0] == DEFAULT_DETECTOR.partition("@")[0]
    return LightDetector.load(WEIGHTS, cache) if is_default and choose_device(device) == "cpu" else None
