"""`passerby models`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, print_table, progress

cli = typer.Typer(help="List, register and switch models.")


@cli.callback(invoke_without_command=True)
def list_models(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    from app.http.schemas.admin import ModelList

    with opened() as service:
        listing = ModelList.of(*service.gallery.models.all(caller()))
    if as_json:
        print(listing.model_dump_json(indent=2))
        return
    figures = ("rank1", "queries", "pictures", "people")
    rows = (
        (m.name, "yes" if m.active else "", m.architecture, *map(m.validation.get, figures)) for m in listing.models
    )
    print_table(("model", "active", "architecture", "val rank1", *figures[1:]), rows)


@cli.command()
def add(folder: Path, name: Annotated[str | None, typer.Option(help="Left out, the folder's name.")] = None) -> None:
    """Register a trained folder, by copying it into the data folder."""
    from models.folder import ModelFolder

    with opened() as service:
        print(f"Registered {service.gallery.models.add(caller(), ModelFolder.open(folder.resolve()), name).name}.")


@cli.command()
def activate(name: str) -> None:
    """Embed the gallery with a model and switch to it. A running server follows."""
    with opened() as service, progress() as report:
        service.gallery.models.activate(caller(), name, report)
    print(f"{name} is active.")


@cli.command()
def remove(name: str) -> None:
    """Remove a model that is not active, with its vectors."""
    with opened() as service:
        service.gallery.models.remove(caller(), name)
    print(f"Removed {name}.")
