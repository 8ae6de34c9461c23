"""A file that a recorder may still be writing."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# A file that has not changed for this long is taken to be whole. If it grows after all, it is read on.
SETTLE_SECONDS = 5.0
_POLL_SECONDS = 0.1


class UnreadableError(OSError):
    """The fault lies with the recorder's file, and not with Passerby's own storage."""


class GrowingFile(io.FileIO):
    """`is_live` says that more may be coming. Waiting for it ends once `stopped` is true."""

    def __init__(self, path: Path, stopped: Callable[[], bool]) -> None:
        # The path has been resolved and checked, so a link in its place now is not followed. Nor is a pipe waited for.
        super().__init__(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
        self.is_live, self._stopped, self._following = False, stopped, False
        # As it was when it was opened, or when waiting at its end brought nothing. If it differs later, there may be
        # more to read: FFmpeg ends some formats at the length that they had when it looked.
        self.status = self._latest = os.fstat(self.fileno())
        self._changed_at = time.monotonic()

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Only frames are waited for. When FFmpeg opens a file, it reads the end to learn the length."""
        self._following = self.is_live
        try:
            yield
        finally:
            self._following = False

    @property
    def has_settled(self) -> bool:
        return time.monotonic() - self._changed_at > SETTLE_SECONDS

    def seconds_unread(self, seconds_read: float) -> float:
        """Going by the bytes that a second has taken so far."""
        return seconds_read * max(self._latest.st_size - self.tell(), 0) / max(self.tell(), 1)

    def read(self, size: int | None = -1) -> bytes:
        try:
            self._wait_for_more()
            return super().read(size)
        except OSError as error:
            raise UnreadableError(error.errno, error.strerror) from error

    def _wait_for_more(self) -> None:
        while self._following:
            before, self._latest = self._latest, os.fstat(self.fileno())
            if self._latest.st_size != before.st_size:
                self._changed_at = time.monotonic()
            if self.tell() < self._latest.st_size or self._stopped():
                return
            if self.has_settled:
                self.status, self.is_live, self._following = self._latest, False, False
            time.sleep(_POLL_SECONDS)
