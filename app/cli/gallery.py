"""Commands that fill and serve the gallery."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import complain, plain, progress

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
    camera_from_folder: Annotated[
        bool, Option("--camera-from-folder", help="The camera is the first folder under PATH.")
    ] = False,
    include_erased: Annotated[
        bool, Option("--include-erased", help="Add again what was erased from the gallery.")
    ] = False,
    metadata: Annotated[str | None, Option(help="A JSON object of your own, for each of the files.")] = None,
) -> None:
    """Index pictures and videos. Running it again adds only what is new."""
    from app.cli.adding import Batch, account_for
    from app.http.schemas.gallery import PictureOrigin
    from app.http.schemas.metadata import MetadataRequest
    from index.ingest.folders import walk
    from models.support.errors import PasserbyError

    origin = PictureOrigin.model_validate({"camera": camera, "captured_at": captured_at, "detect": detect})
    own = MetadataRequest.model_validate({"metadata": metadata}).metadata
    if not (entries := list(walk(paths, origin.detect))):
        raise PasserbyError(f"There are no pictures or videos in {', '.join(map(str, paths))}.")
    batch = Batch(
        entries, **dict(origin), camera_from_folder=camera_from_folder, skip_erased=not include_erased, metadata=own
    )
    with opened(with_model=True) as service, progress() as report:
        succeeded = account_for(entries, batch.add(service.gallery, caller(), report))
    if not succeeded:
        raise typer.Exit(1)


@cli.command()
def export(
    ids: Annotated[list[int], typer.Argument(help="The ids that `passerby search` printed.")],
    out: Annotated[Path, Option(help="The ZIP file to make.")],
    reference: Annotated[str | None, Option(help="A case number, for the recipient.")] = None,
    description: Annotated[str | None, Option(help="What was searched for.")] = None,
    bystanders: Annotated[str, Option(help="masked, or shown, which goes on the audit record.")] = "masked",
) -> None:
    """Pack pictures as evidence, with the subject boxed and everyone else masked."""
    from tempfile import TemporaryFile

    from app.http.schemas.export import ExportRequest
    from models.support.errors import PasserbyError
    from models.support.files import write_whole

    choices = {"reference": reference, "description": description, "bystanders": bystanders}
    wanted = ExportRequest.model_validate({"results": [{"id": item_id} for item_id in ids], **choices}).export()
    if out.exists():
        raise PasserbyError(f"{out} is there already. Give --out another name.")
    if not out.parent.is_dir():
        raise PasserbyError(f"There is no folder {out.parent}.")
    with TemporaryFile(dir=out.parent) as archive:
        with opened(existing=True) as service, progress() as report:
            gone = service.gallery.items.export(caller(), wanted, archive, report)
        archive.seek(0)
        write_whole(out, archive, 0o600)
    if gone:
        complain(f"These pictures are not in the gallery, and were left out: {', '.join(map(str, gone))}.")
    print(plain(f"{len(wanted.scores) - len(gone)} exported to {out}, with bystanders {wanted.bystanders}."))


@cli.command()
def labels(file: Annotated[Path, typer.Argument(help="CSV or JSON Lines of image, caption and person.")]) -> None:
    """Import captions and person labels for pictures in the gallery."""
    from app.label_import import import_labels

    with opened() as service:
        count = import_labels(service.gallery, caller(), file.read_bytes(), file.name)
    print(f"{count} pictures labelled.")
