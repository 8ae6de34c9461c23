"""Where a larger site keeps its record, files and index."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Engines:
    """Left out, they are in the data folder and in memory."""

    database_url: str | None = field(default=None, repr=False)
    storage: Path | str | None = None
    index_url: str | None = field(default=None, repr=False)
