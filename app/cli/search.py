"""`passerby search`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, Cameras, Rerank, Since, Until, complain, print_table

cli = typer.Typer()


@cli.command()
def search(
    text: Annotated[str | None, typer.Argument(help="What the person wears and carries.")] = None,
    top_k: Annotated[int, Option("-k", "--top-k", help="How many results.")] = 10,
    min_score: float | None = None,
    cameras: Cameras = None,
    since: Since = None,
    until: Until = None,
    image: Annotated[Path | None, Option(help="A picture of the person.")] = None,
    like: Annotated[list[int] | None, Option(help="The id of a right result. Repeat it for several.")] = None,
    unlike: Annotated[list[int] | None, Option(help="The id of a wrong result.")] = None,
    rerank: Rerank = None,
    as_json: AsJson = False,
) -> None:
    """Find the pictures that match a description."""
    from app.http.schemas.search import SearchOptions, SearchReply, SearchRequest

    asked = {"description": text, "top_k": top_k, "min_score": min_score, "like": like, "unlike": unlike}
    asked |= {"cameras": cameras, "since": since, "until": until, "rerank": rerank}  # type: ignore[dict-item]
    query = (SearchOptions if image else SearchRequest).model_validate(asked).query()
    with opened(with_model=True) as service:
        if image:
            query = replace(query, picture=service.gallery.person_in(caller(), image.read_bytes(), "auto"))
        answer = service.gallery.search(caller(), query)
    if as_json:
        print(SearchReply.of(answer).model_dump_json(indent=2))
        return
    if answer.truncated:
        complain("The description is longer than the model reads, so its end was left out.")
    if not answer.matches:
        filtered = query.where or min_score is not None or unlike
        complain("Nothing passes the filters." if filtered else "The gallery is empty.")
        return
    rows = (
        (f"{score:.3f}", item.id, item.filename, item.camera, item.captured_at, (item.source or {}).get("seconds"))
        for item, score, _ in answer.matches
    )
    print_table(("score", "id", "file", "camera", "captured", "second"), rows)
