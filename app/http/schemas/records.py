"""The bodies of the requests and replies about cameras, recordings and corrections."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.http.schemas.fields import ItemId, Moment, Name, Zone, any_case
from app.http.schemas.gallery import Filters, Undated, UnknownCameras, example
from index.door import recordings
from index.ingest.pictures import Outcome
from index.store.recordings import Kind, Status
from index.upkeep.correction import Corrected, Correction
from models.config import Strict

_CENTURY_SECONDS = 100 * 366 * 86_400


class CameraList(BaseModel):
    cameras: list[str]


class CameraRequest(Strict):
    model_config = example(timezone="Europe/Berlin", rotate=0)

    timezone: Zone | None = Field(None, description="For its times that have no offset. Left out, the site's.")
    rotate: Literal[0, 90, 180, 270] = Field(
        0, description="Degrees clockwise that turn its scenes and videos upright."
    )


class Camera(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    timezone: str | None
    rotate: int


class RecordingsRequest(Filters):
    kind: list[Kind] | None = None
    status: list[Status] | None = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: ItemId | None = Field(None, description="The `next_cursor` of the page before.")


class Recording(BaseModel):
    id: int
    kind: Kind = Field(description="A `picture` was taken whole, and a `scene` had its people cut out.")
    filename: str
    camera: str | None
    captured_at: datetime | None = Field(description="For a video, its start.")
    added_at: datetime
    status: Status = Field(description="An `unfinished` video is waiting, is being read, or was interrupted.")
    error: str | None = Field(description="Why it gave nobody, or beside `added`, where it is damaged.")
    seconds_read: float | None
    items: int = Field(description="How many of its people are in the gallery.")
    job_id: str | None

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
