"""`passerby search`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, Cameras, Rerank, Since, Until, complain, print_table
from app.cli.words import notes_on_words
from models.support.errors import PasserbyError

if TYPE_CHECKING:
    from index.search.query import Answer, Query

cli = typer.Typer()


@cli.command()
def search(
    text: Annotated[str | None, typer.Argument(help="What the person wears and carries.")] = None,
    top_k: Annotated[int, Option("-k", "--top-k", help="How many results.")] = 10,
    exclude: Annotated[list[str] | None, Option(help="Something that the person does not have. Repeat it.")] = None,
    min_match: Annotated[float | None, Option(help="The least chance that a result fits, from 0 to 1.")] = None,
    min_score: Annotated[float | None, Option(help="The least cosine.")] = None,
    sort: Annotated[Literal["match", "time"], Option(case_sensitive=False)] = "match",
    offset: Annotated[int, Option(help="How many results to pass over.")] = 0,
    cameras: Cameras = None,
    since: Since = None,
    until: Until = None,
    metadata: Annotated[str | None, Option(help="A JSON object. Only files whose metadata has these values.")] = None,
    vector: Annotated[Path | None, Option(help="A file with a vector of the active model, as a JSON list.")] = None,
    image: Annotated[Path | None, Option(help="A picture of the person.")] = None,
    like: Annotated[list[int] | None, Option(help="The id of a right result. Repeat it for several.")] = None,
    unlike: Annotated[list[int] | None, Option(help="The id of a wrong result.")] = None,
    rerank: Rerank = None,
    as_json: AsJson = False,
) -> None:
    """Find the pictures that match a description."""
    from app.http.schemas.search import SearchOptions, SearchReply, SearchRequest

    asked = SearchOptions if image else SearchRequest
    words = {"description": text, "exclude": exclude, "like": like, "unlike": unlike}
    numbers = vector and _numbers(vector)
    filters = {"cameras": cameras, "since": since, "until": until, "metadata": metadata}
    floors = {"min_score": min_score, "min_match": min_match}
    order = {"top_k": top_k, "offset": offset, "sort": sort, "rerank": rerank}
    query = asked.model_validate({**words, **filters, **floors, **order, "vector": numbers}).query()
    with opened(with_model=True) as service:
        if image:
            query = replace(query, picture=service.gallery.person_in(caller(), image.read_bytes(), "auto").picture)
        answer = service.gallery.search(caller(), query)
    if as_json:
        print(SearchReply.of(answer).model_dump_json(indent=2))
        return
    for note in _notes(query, answer):
        complain(note)
    if answer.matches:
        rows = (
            (
                f"{score:.3f}",
                None if match is None else f"{match:.2f}",
                item.id,
                item.filename,
                item.camera,
                item.captured_at,
                (item.source or {}).get("seconds"),
            )
            for item, score, match, _ in answer.matches
        )
        print_table(("score", "match", "id", "file", "camera", "captured", "second"), rows)


def _numbers(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise PasserbyError(f"{file} is not JSON: {error}") from None


def _notes(query: "Query", answer: "Answer") -> Iterator[str]:
    """Whatever was not used as it was given."""
    yield from notes_on_words(answer.understood, query.description)
    if answer.truncated:
        yield "The description is longer than the model reads at once, so it was read in parts."
    if answer.missing:
        yield f"These marked pictures are not there, and were passed over: {', '.join(map(str, answer.missing))}."
    if answer.unknown_cameras:
        yield f"There is no camera called {', '.join(answer.unknown_cameras)}."
    if answer.undated:
        yield f"{answer.undated} pictures have no time, so the time filter left them out."
    if answer.outages:
        names = ", ".join(dict.fromkeys(outage.camera for outage in answer.outages))
        yield f"Someone may have passed unseen during an outage of {names}. `passerby cameras outages` gives the times."
    if not answer.matches:
        is_narrowed = query.where or query.has_floor or query.unlike or query.offset
        yield "Nothing passes the filters." if is_narrowed else "The gallery is empty."
