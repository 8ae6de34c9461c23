"""An open gallery: the parts that the indexer, search and the other operations work on."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from index.audit import Audit
from index.database import Database, sqlite_url
from index.live import Live
from index.registry import Registry
from index.storage import Storage
from models.encoder import Encoder
from models.runtime.priority import yield_to_searches

DATABASE = "passerby.db"
DECODERS = 2


class Gallery:
    """Opening one loads no model."""

    def __init__(self, root: Path, cache: Path, device: str = "auto", database_url: str | None = None) -> None:
        root.mkdir(parents=True, exist_ok=True, mode=0o700)
        # The folder may be one that others can read, and SQLite gives its side files the database's mode.
        if not database_url and not (root / DATABASE).exists():
            (root / DATABASE).touch(mode=0o600)
        self.root, self.work = root, root / "jobs"
        self.database = Database(database_url or sqlite_url(root / DATABASE), root / "migration.lock")
        self.storage = Storage(root)
        self.registry = Registry(self.database, root)
        self.audit = Audit(self.database)
        self.live = Live(self.database, lambda model: Encoder.load(self.registry.folder(model), cache, device))
        # Shared by all requests, which bounds the memory that large pictures can take.
        self.decoders = ThreadPoolExecutor(DECODERS, "decoder", yield_to_searches)

    def work_folder(self, job_id: str, generation: int) -> Path:
        """Where a job keeps its checkpoints and cached features."""
        return self.work / f"{job_id}-{generation}"

    def close(self) -> None:
        self.audit.flush()
        self.decoders.shutdown(cancel_futures=True)
        self.database.engine.dispose()
