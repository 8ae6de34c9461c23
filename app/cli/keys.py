"""`passerby keys`."""

from typing import Annotated

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import complain, print_table
from index.caller import Role

cli = typer.Typer(help="List, make and revoke API keys.")


@cli.callback(invoke_without_command=True)
def list_keys(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        with opened() as service:
            rows = ((key.id, key.name, key.role, key.created_at, key.revoked_at) for key in service.keys.all(caller()))
            print_table(("id", "name", "role", "created", "revoked"), rows)


@cli.command()
def create(name: str, role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.viewer) -> None:
    """Make a key and print it. It cannot be shown again."""
    from app.http.schemas.admin import KeyRequest

    request = KeyRequest(name=name, role=role)
    with opened() as service:
        row, key = service.keys.create(caller(), request.name, request.role)
    complain(f"Made the {role} key {row.id}:")
    print(key)


@cli.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a key, at once and on every server."""
    with opened() as service:
        service.keys.revoke(caller(), key_id)
    print(f"Revoked {key_id}.")
