"""The request and the reply of a trail. The command line validates with them too."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from app.http.schemas.fields import Cameras
from app.http.schemas.gallery import Picture, Undated, UnknownCameras
from app.http.schemas.records import Outage
from app.http.schemas.search import Marked, Share
from index.search.trails import MIN_MATCH, MOST, Trail, TrailQuery
from models.calibration import GET_CALIBRATED
from models.config import Strict

_NO_CALIBRATION = f"These are only the nearest pictures, since the model has no calibration. {GET_CALIBRATED}"
_TRUNCATED = f"More than {MOST} sightings look like this one, and only the best of them are here."


class TrailRequest(Strict):
    like: Marked | None = Field(None, description="Ids of the sightings that are confirmed to be the person.")
    unlike: Marked | None = Field(None, description="Ids of those that are someone else.")
    cameras: Cameras | None = Field(None, description="Only these cameras.")
    min_match: Share | None = Field(None, description=f"Left out, {MIN_MATCH}.")

    def query(self) -> TrailQuery:
        return TrailQuery(self.like or (), self.unlike or (), self.cameras or None, self.min_match)


class Sighting(Picture):
    score: float = Field(description="Its cosine with the mean of the confirmed sightings.")
    match: float | None = Field(description="From 0 to 1, and 1 if confirmed. Null if the model has no calibration.")
    confirmed: bool = Field(description="Whether it is the picture that the trail starts from, or one in `like`.")


class TrailReply(BaseModel):
    sightings: list[Sighting] = Field(description="The earliest first.")
    since: datetime
    until: datetime
    min_match: float | None
    model: str = Field(examples=["person"])
    notice: str | None = Field(description="What the reader should know.")
    truncated: bool
    missing: list[int] = Field(description="The ids in `like` and `unlike` that are not there, and were passed over.")
    unknown_cameras: UnknownCameras
    undated: Undated
    outages: list[Outage] = Field(description="The latest outages of live cameras between `since` and `until`.")
    more_outages: bool
    took_ms: float

    @classmethod
    def of(cls, trail: Trail) -> Self:
        sightings = [Sighting.of(s.item, score=s.score, match=s.match, confirmed=s.confirmed) for s in trail.sightings]
        notice = _NO_CALIBRATION if trail.min_match is None else _TRUNCATED if trail.truncated else None
        span = {"since": trail.where.since, "until": trail.where.until, "outages": Outage.all_of(trail.outages)}
        return cls.model_validate(vars(trail) | span | {"sightings": sightings, "notice": notice})
