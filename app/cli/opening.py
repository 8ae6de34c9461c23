"""Opens the service for a command."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from app.cli.terminal import progress
from index.caller import Caller, Role

if TYPE_CHECKING:
    from app.service import Service
    from app.settings import Settings


def start(*, structured_logs: bool = False) -> "Settings":
    from app.logs import start_logging
    from app.settings import read_settings

    start_logging(structured=structured_logs)
    return read_settings()


@contextmanager
def opened(
    *, with_model: bool = False, serving: bool = False, existing: bool = False, structured_logs: bool = False
) -> Iterator["Service"]:
    """`with_model` gives a new gallery its first model. Only `serving` switches to a changed `PASSERBY_MODEL`."""
    from app.service import Service
    from index.parts import DATABASE
    from models.support.errors import NotFoundError

    settings = start(structured_logs=structured_logs)
    if existing and not (settings.database_url or (settings.data_dir / DATABASE).is_file()):
        raise NotFoundError(f"There is no gallery in {settings.data_dir}. Is PASSERBY_DATA_DIR right?")
    with closing(Service.open(settings)) as service:
        if with_model:
            with progress() as report:
                service.gallery.models.follow_setting(settings.model, report, switch=serving)
        yield service


def caller() -> Caller:
    """Whoever can run a command can read the data folder, and so may do anything."""
    try:
        return Caller(f"command line ({getpass.getuser()})", Role.admin)
    except (KeyError, OSError):
        return Caller("command line", Role.admin)
