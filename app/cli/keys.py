"""`passerby keys`."""

from typing import Annotated

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import Cameras, complain, print_table
from index.caller import Role

cli = typer.Typer(help="List, make and revoke API keys.")


@cli.callback(invoke_without_command=True)
def list_keys(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        with opened() as service:
            rows = []
            for key in service.keys.all(caller()):
                times = (key.created_at, key.revoked_at, key.expires_at)
                local = (at and at.astimezone(service.settings.zone).isoformat(" ", "seconds") for at in times)
                rows.append((key.id, key.name, key.role, *local, ", ".join(key.cameras or ["all"])))
            print_table(("id", "name", "role", "created", "revoked", "expires", "cameras"), rows)


@cli.command()
def create(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.viewer,
    cameras: Cameras = None,
    expires_at: Annotated[
        str | None,
        typer.Option("--expires-at", "--expires", help="An ISO 8601 time, or a date for the end of that day."),
    ] = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from app.http.schemas.admin import KeyRequest
    from index.store.filters import Filter

    request = KeyRequest(name=name, role=role, cameras=cameras or None, expires_at=expires_at)
    with opened() as service:
        row, key = service.keys.create(caller(), request.name, request.role, request.cameras, request.expires_at)
        for camera in service.gallery.cameras.unknown(caller(), Filter(row.cameras)):
            complain(f"There is no camera '{camera}' yet. The key will see it once there is.")
    complain(f"Made the {role} key {row.id}:")
    print(key)


@cli.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a key, at once and on every server."""
    with opened() as service:
        service.keys.revoke(caller(), key_id)
    print(f"Revoked {key_id}.")
