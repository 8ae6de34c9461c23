"""The `passerby` command. Each command imports what it needs when it runs, which keeps `--help` instant."""

import sys

import typer

from app.cli import addresses, gallery, keys, models, operations, records, search, training, watches
from app.cli.terminal import complain
from models.runtime.threads import limit_threads

EXTRAS = {"psycopg": "postgres", "upath": "s3", "pymilvus": "milvus"}
cli = typer.Typer(
    help="Describe a person in words; get the pictures of people who match.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (gallery.cli, search.cli, watches.cli, records.cli, training.cli, operations.cli):
    cli.add_typer(commands)
cli.add_typer(records.cameras, name="cameras")
cli.add_typer(watches.watches, name="watches")
cli.add_typer(addresses.cli, name="addresses")
cli.add_typer(models.cli, name="models")
cli.add_typer(keys.cli, name="keys")


def main() -> None:
    limit_threads()
    try:
        cli()
    except Exception as error:
        from pydantic import ValidationError

        from app.failures import EXPECTED, describe
        from models.support.errors import explain

        if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
            complain(f"Error: The settings need an extra: pip install 'passerby[{EXTRAS[error.name]}]'.")
            sys.exit(1)
        if not isinstance(error, (ValidationError, *EXPECTED)):
            raise
        complain(f"Error: {explain(error) if isinstance(error, ValidationError) else describe(error)[1]}")
        sys.exit(1)
