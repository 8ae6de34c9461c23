"""Commands that look after a gallery."""

import signal
import threading
from pathlib import Path

import typer

from app.cli.opening import caller, opened
from app.cli.terminal import plain, progress

cli = typer.Typer()


@cli.command()
def worker() -> None:
    """Run video, retraining and activation jobs, apart from the server."""
    from app.background import repeating
    from app.jobs.worker import working
    from app.watching import watch_chores

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with opened(structured_logs=True) as service, working(service), repeating(watch_chores(service), stop):
        stop.wait()


@cli.command()
def backup(folder: Path) -> None:
    """Copy the gallery to a new folder. The server may keep running."""
    with opened(existing=True) as service, progress() as report:
        print(f"{service.gallery.upkeep.backup(caller(), folder, report)} pictures backed up to {folder}.")


@cli.command()
def restore(folder: Path) -> None:
    """Fill an unused data folder from a backup."""
    with opened() as service, progress() as report:
        print(f"{service.gallery.upkeep.restore(caller(), folder, report)} pictures restored.")


@cli.command()
def check() -> None:
    """Compare the database, the stored files and the models. It exits with 1 on a fault."""
    with opened(existing=True) as service, progress() as report:
        faults = service.gallery.upkeep.check(caller(), report)
    print("\n".join(map(plain, faults)) or "No faults found.")
    if faults:
        raise typer.Exit(1)
