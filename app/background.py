"""Chores that repeat in threads of their own."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

# What to do, and the seconds to wait before doing it again.
Chore = tuple[Callable[[], object], float]
RETRY_SECONDS, STOP_SECONDS = 2, 5
log = logging.getLogger(__name__)


@contextmanager
def repeating(chores: Iterable[Chore], stop: threading.Event) -> Iterator[None]:
    """Leaving sets `stop`. A fault such as a full disk is logged, and the chore tried again."""

    def repeat(chore: Callable[[], object], seconds: float) -> None:
        while not stop.is_set():
            try:
                chore()
            except Exception:
                log.exception("A background task failed and will be tried again.")
                stop.wait(RETRY_SECONDS)
            stop.wait(seconds)

    threads = [threading.Thread(target=repeat, args=chore, daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(STOP_SECONDS)
