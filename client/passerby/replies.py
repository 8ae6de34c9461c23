"""What the server answers. Times are in UTC.

A state, kind or code is a plain string, and an unknown field is kept, so that a later server's replies still fit.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, PrivateAttr

from passerby.notebook import Thumbnails, show


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow")


class Page(Reply):
    next_cursor: str | None


class WrongField(Reply):
    name: str
    message: str
    allowed: list[str] = []


class Problem(Reply):
    detail: str
    code: str
    fields: list[WrongField] = []


class Source(Reply):
    """The scene or frame that someone was found in. `box` is in its pixels, and seconds count from a video's start."""

    scene_url: str
    box: list[int]
    width: int
    height: int
    seconds: float | None = None
    first_seen: float | None = None
    last_seen: float | None = None
    path: list[tuple[float, int, int]] | None = None


class Picture(Reply):
    """One sighting of one passer-by."""

    id: int
    filename: str
    image_url: str
    thumbnail_url: str
    clip_url: str | None
    recording_id: int | None
    camera: str | None
    captured_at: datetime | None
    last_seen_at: datetime | None
    metadata: dict[str, Any] | None
    source: Source | None = None

    _thumbnails: Thumbnails = PrivateAttr(default=Thumbnails())

    def model_post_init(self, context: Any, /) -> None:
        if isinstance(context, Thumbnails):
            self._thumbnails = context

    def _repr_html_(self) -> str:
        return show([self])._repr_html_()


class Item(Picture):
    added_at: datetime
    captions: list[str]
    person: str | None


class ItemPage(Page):
    items: list[Item]
    total: int
    undated: int
    unknown_cameras: list[str]

    def _repr_html_(self) -> str:
        return show(self.items, [f"{self.total} in all."])._repr_html_()


class Result(Picture):
    """`match` is the chance that it fits, if the model has a calibration. `score` is the cosine."""

    score: float
    match: float | None
    rerank_score: float | None = None


class IgnoredPhrase(Reply):
    phrase: str
    reason: str
    kind: str
    camera: str | None = None
    date: str | None = None
    since: str | None = None
    until: str | None = None
    at: str | None = None


class Understanding(Reply):
    description: str
    excluded: list[str]
    ignored: list[IgnoredPhrase]


class Outage(Reply):
    """A time in which a live camera was not looked at. `until` is None while it goes on."""

    camera: str
    since: datetime
    until: datetime | None
    cause: str
    reason: str


class OutageList(Reply):
    outages: list[Outage]
    more: bool
    unknown_cameras: list[str]


class Answer(Reply):
    """What a search and a trail both say of what they could not use or look at."""

    missing: list[int]
    unknown_cameras: list[str]
    undated: int
    outages: list[Outage]
    more_outages: bool
    took_ms: float


class SearchReply(Answer):
    results: list[Result]
    model: str
    understood: Understanding
    truncated: bool

    def _repr_html_(self) -> str:
        return show(self.results, [*self._notes()])._repr_html_()

    def _notes(self) -> Iterator[str]:
        for heading, values in (
            ("Searched for", [self.understood.description]),
            ("Without", self.understood.excluded),
            ("Left out", [f"'{ignored.phrase}' ({ignored.reason})" for ignored in self.understood.ignored]),
            ("Unknown cameras", self.unknown_cameras),
            ("Marked pictures that are gone", self.missing),
            ("Cameras that were not looked at all the time", sorted({outage.camera for outage in self.outages})),
            ("Left out for having no time", [self.undated]),
        ):
            if any(values):
                yield f"{heading}: {', '.join(map(str, values))}"


class ImageSearchReply(SearchReply):
    """`people` has a `box` for everyone in the picture, largest first."""

    people: list[list[float]]


class Sighting(Picture):
    score: float
    match: float | None
    confirmed: bool


class Trail(Answer):
    """Who looks the same, the earliest first."""

    sightings: list[Sighting]
    since: datetime
    until: datetime
    min_match: float | None
    model: str
    notice: str | None
    truncated: bool

    def _repr_html_(self) -> str:
        return show(self.sightings, [self.notice] if self.notice else [])._repr_html_()


class Watch(Reply):
    """`state` is `active`, `paused` or `ended`. A `notice` is for its owner to read."""

    id: int
    state: str
    notice: str | None
    owner: str
    reason: str | None
    description: str | None
    exclude: list[str]
    like: list[int]
    understood: Understanding | None
    cameras: list[str] | None
    unknown_cameras: list[str]
    min_match: float
    created_at: datetime
    expires_at: datetime
    since: datetime | None
    until: datetime | None
    hits: int
    last_hit_at: datetime | None
    up_to_date: bool


class WatchPage(Page):
    watches: list[Watch]


class Hit(Picture):
    """`id` is the item's. Hits have a `number` in the order in which they were found."""

    watch_id: int
    number: int
    found_at: datetime
    score: float
    match: float


class HitPage(Page):
    hits: list[Hit]


class NewHits(Reply):
    hits: list[Hit]
    last: int


class Address(Reply):
    name: str
    service: str
    cameras: list[str] | None
    unknown_cameras: list[str]
    waiting: int
    last_sent_at: datetime | None
    error: str | None


class AddressList(Reply):
    addresses: list[Address]


class Word(Reply):
    word: str
    box: list[float]
    weights: list[list[float]]


class Explanation(Reply):
    words: list[Word]


class Embeddings(Reply):
    """A vector of unit length for each input, in order."""

    vectors: list[list[float]]
    model: str
    understood: list[Understanding]


class Outcome(Reply):
    """`status` is `added`, `duplicate`, `rejected` or `erased`. `ids` has one for each person in the file."""

    filename: str
    status: str
    ids: list[int] = []
    error: str | None = None
    code: str | None = None


class Uploaded(Reply):
    files: list[Outcome]
    detail: str | None = None
    code: str | None = None


class Erased(Reply):
    deleted: int
    unknown_cameras: list[str] = []


class Corrected(Reply):
    corrected: int
    undated: int
    files: list[Outcome]
    unknown_cameras: list[str]


class Labelled(Reply):
    labelled: int


class Mark(Reply):
    id: int
    relevant: bool


class MarkList(Reply):
    marks: list[Mark]


class Recording(Reply):
    """One added file or stretch of stream. `items` is how many of its people are in the gallery."""

    id: int
    kind: str
    filename: str
    camera: str | None
    captured_at: datetime | None
    added_at: datetime
    status: str
    error: str | None
    seconds_read: float | None
    items: int
    job_id: str | None
    metadata: dict[str, Any] | None


class RecordingPage(Page):
    recordings: list[Recording]
    unknown_cameras: list[str]


class Camera(Reply):
    """`state` is `idle` without a source, and otherwise `live`, `offline` or `paused`."""

    name: str
    timezone: str | None
    rotate: int
    source: str | None
    url: str | None
    folder: str | None
    state: str
    reason: str | None
    last_frame_at: datetime | None
    behind_seconds: float | None
    items: int
    disk_bytes: int
    passed_over: int | None


class Disk(Reply):
    free_bytes: int
    keep_free_bytes: int
    paused: bool


class CameraList(Reply):
    cameras: list[str]
    details: list[Camera] = []
    disk: Disk | None = None
    recorder_dir: str | None = None


class Job(Reply):
    """`state` is `queued`, `running`, `succeeded`, `failed` or `cancelled`."""

    id: str
    kind: str
    state: str
    stage: str | None
    progress: float
    curves: list[dict[str, float]]
    result: dict[str, Any] | None
    error: str | None
    code: str | None
    created_at: datetime
    finished_at: datetime | None
    request: dict[str, Any]

    @property
    def finished(self) -> bool:
        return self.state in ("succeeded", "failed", "cancelled")


class RetrainJob(Job):
    warning: str | None


class JobList(Reply):
    jobs: list[Job]


class RetrainChoices(Reply):
    recipes: list[str]
    datasets: list[str]


class Model(Reply):
    name: str
    active: bool
    architecture: str
    recipe: str
    fingerprint: str
    licence: str
    validation: dict[str, float]
    reranker: bool
    shipped: bool
    added_at: datetime | None


class ModelList(Reply):
    models: list[Model]


class Key(Reply):
    id: str
    name: str
    role: str
    cameras: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    """`key` is given this once."""

    key: str
    unknown_cameras: list[str]


class KeyList(Reply):
    keys: list[Key]


class Session(Reply):
    id: str
    name: str
    role: str
    cameras: list[str] | None
    expires_at: datetime | None
    model: str
    reranker: bool
    timezone: str


class AuditEntry(Reply):
    id: int
    at: datetime
    actor: str
    action: str
    detail: dict[str, Any]


class AuditPage(Page):
    entries: list[AuditEntry]
