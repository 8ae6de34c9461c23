"""The keyword arguments that several methods share."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypeAlias, TypedDict

# A datetime, a date or ISO 8601. Without an offset it is in the camera's zone, or else the site's.
Time: TypeAlias = date | str
Metadata: TypeAlias = Mapping[str, Any]
# Left, top, right and bottom.
Box: TypeAlias = Sequence[float]
Detect: TypeAlias = Literal["auto", "always", "never"]


class Filters(TypedDict, total=False):
    cameras: Sequence[str] | None
    since: Time | None
    until: Time | None
    metadata: Metadata | None


class Selection(Filters, total=False):
    ids: Sequence[int] | None
    recording: int | None
    max_id: int | None


class SearchOptions(Filters, total=False):
    exclude: Sequence[str] | None
    like: Sequence[int] | None
    unlike: Sequence[int] | None
    vector: Sequence[float] | None
    model: str | None
    top_k: int
    offset: int
    sort: Literal["match", "time"]
    min_match: float | None
    min_score: float | None
    rerank: bool | None


class Correction(TypedDict, total=False):
    camera: str
    captured_at: Time
    shift_seconds: float
    detect: Literal["always", "never"]


class RecordingFilters(Filters, total=False):
    kind: Sequence[str] | None
    status: Sequence[str] | None


class AuditFilters(TypedDict, total=False):
    actor: str | None
    action: str | None
    words: str | None
    item: int | None
    since: Time | None
    until: Time | None
