"""Bounds the work in hand. A request takes its turn only once its body has arrived, so slow clients hold up nobody."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile

from fastapi import Request, UploadFile
from starlette.types import Message

from models.support.errors import UnavailableError

# For each kind of request: how many run at once, and how many more may wait.
LANES = {
    "search": (4, 256),
    "upload": (4, 64),
    "picture": (2, 256),
    "export": (2, 16),
    "change": (4, 256),
    "other": (16, 512),
}
# A waiting body takes at most this much memory. It is also read back in pieces of this size.
IN_MEMORY_BYTES = 128 << 10
# A large body is kept in files of this size, each dropped once it is parsed, so that the disk holds it only once.
FILE_BYTES = 64 << 20


class Body:
    """A request's body between its arrival and its turn."""

    def __init__(self) -> None:
        self._files: deque[UploadFile] = deque()

    async def take_in(self, request: Request) -> None:
        room = 0
        async for chunk in request.stream():
            if chunk and room <= 0:
                self._files.append(UploadFile(SpooledTemporaryFile(IN_MEMORY_BYTES)))  # type: ignore[arg-type]  # noqa: SIM115
                room = FILE_BYTES
            if chunk:
                await self._files[-1].write(chunk)
                room -= len(chunk)
        for file in self._files:
            await file.seek(0)

    async def receive(self) -> Message:
        """Gives the body out again, as ASGI's `receive` does."""
        while self._files:
            if chunk := await self._files[0].read(IN_MEMORY_BYTES):
                return {"type": "http.request", "body": chunk, "more_body": True}
            await self._files.popleft().close()
        return {"type": "http.request", "body": b"", "more_body": False}

    def close(self) -> None:
        for file in self._files:
            file.file.close()


class Lane:
    def __init__(self, running: int, waiting: int) -> None:
        self._turns = asyncio.Semaphore(running)
        self._room = running + waiting

    @asynccontextmanager
    async def turn(self, request: Request) -> AsyncIterator[Request]:
        """Receives the request whole and waits for its turn. Gives a request from which the body can be read."""
        self._refuse_if_full()
        body = Body()
        try:
            await body.take_in(request)
            self._refuse_if_full()
            self._room -= 1
            try:
                async with self._turns:
                    yield Request(request.scope, body.receive)
            finally:
                self._room += 1
        finally:
            body.close()

    def _refuse_if_full(self) -> None:
        if not self._room:
            raise UnavailableError(
                "The service has more requests than it can take. Try again shortly.", code="overloaded"
            )


def open_lanes() -> dict[str, Lane]:
    return {name: Lane(*sizes) for name, sizes in LANES.items()}
