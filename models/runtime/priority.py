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
    """Lets bulk work pause between its steps while a search runs, since the GIL ignores thread priorities."""

    def __init__(self) -> None:
        self._searches, self._changed = 0, threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Marks a search as running."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    @contextmanager
    def waived(self) -> Iterator[None]:
        """Inside `taken`: marks that search as idle, for while it waits on its client."""
        self._count(-1)
        try:
            yield
        finally:
            self._count(1)

    def _count(self, change: int) -> None:
        with self._changed:
            self._searches += change
            self._changed.notify_all()

    def give(self) -> None:
        """Bulk work calls this between its steps."""
        with self._changed:
            self._changed.wait_for(lambda: not self._searches, _PATIENCE_SECONDS)


# All threads of a process share one GIL, so they share one of these too.
right_of_way = RightOfWay()
