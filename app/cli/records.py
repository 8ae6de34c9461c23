"""Commands about cameras and recordings."""

from typing import Annotated

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import Since, Until, complain, print_table

cli = typer.Typer()
cameras = typer.Typer(help="List cameras and set them up.")


@cameras.callback(invoke_without_command=True)
def list_cameras(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        with opened(existing=True) as service:
            site, found = service.settings.timezone, service.gallery.cameras.all(caller())
        rows = ((camera.name, camera.timezone or f"{site} (the site's)", camera.rotate) for camera in found)
        print_table(("camera", "time zone", "rotate"), rows)


@cameras.command("set")
def set_up(
    name: str,
    timezone: Annotated[str | None, Option(help="An IANA name. Left out, the site's.")] = None,
    rotate: Annotated[int, Option(help="Degrees clockwise that turn its scenes and videos upright.")] = 0,
) -> None:
    """Replace a camera's settings. They apply to what is added from now on."""
    from pydantic import TypeAdapter

    from app.http.schemas.fields import Name
    from app.http.schemas.records import CameraRequest

    name = TypeAdapter(Name).validate_python(name)
    request = CameraRequest.model_validate({"timezone": timezone, "rotate": rotate})
    with opened() as service:
        print(f"{service.gallery.cameras.set_up(caller(), name, request.timezone, request.rotate).name} is set up.")


@cameras.command()
def remove(name: str) -> None:
    """Remove a camera's settings. It erases no picture."""
    with opened(existing=True) as service:
        service.gallery.cameras.remove(caller(), name)


@cli.command()
def recordings(
    kind: Annotated[list[str] | None, Option(help="picture, scene or video. Repeat it for several.")] = None,
    limit: int = 100,
) -> None:
    """List the latest files that were added, with their outcomes."""
    from app.http.schemas.records import RecordingsRequest

    request = RecordingsRequest.model_validate({"kind": kind, "limit": limit})
    with opened(existing=True) as service:
        found, _ = service.gallery.recordings.page(caller(), request.where(), request.kind, None, request.limit, None)
        zone = service.gallery.zone
    rows = (
        (
            row.id,
            row.filename,
            row.camera,
            row.captured_at and row.captured_at.astimezone(zone),
            row.status,
            items,
            row.error,
        )
        for row, items, _ in found
    )
    print_table(("id", "file", "camera", "captured", "status", "people", "error"), rows)


@cli.command()
def correct(
    item: Annotated[list[int] | None, Option("--id", help="This picture. Repeat it for several.")] = None,
    recording: Annotated[int | None, Option(help="Everyone in this recording.")] = None,
    from_camera: Annotated[list[str] | None, Option(help="What is now under this camera.")] = None,
    since: Since = None,
    until: Until = None,
    everything: Annotated[bool, Option("--all", help="The whole gallery.")] = False,
    camera: Annotated[str | None, Option(help="The right camera.")] = None,
    captured_at: Annotated[str | None, Option(help="The right time; for a recording, its start.")] = None,
    shift_seconds: Annotated[float | None, Option(help="Seconds to add to the times.")] = None,
    detect: Annotated[str | None, Option(help="Take pictures in again: always or never look for people.")] = None,
) -> None:
    """Put right the camera, time or detection of what was added."""
    from app.http.schemas.gallery import Changing
    from app.http.schemas.records import CorrectionRequest
    from models.support.errors import NotFoundError

    chosen = {"ids": item, "recording": recording, "cameras": from_camera, "since": since, "until": until}
    where = Changing.model_validate(chosen | {"all": everything}).where()
    change = {"camera": camera, "captured_at": captured_at, "shift_seconds": shift_seconds, "detect": detect}
    correction = CorrectionRequest.model_validate(change).correction()
    with opened(existing=True) as service:
        if unknown := service.gallery.cameras.unknown(caller(), where):
            raise NotFoundError(f"There is no camera called {', '.join(unknown)}.")
        done = service.gallery.items.correct(caller(), where, correction)
    for outcome in done.files:
        if outcome.error:
            complain(f"{outcome.filename} stays as it was: {outcome.error}")
    print(f"{done.corrected} pictures corrected." + (f" {done.undated} had no time to shift." if done.undated else ""))
