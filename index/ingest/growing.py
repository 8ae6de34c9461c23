"""A file that a recorder may still be writing."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

# A file that has not changed for this long is taken to be whole. If it grows after all, it is read on.
SETTLE_SECONDS = 5.0
_POLL_SECONDS = 0.1


class GrowingFile(io.FileIO):
    """`is_live` says that it has been seen to grow. Waiting for more ends once `stopped` is true."""

    def __init__(self, path: Path, is_live: bool, stopped: Callable[[], bool]) -> None:
        # The path has been resolved and checked, so a link in its place now is not followed. Nor is a pipe waited for.
        super().__init__(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
        self.is_live, self._stopped = is_live, stopped
        self._following = self._caught_up = False
        # As it was when its end was last reached.
        self.at_end = os.fstat(self.fileno())

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Only frames are waited for. When FFmpeg opens a file, it reads the end to learn the length."""
        self._following = self.is_live
        try:
            yield
        finally:
            self._following = False

    def was_caught_up(self) -> bool:
        """Whether reading has had to wait for the recorder since the last call."""
        caught_up, self._caught_up = self._caught_up, False
        return caught_up

    def written_at(self, seconds_read: float) -> datetime:
        """About when the recorder wrote the place that has been reached, going by the bytes that a second takes."""
        unread = max(os.fstat(self.fileno()).st_size - self.tell(), 0)
        return datetime.now(UTC) - timedelta(seconds=seconds_read * unread / max(self.tell(), 1))

    def read(self, size: int | None = -1) -> bytes:
        deadline = time.monotonic() + SETTLE_SECONDS
        while self._following:
            self.at_end = os.fstat(self.fileno())
            if self.tell() < self.at_end.st_size or self._stopped():
                break
            if time.monotonic() > deadline:
                self.is_live = self._following = False
            self._caught_up = True
            time.sleep(_POLL_SECONDS)
        return super().read(size)
