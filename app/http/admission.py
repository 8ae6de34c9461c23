"""Bounds the work in hand. A request waits its turn before its body is read, so waiting costs no memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from models.errors import UnavailableError

# For each kind of request: how many run at once, and how many more may wait.
LANES = {"search": (4, 256), "upload": (4, 64), "picture": (2, 256), "change": (4, 256), "other": (16, 512)}


class Lane:
    def __init__(self, running: int, waiting: int) -> None:
        self._turns = asyncio.Semaphore(running)
        self._room = running + waiting

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._room:
            raise UnavailableError("The service has more requests than it can take. Try again shortly.")
        self._room -= 1
        try:
            async with self._turns:
                yield
        finally:
            self._room += 1


def open_lanes() -> dict[str, Lane]:
    return {name: Lane(*sizes) for name, sizes in LANES.items()}
