"""Commands that fill and serve the gallery."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import complain, progress

cli = typer.Typer()


@cli.command()
def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    link: Annotated[bool, Option("--link", help="Print the sign-in link even if the output is no terminal.")] = False,
) -> None:
    """Run the service."""
    from app import server

    with server.reserve(host, port) as listener, opened(with_model=True, serving=True, structured_logs=True) as service:
        server.serve(service, listener, link=link)


@cli.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, videos, or folders of them.")],
    camera: str | None = None,
    captured_at: Annotated[str | None, Option(help="An ISO 8601 date or time. Left out, each file's own.")] = None,
    detect: Annotated[str, Option(help="Look for people in pictures: auto, always or never.")] = "auto",
) -> None:
    """Index pictures and videos. Running it again adds only what is new."""
    from app.cli.adding import add_files
    from app.http.schemas.gallery import PictureOrigin
    from index.ingest.folders import find_files
    from models.errors import PasserbyError

    origin = PictureOrigin.model_validate({"camera": camera, "captured_at": captured_at, "detect": detect})
    if not (files := list(find_files(paths))):
        raise PasserbyError(f"There are no pictures or videos in {', '.join(map(str, paths))}.")
    counts, people = Counter[str](), 0
    with opened(with_model=True) as service, progress() as report:
        for outcome in add_files(service.gallery, caller(), files, report, **dict(origin)):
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
def labels(file: Annotated[Path, typer.Argument(help="CSV or JSON Lines of image, caption and person.")]) -> None:
    """Import captions and person labels for pictures in the gallery."""
    from app.label_import import import_labels

    with opened() as service:
        count = import_labels(service.gallery, caller(), file.read_bytes(), file.name)
    print(f"{count} pictures labelled.")
