"""The requests and replies about watches, hits and addresses. The command line validates with them too."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from app.http.schemas.fields import Cameras, Description, ItemId, LastMoment, Name
from app.http.schemas.gallery import Picture, UnknownCameras, example
from app.http.schemas.search import Marked, Share, Understanding
from index.door import addresses
from index.door.watches import Described
from index.search.query import MAX_EXCLUDED
from index.search.watches import BY_PICTURES, BY_WORDS, NewWatch
from index.store.watches import State
from models.config import Strict


def _fits_a_path(name: str) -> str:
    # A URL that is typed in place of the name would be listed and logged.
    if "/" in name:
        raise ValueError("an address's name cannot hold a slash")
    return name


Limit = Annotated[int, Field(ge=1, le=1000)]
Url = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
AddressName = Annotated[Name, AfterValidator(_fits_a_path)]


class WatchRequest(Strict):
    model_config = example(description="a girl in a yellow raincoat", reason="Lost child, reported at the desk")

    reason: Description = Field(description="Why this person is looked for. It goes on the audit record.")
    description: Description | None = None
    exclude: list[Name] | None = Field(None, max_length=MAX_EXCLUDED, description="What the person does not have.")
    like: Marked | None = Field(None, description="Ids of pictures of the person, all within a day of each other.")
    cameras: Cameras | None = Field(None, description="Only these. Left out or empty, all that the key may see.")
    min_match: Share | None = Field(None, description=f"Left out, {BY_WORDS}, or {BY_PICTURES} for `like` alone.")
    expires_at: LastMoment | None = Field(None, description="Left out, in a day. With `like`, that is also the most.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.description or self.like or self.exclude):
            raise ValueError("give a description, or some ids in like")
        return self

    def watch(self) -> NewWatch:
        return NewWatch(
            reason=self.reason,
            description=self.description,
            exclude=self.exclude or (),
            like=self.like or (),
            cameras=self.cameras or None,
            min_match=self.min_match,
            expires_at=self.expires_at,
        )


class WatchChange(Strict):
    model_config = example(min_match=0.8)

    expires_at: LastMoment | None = Field(None, description="A time in the past ends the watch and keeps its hits.")
    min_match: Share | None = Field(None, description="For those who arrive from now on.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.expires_at is None and self.min_match is None:
            raise ValueError("give expires_at or min_match")
        return self


class Watch(BaseModel):
    id: int
    state: State
    notice: str | None = Field(description="What its owner should know, such as why it is paused.")
    owner: str
    reason: str | None = Field(description="Null, like the other words, once a marked picture has been erased.")
    description: str | None
    exclude: list[str]
    like: list[int]
    understood: Understanding | None
    cameras: list[str] | None
    unknown_cameras: UnknownCameras
    min_match: float
    created_at: datetime
    expires_at: datetime
    since: datetime | None = Field(description="With `like`: the earliest capture time that can be a hit.")
    until: datetime | None = Field(description="And the latest.")
    hits: int
    last_hit_at: datetime | None
    up_to_date: bool = Field(description="Whether it has looked at everyone who has arrived.")

    @classmethod
    def of(cls, described: Described) -> Self:
        watch = described.watch
        made = {"state": watch.state, "expires_at": watch.ends_at, "like": [mark.id for mark in watch.marks]}
        words = {
            "exclude": watch.row.exclude or [],
            "understood": watch.understood and Understanding.of(watch.understood),
        }
        return cls.model_validate(watch.row._asdict() | described._asdict() | made | words)


class Paging(Strict):
    limit: Limit = 100
    cursor: ItemId | None = Field(None, description="The `next_cursor` of the page before.")


class WatchesRequest(Paging):
    ended: bool = Field(True, description="False leaves out those that have ended.")


class WatchPage(BaseModel):
    watches: list[Watch]
    next_cursor: str | None


class Hit(Picture):
    watch_id: int
    number: int = Field(description="Hits are numbered in the order in which they were found.")
    found_at: datetime
    score: float
    match: float = Field(description="As a search would give it. For someone in a video, the best that they reached.")


class HitPage(BaseModel):
    hits: list[Hit]
    next_cursor: str | None


class NewHitsRequest(Strict):
    after: ItemId | None = Field(None, description="The `last` of the reply before. Left out, only `last` comes back.")
    limit: Limit = 100


class NewHits(BaseModel):
    hits: list[Hit]
    last: int


class AddressRequest(Strict):
    # It has no URL, so that trying the example sends nothing anywhere.
    model_config = example(cameras=["gate-2"])

    url: Url | None = Field(None, description="An Apprise URL. It is never given back. Left out, it stays as it is.")
    cameras: Cameras | None = Field(None, description="Only hits at these cameras. Left out or empty, at any.")


class Address(BaseModel):
    name: str
    service: str = Field(examples=["Telegram"])
    cameras: list[str] | None
    unknown_cameras: UnknownCameras
    waiting: int = Field(description="How many hits it has still to be told of.")
    last_sent_at: datetime | None
    error: str | None = Field(description="Why the last message did not arrive.")

    @classmethod
    def of(cls, address: addresses.Address) -> Self:
        return cls.model_validate(address.row._asdict() | address._asdict())


class AddressList(BaseModel):
    addresses: list[Address]
