"""Keeps bulk work from slowing searches."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Bounded, so that constant searching slows bulk work but never stops it.
_PATIENCE_SECONDS = 0.01


def yield_to_searches() -> None:
    """Lower the priority of this thread, and of those it starts. Only Linux has one for each thread."""
    if sys.platform == "linux":
        os.nice(max(0, 10 - os.nice(0)))


class RightOfWay:
    """A priority does not reach Python's own lock, so bulk work also stops between its steps while a search runs."""

    def __init__(self) -> None:
        self._searches, self._changed = 0, threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._changed:
            self._searches += 1
        try:
            yield
        finally:
            with self._changed:
                self._searches -= 1
                self._changed.notify_all()

    def give(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._searches, _PATIENCE_SECONDS)


# One for the process, as the lock is.
right_of_way = RightOfWay()
