"""Opens the service for a command."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from app.cli.terminal import progress

if TYPE_CHECKING:
    from app.service import Service
    from app.settings import Settings


def start(*, structured_logs: bool = False) -> "Settings":
    from app.logs import start_logging
    from app.settings import read_settings

    start_logging(structured=structured_logs)
    return read_settings()


@contextmanager
def opened(*, with_model: bool = False, existing: bool = False, structured_logs: bool = False) -> Iterator["Service"]:
    """`with_model` first makes sure that a model is active, and that it follows `PASSERBY_MODEL`."""
    from app.service import Service
    from index.gallery import DATABASE
    from index.switching.activation import follow_setting
    from models.errors import NotFoundError

    settings = start(structured_logs=structured_logs)
    if existing and not (settings.database_url or (settings.data_dir / DATABASE).is_file()):
        raise NotFoundError(f"There is no gallery in {settings.data_dir}. Is PASSERBY_DATA_DIR right?")
    with closing(Service.open(settings)) as service:
        if with_model:
            with progress() as report:
                follow_setting(service.gallery, service.settings.model, report)
        yield service


def actor() -> str:
    """Who the audit record says ran a command."""
    try:
        return f"command line ({getpass.getuser()})"
    except (KeyError, OSError):
        return "command line"
