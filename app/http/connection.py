"""Hangs up on clients that stop in the middle of a request, for whom Uvicorn would wait for ever."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.http.schemas.problem import Problem
from models.support.errors import Code

STALL_SECONDS = 30


def _last_reply(status: HTTPStatus, code: Code, detail: str) -> bytes:
    body = Problem(detail=detail, code=code).model_dump_json()
    head = f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: application/json\r\nconnection: close"
    return f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()


_TIMED_OUT = _last_reply(HTTPStatus(408), "timeout", "The request stopped arriving before its end. Send it again.")
_NOT_HTTP = _last_reply(HTTPStatus(400), "malformed", "This is not a valid HTTP request.")


class Connection(HttpToolsProtocol):
    """A timer runs while the client owes bytes, and each byte restarts it. So a slow upload may take any time."""

    _timer: asyncio.TimerHandle | None = None
    _in_request = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._restart_timer()
        super().data_received(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_request = True
        if not self._timer:
            self._restart_timer()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._in_request = False
        self._stop_timer()

    def send_400_response(self, msg: str) -> None:
        self.transport.write(_NOT_HTTP)
        self.transport.close()

    def _restart_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(STALL_SECONDS, self._stalled)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _stalled(self) -> None:
        # The server is the one that is behind.
        if self.flow.read_paused:
            return self._restart_timer()
        answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if self._in_request and not answered:
            self.transport.write(_TIMED_OUT)
        return self.transport.close()
