"""Commands that fill, search and serve the gallery."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import actor, opened
from app.cli.terminal import AsJson, complain, print_table, progress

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
    paths: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    camera: str | None = None,
    captured_at: Annotated[str | None, Option(help="An ISO 8601 date or time.")] = None,
    detect: Annotated[str, Option(help="auto, always or never. For now every picture is taken whole.")] = "auto",
) -> None:
    """Index pictures. Running it again adds only what is new."""
    from app.schemas import Origin
    from index.indexer import add_pictures
    from index.intake import Upload, find_files
    from models.errors import PasserbyError

    origin = Origin.model_validate({"camera": camera, "captured_at": captured_at, "detect": detect.lower()})
    if not (files := list(find_files(paths))):
        raise PasserbyError(f"There are no pictures in {', '.join(map(str, paths))}.")
    uploads = (Upload.of_file(name, path, origin.camera, origin.captured_at) for name, path in files)
    counts: Counter[str] = Counter()
    with opened(with_model=True) as service, progress() as report:
        for outcome in add_pictures(service.gallery, uploads, actor()):
            counts[outcome.status] += 1
            if outcome.error:
                complain(f"Rejected {outcome.filename}: {outcome.error}")
            report("adding", counts.total(), len(files))
    print(f"{counts['added']} added, {counts['duplicate']} already there, {counts['rejected']} rejected.")
    if counts["rejected"] == len(files):
        raise typer.Exit(1)


@cli.command()
def search(
    text: str,
    top_k: Annotated[int, Option("-k", "--top-k", help="How many results.")] = 10,
    min_score: float | None = None,
    cameras: Cameras = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Find the pictures that match a description."""
    from app.schemas import SearchReply, SearchRequest
    from index import search as searching

    request = SearchRequest.model_validate(
        {
            "description": text,
            "top_k": top_k,
            "min_score": min_score,
            "cameras": cameras,
            "since": since,
            "until": until,
        }
    )
    with opened(with_model=True) as service:
        answer = searching.search(service.gallery, request.description, top_k, request.where(), min_score, actor())
    if as_json:
        print(SearchReply.of(answer).model_dump_json(indent=2))
        return
    if answer.truncated:
        complain("The description is longer than the model reads, so its end was left out.")
    if not answer.matches:
        complain("Nothing passes the filters." if request.where() or min_score else "The gallery is empty.")
        return
    rows = ((f"{score:.3f}", item.id, item.filename, item.camera, item.captured_at) for item, score in answer.matches)
    print_table(("score", "id", "file", "camera", "captured"), rows)


@cli.command()
def labels(file: Annotated[Path, typer.Argument(help="CSV or JSON Lines of image, caption and person.")]) -> None:
    """Import captions and person labels for pictures in the gallery."""
    from app.label_import import import_labels

    with opened() as service:
        print(f"{import_labels(service.gallery.database, file.read_bytes(), file.name, actor())} pictures labelled.")
