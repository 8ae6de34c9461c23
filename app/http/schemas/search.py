"""The bodies of search requests and replies. The command line validates with them too."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from app.http.schemas.fields import MAX_TOP_K, Description, ItemId
from app.http.schemas.gallery import Filters, Picture, example
from index.search.query import Answer, Query
from models.config import REGION_GRID, Strict
from models.reranker import WordMatch

Marked = Annotated[list[ItemId], Field(max_length=100)]


class SearchOptions(Filters):
    description: Description | None = None
    top_k: int = Field(10, ge=1, le=MAX_TOP_K)
    min_score: float | None = Field(None, ge=-1, le=1, description="Leave out results with a lower cosine.")
    like: Marked | None = Field(None, description="Ids of pictures of the person, which the search moves towards.")
    unlike: Marked | None = Field(None, description="Ids of pictures of others, which it moves from and leaves out.")
    rerank: bool | None = Field(None, description="Order by the model's re-ranker. Left out, the model decides.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := set(self.like or ()) & set(self.unlike or ()):
            raise ValueError(f"picture {min(both)} is in both like and unlike")
        if self.rerank and not self.description:
            raise ValueError("rerank needs a description")
        return self

    def query(self) -> Query:
        marks = self.like or (), self.unlike or ()
        return Query(self.description, self.top_k, self.where(), self.min_score, *marks, self.rerank)


class SearchRequest(SearchOptions):
    model_config = example(description="a woman in a red coat with a black backpack", top_k=10)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.description or self.like):
            raise ValueError("give a description, or some ids in like")
        return self


class Result(Picture):
    score: float = Field(description="The cosine of the query and the picture.", examples=[0.41])
    rerank_score: float | None = Field(
        None, description="If re-ranked, what the results are ordered by.", exclude_if=lambda score: score is None
    )


class SearchReply(BaseModel):
    results: list[Result]
    model: str = Field(examples=["person"])
    truncated: bool = Field(description="Whether the description was longer than the model reads.")
    took_ms: float

    @classmethod
    def of(cls, answer: Answer) -> Self:
        results = [Result.of(m.item, score=m.score, rerank_score=m.rerank_score) for m in answer.matches]
        return cls(results=results, model=answer.model, truncated=answer.truncated, took_ms=answer.took_ms)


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
