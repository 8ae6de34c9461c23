"""The bodies of search requests and replies. The command line validates with them too."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from app.http.schemas.fields import MAX_TOP_K, Description, ItemId, Name
from app.http.schemas.gallery import Filters, Picture, Undated, UnknownCameras, example
from app.http.schemas.metadata import has_area
from app.http.schemas.records import Outage
from index.search.query import MAX_EXCLUDED, Answer, Query, Sort
from models.config import REGION_GRID, Strict
from models.reranker import WordMatch
from models.wording.understanding import REASONS, Understood


def _if_any(description: str) -> Any:
    """A field that a reply has only where it applies."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


Marked = Annotated[list[ItemId], Field(max_length=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Box = Annotated[list[Share], Field(min_length=4, max_length=4), AfterValidator(has_area)]
Vector = Annotated[list[float], Field(min_length=1, max_length=16_384)]
ModelName = Annotated[Name | None, Field(description="Answer 409 unless this model is the active one.")]


class SearchOptions(Filters):
    description: Description | None = None
    exclude: list[Name] | None = Field(None, max_length=MAX_EXCLUDED, description="What the person does not have.")
    top_k: int = Field(10, ge=1, le=MAX_TOP_K)
    offset: int = Field(0, ge=0, le=MAX_TOP_K, description="How many results to pass over.")
    sort: Sort = Field("match", description="`time` puts the earliest first, and those without a time last.")
    min_match: float | None = Field(None, ge=0, le=1, description="Leave out results with a lower `match`.")
    min_score: float | None = Field(None, ge=-1, le=1, description="Leave out results with a lower cosine.")
    like: Marked | None = Field(None, description="Ids of pictures of the person, which the search moves towards.")
    unlike: Marked | None = Field(None, description="Ids of pictures of others, which it moves from and leaves out.")
    vector: Vector | None = Field(None, description="One of `POST /embed`, which weighs as a liked picture does.")
    model: ModelName = None
    rerank: bool | None = Field(None, description="Order by the model's re-ranker. Left out, the model decides.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := set(self.like or ()) & set(self.unlike or ()):
            raise ValueError(f"picture {min(both)} is in both like and unlike")
        if self.rerank and not self.description:
            raise ValueError("rerank needs a description")
        return self

    def query(self) -> Query:
        return Query(
            description=self.description,
            exclude=self.exclude or (),
            like=self.like or (),
            unlike=self.unlike or (),
            where=self.where(),
            min_score=self.min_score,
            min_match=self.min_match,
            rerank=self.rerank,
            sort=self.sort,
            offset=self.offset,
            top_k=self.top_k,
            vector=self.vector,
            model=self.model,
        )


class SearchRequest(SearchOptions):
    model_config = example(description="a woman in a red coat with a black backpack", top_k=10)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.description or self.like or self.exclude or self.vector):
            raise ValueError("give a description, a vector, or some ids in like")
        return self


class Result(Picture):
    score: float = Field(description="The cosine of the query and the picture.", examples=[0.41])
    match: float | None = Field(
        description="The chance that the picture fits, from 0 to 1. Null if the model has no calibration.",
        examples=[0.8],
    )
    rerank_score: float | None = _if_any("If re-ranked, or something is excluded: what the results are ordered by.")


class IgnoredPhrase(BaseModel):
    phrase: str = Field(examples=["between 14:00 and 15:00"])
    reason: str
    kind: str = Field(json_schema_extra={"enum": [*REASONS]})
    camera: str | None = _if_any("The gallery's camera that it names.")
    date: str | None = _if_any("The day that it names, as YYYY-MM-DD.")
    since: str | None = _if_any("The time of day at which it begins, as HH:MM.")
    until: str | None = _if_any("The time of day at which it ends.")
    at: str | None = _if_any("The one time of day that it names.")


class Understanding(BaseModel):
    description: str = Field(description="The words that were searched for.", examples=["a man in a red coat"])
    excluded: list[str] = Field(description="What the person does not have.", examples=[["backpack"]])
    ignored: list[IgnoredPhrase]

    @classmethod
    def of(cls, understood: Understood) -> Self:
        ignored = [
            IgnoredPhrase(phrase=one.phrase, reason=one.reason, kind=one.kind, **one.details)
            for one in understood.ignored
        ]
        return cls(description=understood.description, excluded=list(understood.excluded), ignored=ignored)


class SearchReply(BaseModel):
    results: list[Result]
    model: str = Field(examples=["person"])
    understood: Understanding
    truncated: bool = Field(description="Whether the description was too long for the model, and was read in parts.")
    missing: list[int] = Field(description="The ids in `like` and `unlike` that are not there, and were passed over.")
    unknown_cameras: UnknownCameras
    undated: Undated
    outages: list[Outage] = Field(description="The latest 20 outages of live cameras that overlap the filter.")
    more_outages: bool = Field(description="Whether there are more, which `GET /outages` lists.")
    took_ms: float

    @classmethod
    def of(cls, answer: Answer, **more: Any) -> Self:
        return cls(
            results=[
                Result.of(m.item, score=m.score, match=m.match, rerank_score=m.rerank_score) for m in answer.matches
            ],
            model=answer.model,
            understood=Understanding.of(answer.understood),
            truncated=answer.truncated,
            missing=list(answer.missing),
            unknown_cameras=list(answer.unknown_cameras),
            undated=answer.undated,
            outages=Outage.all_of(answer.outages),
            more_outages=answer.more_outages,
            took_ms=answer.took_ms,
            **more,
        )


class ImageSearchReply(SearchReply):
    people: list[list[float]] = Field(
        description="Everyone found in the picture, largest first, each as a `box`. Empty if it was taken whole."
    )


class ExplainRequest(Strict):
    model_config = example(description="a woman in a red coat", id=17)

    description: Description
    id: ItemId


class Word(BaseModel):
    word: str
    box: list[float] = Field(description="The region it matched best: left, top, right and bottom, from 0 to 1.")
    weights: list[list[float]] = Field(description="Its attention on each region, row by row. They sum to 1.")

    @classmethod
    def of(cls, match: WordMatch) -> Self:
        (rows, columns), (row, column) = REGION_GRID, divmod(int(match.weights.argmax()), REGION_GRID[1])
        box = [column / columns, row / rows, (column + 1) / columns, (row + 1) / rows]
        return cls(word=match.word, box=box, weights=match.weights.astype(float).round(4).tolist())


class ExplainReply(BaseModel):
    words: list[Word]
