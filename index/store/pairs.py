"""The keys and values of metadata as numbers, which every database and index can look up."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

Metadata = Mapping[str, Any]
MAX_KEYS = 32


def pairs_of(metadata: Metadata | None) -> list[int]:
    """Hashes of 63 bits. Among ten million pairs, one filter in 10^12 meets a second pair with its number."""
    texts = (json.dumps([key, _canonical(value)], sort_keys=True) for key, value in (metadata or {}).items())
    return sorted(int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1 for text in texts)


def _canonical(value: Any) -> Any:
    """1 and 1.0 are one number in JSON, and many languages cannot say which they send."""
    if isinstance(value, Mapping):
        return {key: _canonical(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_canonical, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value
