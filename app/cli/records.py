"""Commands about cameras and recordings."""

import getpass
import sys
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Annotated

import typer
from typer import Option

from app.cli.opening import caller, opened
from app.cli.terminal import Cameras, Since, Until, complain, plain, print_table

cli = typer.Typer()
cameras = typer.Typer(help="List cameras, set them up, and see their outages.")


@cameras.callback(invoke_without_command=True)
def list_cameras(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    with opened(existing=True) as service:
        door, site = service.gallery.cameras, service.settings
        found, room = door.statuses(caller(), door.all(caller())), door.room(caller(), site.keep_free_gb)
    rows = (
        (
            camera.name,
            camera.timezone or f"{site.timezone} (the site's)",
            camera.rotate,
            camera.url or camera.folder,
            camera.state,
            _local(camera.last_frame_at, site.zone),
            None if camera.behind_seconds is None else f"{camera.behind_seconds:.0f} s",
            camera.items,
            f"{camera.disk_bytes / 1e6:.1f} MB",
        )
        for camera in found
    )
    print_table(("camera", "time zone", "rotate", "source", "state", "last frame", "behind", "people", "disk"), rows)
    for camera in found:
        if camera.reason:
            print(plain(f"{camera.name}: {camera.reason}"))
        if camera.passed_over:
            print(plain(f"{camera.name}: {camera.passed_over} files were passed over. The worker's log names them."))
    if any(camera.source for camera in found):
        print(f"{room.free / 1e9:.1f} GB are free. Live cameras pause below {room.keep_free / 1e9:.1f} GB.")


@cameras.command("set")
def set_up(
    name: str,
    timezone: Annotated[str | None, Option(help="An IANA name, or '' for the site's.")] = None,
    rotate: Annotated[int | None, Option(help="Degrees clockwise that turn its scenes and videos upright.")] = None,
    url: Annotated[
        str | None, Option(help="Its RTSP stream. With '-' it is asked for, or read from the input.")
    ] = None,
    folder: Annotated[str | None, Option(help="Where its recorder writes, under PASSERBY_RECORDER_DIR.")] = None,
    no_source: Annotated[bool, Option("--no-source", help="Stop reading its stream or folder.")] = False,
) -> None:
    """Change the settings that are given. They apply to what is added from now on."""
    from pydantic import TypeAdapter

    from app.http.schemas.fields import Name
    from app.http.schemas.records import CameraRequest
    from index.door.cameras import Source
    from models.support.errors import NotFoundError, PasserbyError

    name = TypeAdapter(Name).validate_python(name)
    if no_source and (url or folder):
        raise PasserbyError("Give only one of --url, --folder and --no-source.")
    if url == "-":
        url = getpass.getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline()
    given: dict[str, object] = {} if rotate is None else {"rotate": rotate}
    given |= {} if timezone is None else {"timezone": timezone or None}
    given |= {"url": url, "folder": folder} if no_source or url is not None or folder is not None else {}
    CameraRequest.model_validate(given)
    with opened() as service:
        door, before = service.gallery.cameras, {}
        with suppress(NotFoundError):
            before = {key: getattr(door.get(caller(), name), key) for key in CameraRequest.model_fields}
        request = CameraRequest.model_validate(before | given)
        source = Source(request.url, request.folder, service.settings.recorder_dir)
        camera = door.set_up(caller(), name, request.timezone, request.rotate, source)
    reading = " It is read while `passerby serve` or `passerby worker` runs." if camera.url or camera.folder else ""
    print(plain(f"{camera.name} is set up.{reading}"))


@cameras.command()
def remove(name: str) -> None:
    """Remove a camera's settings and its live source. It erases no picture."""
    with opened(existing=True) as service:
        service.gallery.cameras.remove(caller(), name)


@cameras.command()
def outages(camera: Cameras = None, since: Since = None, until: Until = None, limit: int = 100) -> None:
    """List the times during which live cameras were not looked at."""
    from app.http.schemas.records import OutagesRequest
    from models.support.errors import NotFoundError

    request = OutagesRequest.model_validate({"cameras": camera, "since": since, "until": until, "limit": limit})
    with opened(existing=True) as service:
        if unknown := service.gallery.cameras.unknown(caller(), request.where()):
            raise NotFoundError(f"There is no camera called {', '.join(unknown)}.")
        (found, more), zone = (
            service.gallery.cameras.outages(caller(), request.where(), request.limit),
            service.gallery.zone,
        )
    rows = ((one.camera, _local(one.since, zone), _local(one.until, zone) or "now", one.reason) for one in found)
    print_table(("camera", "since", "until", "reason"), rows)
    if more:
        complain("There are earlier ones. Raise --limit, or give --until.")


def _local(moment: datetime | None, zone: tzinfo) -> datetime | None:
    return moment and moment.astimezone(zone).replace(microsecond=0)


@cli.command()
def recordings(
    kind: Annotated[list[str] | None, Option(help="picture, scene, video or stream. Repeat it for several.")] = None,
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
