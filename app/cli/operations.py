"""Commands that look after a gallery."""

import signal
import threading
from pathlib import Path

import typer

from app.cli.opening import opened
from app.cli.terminal import plain, progress

cli = typer.Typer()


@cli.command()
def worker() -> None:
    """Run video, retraining and activation jobs, apart from the server."""
    from app.jobs.worker import working

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with opened(structured_logs=True) as service, working(service):
        stop.wait()


@cli.command()
def backup(folder: Path) -> None:
    """Copy the gallery to a new folder. The server may keep running."""
    from index.upkeep import backup as backups

    with opened(existing=True) as service, progress() as report:
        print(f"{backups.backup(service.gallery, folder, report)} pictures backed up to {folder}.")


@cli.command()
def restore(folder: Path) -> None:
    """Fill an unused data folder from a backup."""
    from index.upkeep import backup as backups

    with opened() as service, progress() as report:
        print(f"{backups.restore(folder, service.gallery, report)} pictures restored.")


@cli.command()
def check() -> None:
    """Compare the database, the stored files and the models. It exits with 1 on a fault."""
    from index.upkeep import check as checks

    with opened(existing=True) as service, progress() as report:
        faults = checks.check(service.gallery, report)
    print("\n".join(map(plain, faults)) or "No faults found.")
    if faults:
        raise typer.Exit(1)
