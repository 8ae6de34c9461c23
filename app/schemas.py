"""The bodies of search and gallery requests and replies. The command line validates with them too."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.fields import MAX_TOP_K, Cameras, Description, ItemId, LastMoment, Moment, Name
from index.database import Row
from index.intake import Outcome
from index.items import Filter
from index.search import Answer
from models.config import Strict


def example(**body: object) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})  # type: ignore[list-item]


class Problem(BaseModel):
    detail: str = Field(examples=["top_k: Input should be less than or equal to 1000"])


class Filters(Strict):
    cameras: Cameras | None = Field(None, description="Only pictures from these cameras.")
    since: Moment | None = Field(None, description="Captured at or after this. Without an offset, UTC.")
    until: LastMoment | None = Field(None, description="Captured at or before this. A bare date is the whole day.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self

    def where(self) -> Filter:
        return Filter(self.cameras or (), self.since, self.until)


class SearchRequest(Filters):
    model_config = example(description="a woman in a red coat with a black backpack", top_k=10)

    description: Description
    top_k: int = Field(10, ge=1, le=MAX_TOP_K)
    min_score: float | None = Field(None, ge=-1, le=1, description="Leave out results with a lower cosine.")


class Picture(BaseModel):
    id: int
    filename: str = Field(examples=["gate-2/0412.jpg"])
    image_url: str = Field(examples=["/gallery/17/image"])
    thumbnail_url: str = Field(examples=["/gallery/17/thumbnail"])
    camera: str | None = Field(examples=["gate-2"])
    captured_at: datetime | None
    source: None = Field(None, description="The scene that a person was found in. Null for a picture taken whole.")

    @classmethod
    def of(cls, item: Row, **more: object) -> Self:
        urls = {f"{kind}_url": f"/gallery/{item.id}/{kind}" for kind in ("image", "thumbnail")}
        return cls.model_validate(item._asdict() | urls | {"captions": item.captions or []} | more)


class Result(Picture):
    score: float = Field(description="The cosine of description and picture.", examples=[0.41])


class SearchReply(BaseModel):
    results: list[Result]
    model: str = Field(examples=["person"])
    truncated: bool = Field(description="Whether the description was longer than the model reads.")
    took_ms: float

    @classmethod
    def of(cls, answer: Answer) -> Self:
        results = [Result.of(item, score=score) for item, score in answer.matches]
        return cls(results=results, model=answer.model, truncated=answer.truncated, took_ms=answer.took_ms)


class GalleryItem(Picture):
    added_at: datetime
    captions: list[str]
    person: str | None


class ListRequest(Filters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: ItemId | None = Field(None, description="The `next_cursor` of the page before.")


class GalleryPage(BaseModel):
    items: list[GalleryItem]
    total: int
    next_cursor: str | None


class EraseRequest(Filters):
    all: bool = Field(False, description="Needed to delete with no filter.")

    @model_validator(mode="after")
    def _not_by_accident(self) -> Self:
        if bool(self.where()) == self.all:
            raise ValueError("give either a filter or all=true")
        return self


class EraseReply(BaseModel):
    deleted: int


class Origin(Strict):
    camera: Name | None = None
    captured_at: Moment | None = None
    detect: Literal["auto", "always", "never"] = Field("auto", description="For now every picture is taken whole.")


class UploadReply(BaseModel):
    files: list[Outcome]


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
    relevant: bool
