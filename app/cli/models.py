"""`passerby models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, print_table, progress

if TYPE_CHECKING:
    from index.gallery import Gallery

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
def add(
    source: Annotated[str, typer.Argument(help="A model's folder, or the hub's OWNER/NAME of a CLIP or SigLIP model.")],
    name: Annotated[str | None, typer.Option(help="Left out, the last part of the source.")] = None,
) -> None:
    """Register a model. A trained folder is copied into the data folder, and the hub's is pinned to its revision."""
    from models.published import is_hub_name, open_model

    with opened() as service:
        # A folder may have the name of a shipped model.
        source = source if is_hub_name(source) else str(Path(source).expanduser().resolve())
        folder = open_model(source, service.settings.cache_dir / "published")
        print(f"Registered {service.gallery.models.add(caller(), folder, name).name}.")


@cli.command()
def activate(name: str) -> None:
    """Embed the gallery with a model and switch to it. A running server follows."""
    with opened() as service, progress() as report:
        service.gallery.models.activate(caller(), name := _registered(service.gallery, name), report)
    print(f"{name} is active.")


@cli.command()
def remove(name: str) -> None:
    """Remove a model that is not active, with its vectors."""
    with opened() as service:
        service.gallery.models.remove(caller(), name := _registered(service.gallery, name))
    print(f"Removed {name}.")


def _registered(gallery: "Gallery", name: str) -> str:
    """A model that was added by the hub's name answers to that too. Of several revisions, the latest added."""
    for model in reversed(gallery.models.all(caller())[0] if "/" in name else ()):
        source = getattr(model.folder.config.network, "source", "")
        if name in (source, source.partition("@")[0]):
            return model.name
    return name
