"""`passerby addresses`."""

import getpass
import sys
from typing import Annotated

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, Cameras, complain, plain, print_table

cli = typer.Typer(help="List and set up the addresses that watches' hits are sent to.")


@cli.callback(invoke_without_command=True)
def list_addresses(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    from app.http.schemas.watches import Address, AddressList

    with opened() as service:
        found = [*map(Address.of, service.gallery.addresses.all(caller()))]
    if as_json:
        print(AddressList(addresses=found).model_dump_json(indent=2))
        return
    rows = ((one.name, one.service, ", ".join(one.cameras or ["all"]), one.waiting, one.error) for one in found)
    print_table(("name", "service", "cameras", "waiting", "error"), rows)


@cli.command("set")
def set_address(
    name: str,
    cameras: Cameras = None,
    keep_url: Annotated[bool, typer.Option("--keep-url", help="Change only the cameras.")] = False,
) -> None:
    """Set up an address. Its Apprise URL is asked for, or read from standard input, so no history holds it."""
    from pydantic import TypeAdapter

    from app.http.schemas.watches import AddressName, AddressRequest

    name = TypeAdapter(AddressName).validate_python(name)
    url = None if keep_url else getpass.getpass("Apprise URL: ") if sys.stdin.isatty() else sys.stdin.read()
    asked = AddressRequest(url=url, cameras=cameras)
    with opened() as service:
        address = service.gallery.addresses.set_up(caller(), name, asked.url, asked.cameras or None)
    if address.unknown_cameras:
        complain(f"There is no camera called {', '.join(address.unknown_cameras)} yet.")
    print(plain(f"Hits go to {address.row.name} ({address.row.service}) while a server or a worker runs."))


@cli.command()
def test(name: str) -> None:
    """Send a test message."""
    with opened() as service:
        service.gallery.addresses.test(caller(), name)
    print("Sent.")


@cli.command()
def remove(name: str) -> None:
    """Remove an address."""
    with opened() as service:
        service.gallery.addresses.remove(caller(), name)
    print(plain(f"Removed {name}."))
