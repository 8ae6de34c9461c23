"""What happens around every request: safety headers, the log line and the metrics."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.metrics import Metrics
from models.runtime.priority import right_of_way

HEADERS = {
    # An erased picture must not live on in a browser's or a proxy's cache.
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
log = logging.getLogger(__name__)


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        async def wait_for_client() -> Message:
            with right_of_way.waived():
                return await receive()

        try:
            if scope["path"] != "/search":
                return await self._app(scope, receive, reply)
            with right_of_way.taken():
                return await self._app(scope, wait_for_client, reply)
        finally:
            seconds = time.perf_counter() - started
            # The route's pattern and never the URL, in which someone may have put a key.
            matched = scope.get("route") if status != 405 else None
            route = f"{scope['method']} {matched.path}" if hasattr(matched, "methods") and matched else "other"
            self._metrics.count(route, status, seconds)
            caller = scope.get("state", {}).get("caller")
            fields = {"route": route, "status": status, "ms": round(1000 * seconds, 1), "actor": caller and caller.name}
            log.info("request", extra={"fields": fields})
