"""Commands that fill, search and serve the gallery."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import actor, opened
from app.cli.terminal import AsJson, Rerank, complain, print_table, progress

cli = typer.Typer()
Cameras = Annotated[list[str] | None, Option("--camera", help="Only this camera. Repeat it for several.")]
Since = Annotated[str | None, Option(help="Captured at or after this ISO 8601 date or time.")]
Until = Annotated[str | None, Option(help="Captured at or before this ISO 8601 date or time.")]


@cli.command()
def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    link: Annotated[bool, Option("--link", help="Print the sign-in link even if the output is no terminal.")] = False,
) -> None:
    """Run the service."""
    from app import server

    with server.reserve(host, port) as listener, opened(with_model=True, structured_logs=True) as service:
        server.serve(service, listener, link=link)


@cli.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, videos, or folders of them.")],
    camera: str | None = None,
    captured_at: Annotated[str | None, Option(help="An ISO 8601 date or time. Left out, each file's own.")] = None,
    detect: Annotated[str, Option(help="Look for people in pictures: auto, always or never.")] = "auto",
) -> None:
    """Index pictures and videos. Running it again adds only what is new."""
    from app.http.schemas.gallery import PictureOrigin
    from index.ingest.adding import add_files
    from index.ingest.folders import find_files
    from models.errors import PasserbyError

    origin = PictureOrigin.model_validate({"camera": camera, "captured_at": captured_at, "detect": detect})
    if not (files := list(find_files(paths))):
        raise PasserbyError(f"There are no pictures or videos in {', '.join(map(str, paths))}.")
    counts, people = Counter[str](), 0
    with opened(with_model=True) as service, progress() as report:
        for outcome in add_files(service.gallery, files, actor(), report, **dict(origin)):
            counts[outcome.status] += 1
            people += len(outcome.ids) if outcome.status == "added" else 0
            if outcome.error:
                complain(f"{outcome.status.capitalize()} {outcome.filename}: {outcome.error}")
    print(f"{counts['added']} added, {counts['duplicate']} already there, {counts['rejected']} rejected.")
    if people != counts["added"]:
        print(f"{people} people were found in the files added.")
    if counts["rejected"] == len(files):
        raise typer.Exit(1)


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
    from index.search import query as searching

    asked = {"description": text, "top_k": top_k, "min_score": min_score, "like": like, "unlike": unlike}
    asked |= {"cameras": cameras, "since": since, "until": until, "rerank": rerank}  # type: ignore[dict-item]
    query = (SearchOptions if image else SearchRequest).model_validate(asked).query()
    with opened(with_model=True) as service:
        if image:
            query = replace(query, picture=searching.person_in(service.gallery, image.read_bytes(), "auto"))
        answer = searching.search(service.gallery, query, actor())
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


@cli.command()
def labels(file: Annotated[Path, typer.Argument(help="CSV or JSON Lines of image, caption and person.")]) -> None:
    """Import captions and person labels for pictures in the gallery."""
    from app.label_import import import_labels

    with opened() as service:
        print(f"{import_labels(service.gallery.database, file.read_bytes(), file.name, actor())} pictures labelled.")
