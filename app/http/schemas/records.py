"""The bodies of the requests and replies about cameras, recordings and corrections."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from app.http.schemas.fields import Cameras, ItemId, LastMoment, Moment, Name, Zone, any_case
from app.http.schemas.gallery import Filters, Undated, UnknownCameras, example
from index.door import recordings
from index.door.cameras import State
from index.ingest.pictures import Outcome
from index.store import outages
from index.store.filters import Filter
from index.store.outages import Cause
from index.store.recordings import Kind, Status
from index.store.stream_urls import MOST_URL
from index.upkeep.correction import Corrected, Correction
from models.config import Strict

_CENTURY_SECONDS = 100 * 366 * 86_400
_MOST_PATH = 1000


class CameraRequest(Strict):
    model_config = example(timezone="Europe/Berlin", rotate=0)

    timezone: Zone | None = Field(None, description="For its times that have no offset. Left out, the site's.")
    rotate: Literal[0, 90, 180, 270] = Field(
        0, description="Degrees clockwise that turn its scenes and videos upright."
    )
    url: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MOST_URL)] | None = Field(
        None, repr=False, description="Its RTSP stream. Sent back as it was shown, it keeps its password."
    )
    folder: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=_MOST_PATH)] | None = Field(
        None, description="Where its recorder writes: under `PASSERBY_RECORDER_DIR`, or relative to that."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.url and self.folder:
            raise ValueError("give either url or folder")
        return self


class Camera(BaseModel):
    name: str
    timezone: str | None
    rotate: int
    source: Literal["url", "folder"] | None
    url: str | None = Field(description="With `***` for its password. Only an admin gets it.")
    folder: str | None = Field(description="Only an admin gets it.")
    state: State = Field(description="An `idle` camera has no source. It is `paused` while the disk is nearly full.")
    reason: str | None = Field(description="Why it is offline or paused.")
    last_frame_at: datetime | None = Field(description="The time of the latest frame that has been read.")
    behind_seconds: float | None = Field(description="While it is live: how long unread video has been waiting.")
    items: int
    disk_bytes: int = Field(description="What its items' files and vectors take.")
    passed_over: int | None = Field(description="How many files in its folder cannot be used. The log names them.")


class Disk(BaseModel):
    free_bytes: int
    keep_free_bytes: int = Field(description="Live cameras pause when less is free.")
    paused: bool


class CamerasRequest(Strict):
    details: bool = Field(False, description="Also give each camera's settings, state and use of the disk.")


class CameraList(BaseModel):
    cameras: list[str]
    details: list[Camera] = []
    disk: Disk | None = Field(default=None, description="Only for an admin of all cameras, like `recorder_dir`.")
    recorder_dir: str | None = Field(default=None, description="Where watched folders must lie.")


class OutagesRequest(Strict):
    cameras: Cameras | None = None
    since: Moment | None = Field(None, description="Without an offset, in the cameras' or the site's zone.")
    until: LastMoment | None = Field(None, description="A bare date is the whole day.")
    limit: int = Field(100, ge=1, le=1000)

    def where(self) -> Filter:
        return Filter(self.cameras or None, self.since, self.until)


class Outage(BaseModel):
    camera: str
    since: datetime
    until: datetime | None = Field(description="Null while it goes on.")
    cause: Cause
    reason: str

    @classmethod
    def all_of(cls, found: Sequence[outages.Outage]) -> list[Self]:
        return [cls(**outage._asdict()) for outage in found]


class OutageList(BaseModel):
    outages: list[Outage] = Field(description="Those that go on first, and then the latest.")
    more: bool = Field(description="Whether there are earlier ones, which a lower `until` gives.")
    unknown_cameras: UnknownCameras


class RecordingsRequest(Filters):
    kind: list[Kind] | None = None
    status: list[Status] | None = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: ItemId | None = Field(None, description="The `next_cursor` of the page before.")


class Recording(BaseModel):
    id: int
    kind: Kind = Field(
        description="A `picture` was taken whole, and a `scene` had its people cut out. A `stream` is live."
    )
    filename: str
    camera: str | None
    captured_at: datetime | None = Field(description="For a video, its start.")
    added_at: datetime
    status: Status = Field(description="An `unfinished` video is waiting, is being read, or was interrupted.")
    error: str | None = Field(description="Why it gave nobody, or beside `added`, where it is damaged.")
    seconds_read: float | None
    items: int = Field(description="How many of its people are in the gallery.")
    job_id: str | None
    metadata: dict[str, Any] | None

    @classmethod
    def of(cls, recording: recordings.Recording) -> Self:
        return cls.model_validate(recording.row._asdict() | {"items": recording.items, "job_id": recording.job})


class RecordingPage(BaseModel):
    recordings: list[Recording]
    next_cursor: str | None
    unknown_cameras: UnknownCameras


class CorrectionRequest(Strict):
    model_config = example(camera="gate-2", shift_seconds=-3600)

    camera: Name | None = None
    captured_at: Moment | None = None
    shift_seconds: float | None = Field(
        None, ge=-_CENTURY_SECONDS, le=_CENTURY_SECONDS, description="Added to the times."
    )
    detect: Annotated[Literal["always", "never"], any_case] | None = Field(
        None, description="Cut the people out of a picture that was taken whole, or the reverse. It gives new ids."
    )

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        given = self.model_dump(exclude_none=True)
        if not given:
            raise ValueError("give camera, captured_at, shift_seconds or detect")
        if "captured_at" in given and "shift_seconds" in given:
            raise ValueError("give either captured_at or shift_seconds")
        if self.detect and len(given) > 1:
            raise ValueError("detect changes the ids, so correct it on its own")
        return self

    def correction(self) -> Correction:
        shift = None if self.shift_seconds is None else timedelta(seconds=self.shift_seconds)
        return Correction(self.camera, self.captured_at, shift, self.detect)


class CorrectionReply(BaseModel):
    corrected: int = Field(description="How many items were changed, or for `detect`, made.")
    undated: Undated = Field(description="How many had no time to shift.")
    files: list[Outcome] = Field(description="For `detect`: the outcome for each file that was taken in again.")
    unknown_cameras: UnknownCameras

    @classmethod
    def of(cls, done: Corrected, unknown_cameras: Sequence[str] = ()) -> Self:
        return cls(
            corrected=done.corrected, undated=done.undated, files=[*done.files], unknown_cameras=[*unknown_cameras]
        )
