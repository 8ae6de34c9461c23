"""The bodies of gallery requests and replies. The command line validates with them too."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from app.http.schemas.fields import MAX_TOP_K, Cameras, Description, Detection, ItemId, LastMoment, Moment, Name
from app.http.schemas.metadata import Metadata
from index.ingest.pictures import Outcome
from index.store.database import Row
from index.store.filters import Filter, Selection
from models.config import Strict
from models.support.errors import Code

Undated = Annotated[int, Field(description="How many items a time filter left out for having no time.")]
UnknownCameras = Annotated[list[str], Field(description="The names in `cameras` that are no camera.")]


def example(**body: object) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})  # type: ignore[list-item]


class Filters(Strict):
    cameras: Cameras | None = Field(None, description="Only pictures from these cameras.")
    since: Moment | None = Field(
        None, description="Seen at or after this. Without an offset, in the cameras' or the site's zone."
    )
    until: LastMoment | None = Field(None, description="Seen at or before this. A bare date is the whole day.")
    metadata: Metadata = Field(
        None, description="Only files whose metadata has exactly these values. In a query or form, its JSON."
    )

    def where(self) -> Filter:
        return Filter(self.cameras or None, self.since, self.until, self.metadata or None)


class Selecting(Filters):
    ids: list[ItemId] | None = Field(None, max_length=MAX_TOP_K, description="Only these. Erased ones are passed over.")
    recording: ItemId | None = Field(None, description="Only the people of this recording.")
    max_id: ItemId | None = Field(None, description="Leaves out what was added after the picture with this id.")

    def where(self) -> Selection:
        return Selection(**vars(super().where()), ids=self.ids, max_id=self.max_id, recording=self.recording)


class Changing(Selecting):
    all: bool = Field(False, description="Needed to act with no filter.")
    expected: int | None = Field(None, ge=0, description="Change nothing, and answer 409, unless this many pass.")

    @field_validator("metadata", mode="wrap")
    @classmethod
    def _not_empty(cls, sent: object, validate: ValidatorFunctionWrapHandler) -> object:
        """An unset variable in a script must not widen a deletion."""
        if not (metadata := validate(sent)) and sent is not None:
            raise ValueError("is empty. Leave it out to mean any")
        return metadata

    @model_validator(mode="after")
    def _not_by_accident(self) -> Self:
        if bool(replace(self.where(), max_id=None)) == self.all:
            raise ValueError("give either a filter or all=true")
        return self


class Source(BaseModel):
    scene_url: str = Field(examples=["/gallery/17/scene"])
    box: list[int] = Field(description="Left, top, right and bottom, in pixels of the upright picture or frame.")
    width: int
    height: int
    seconds: float | None = Field(None, description="Where in the video the scene is from.")
    first_seen: float | None = Field(None, description="Seconds into the video.")
    last_seen: float | None = None
    path: list[tuple[float, int, int]] | None = Field(
        None, description="Seconds, x and y of their feet, as they crossed the frame."
    )


class Picture(BaseModel):
    id: int
    filename: str = Field(examples=["gate-2/0412.jpg"])
    image_url: str = Field(examples=["/gallery/17/image"])
    thumbnail_url: str = Field(examples=["/gallery/17/thumbnail"])
    clip_url: str | None = Field(description="For someone in a video, an MP4 that follows them.")
    recording_id: int | None = Field(description="The file that it came from.")
    camera: str | None = Field(examples=["gate-2"])
    captured_at: datetime | None
    last_seen_at: datetime | None = Field(
        description="For someone in a video, of whom `captured_at` is the first sight."
    )
    metadata: dict[str, Any] | None = Field(description="The caller's own, of the file that it came from.")
    source: Source | None = Field(
        None, description="The scene that a person was found in. Null for a picture taken whole."
    )

    @classmethod
    def of(cls, item: Row, **more: object) -> Self:
        urls = {f"{kind}_url": f"/gallery/{item.id}/{kind}" for kind in ("image", "thumbnail")}
        made = {"clip_url": item.clip and f"/gallery/{item.id}/clip", "recording_id": item.recording}
        source = item.source and item.source | {"scene_url": f"/gallery/{item.id}/scene"}
        return cls.model_validate(
            item._asdict() | urls | made | {"captions": item.captions or [], "source": source} | more
        )


class GalleryItem(Picture):
    added_at: datetime
    captions: list[str]
    person: str | None


class ListRequest(Selecting):
    limit: int = Field(100, ge=1, le=1000)
    cursor: ItemId | None = Field(None, description="The `next_cursor` of the page before.")


class GalleryPage(BaseModel):
    items: list[GalleryItem]
    total: int
    next_cursor: str | None
    undated: Undated
    unknown_cameras: UnknownCameras


class EraseReply(BaseModel):
    deleted: int
    unknown_cameras: UnknownCameras = Field(exclude_if=lambda names: not names)


class Origin(Strict):
    camera: Name | None = None
    captured_at: Moment | None = None


class PictureOrigin(Origin):
    detect: Detection = "auto"


class UploadReply(BaseModel):
    files: list[Outcome]
    detail: str | None = Field(None, description="If all were rejected.", exclude_if=lambda value: value is None)
    code: Code | None = Field(None, description="If all were: the first's.", exclude_if=lambda value: value is None)

    @classmethod
    def all_rejected(cls, files: list[Outcome]) -> Self:
        """It is an error, so it has an error's fields too."""
        return cls(files=files, detail=f"No file was added. {files[0].filename}: {files[0].error}", code=files[0].code)


class LabelsRequest(Strict):
    model_config = ConfigDict(
        **example(captions=["a man in a grey hoodie and blue jeans"], person="visitor-12"), coerce_numbers_to_str=True
    )

    captions: list[Description] = Field([], max_length=100)
    person: Name | None = Field(None, description="Any code that is the same on all of one person's pictures.")


class ImportReply(BaseModel):
    labelled: int


class FeedbackRequest(Strict):
    model_config = example(description="a man in a grey hoodie", id=17, relevant=True)

    description: Description
    id: ItemId
    relevant: bool | None = Field(description="Null takes an earlier mark back.")


class MarksRequest(Strict):
    description: Description


class Mark(BaseModel):
    id: int
    relevant: bool


class MarkList(BaseModel):
    marks: list[Mark]
