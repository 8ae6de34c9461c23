"""The chores that a running server does by itself."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from app.service import Service
from index.erasure import erase_expired, sweep

log = logging.getLogger(__name__)


@contextmanager
def upkeep(service: Service) -> Iterator[None]:
    gallery, stop = service.gallery, threading.Event()

    def tidy() -> None:
        if days := service.settings.retention_days:
            erase_expired(gallery, timedelta(days=days))
        # Finishes the erasures that a kill or a long reader cut short.
        sweep(gallery)
        gallery.database.empty_log()

    # A short retention period is checked more often than once a minute.
    tidy_seconds = max(1.0, min(60.0, (service.settings.retention_days or 1) * 86_400 / 10))
    chores = ((gallery.audit.flush, 0.1), (gallery.live.look_ahead, 0.5), (tidy, tidy_seconds))
    threads = [threading.Thread(target=repeat, args=(*chore, stop), daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(timeout=5)


def repeat(chore: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Until `stop`. A fault such as a full disk is logged, and the chore tried again."""
    while not stop.is_set():
        try:
            chore()
        except Exception:
            log.exception("A background task failed and will be tried again.")
            stop.wait(2)
        stop.wait(seconds)
