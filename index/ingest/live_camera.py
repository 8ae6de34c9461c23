"""One live camera, as the worker that holds it knows it: how far it has been read, and whether it is down."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from PIL import Image

from index.parts import Parts
from index.store import leases, outages
from index.store.database import Row
from index.store.outages import Cause
from index.store.schema import now

# A wait for the first frame that is shorter than this is no outage: the camera was not yet live.
_STARTING = timedelta(seconds=30)
log = logging.getLogger(__name__)


@dataclass
class LiveCamera:
    """The camera's own threads change it, and the worker writes its `status` down each second."""

    parts: Parts
    record: Row
    worker: str
    paused: Callable[[], bool]
    stop: threading.Event = field(default_factory=threading.Event)
    last_frame_at: datetime | None = None
    # Of the earliest video that has yet to be read, if any is known to be waiting.
    waiting_since: datetime | None = None
    passed_over: int | None = None
    is_up: bool = False
    _is_warm: bool = False
    _is_empty: bool = False
    _trouble: tuple[Cause, str | None] | None = None
    _unrecorded: tuple[datetime, Cause, str | None] | None = None

    def warm_up(self) -> None:
        """The first run of a model is slow, and should not be the first passer-by's."""
        self.parts.detector()
        if not self._is_warm:
            encoder = self.parts.active_encoder()
            encoder.encode_images([encoder.prepare(Image.new("RGB", (64, 128)))])
            self._is_warm = True

    def halted(self) -> bool:
        return self.stop.is_set() or self.paused()

    @property
    def had_fault(self) -> bool:
        return self._trouble is not None and self._trouble[0] == "fault"

    def status(self) -> dict[str, Any]:
        behind = max((now() - self.waiting_since).total_seconds(), 0) if self.waiting_since else 0
        known = {"last_frame_at": self.last_frame_at, "passed_over": self.passed_over}
        return {name: value for name, value in known.items() if value is not None} | {
            "behind_seconds": round(behind, 1)
        }

    def require_lease(self, connection: sa.Connection) -> None:
        leases.require(connection, self.record.folded, self.worker)

    def up(self, since: datetime) -> None:
        if self.is_up and not (self._is_empty and self.last_frame_at):
            return
        with self.parts.database.write() as (connection, _):
            camera = leases.require(connection, self.record.folded, self.worker)
            if self._unrecorded:
                outages.begin(connection, camera.folded, *self._unrecorded)
            if is_empty := self.last_frame_at is None:
                # A folder that has never given a frame may well be the wrong one.
                outages.begin(connection, camera.folded, since, "no_recording")
            elif outage := outages.going_on(connection, camera.folded):
                until = (self.last_frame_at or since) if outage.cause == "no_recording" else since
                first = outage.cause == "no_recording" or (
                    outage.reason == outages.CONNECTING and not camera.last_frame_at
                )
                outages.end(
                    connection, camera.folded, outage.since if first and until - outage.since < _STARTING else until
                )
            leases.report(connection, camera.folded, self.worker, **self.status())
        if not self.is_up:
            log.info("camera live", extra={"fields": {"camera": self.record.name}})
        self.is_up, self._is_empty, self._trouble, self._unrecorded = True, is_empty, None, None

    def down(self, cause: Cause, reason: str | None = None) -> None:
        """If the database is out of reach, the outage is recorded at the next call, or when it ends."""
        if self._trouble == (cause, reason):
            return
        since = self.last_frame_at if self.record.url and self.is_up and self.last_frame_at else now()
        self.is_up, self.waiting_since = False, None
        self._unrecorded = self._unrecorded or (since, cause, reason)
        with self.parts.database.write() as (connection, _):
            self.require_lease(connection)
            outages.begin(connection, self.record.folded, self._unrecorded[0], cause, reason)
            leases.report(connection, self.record.folded, self.worker, **self.status())
        self._trouble, self._unrecorded = (cause, reason), None
        log.warning("camera down", extra={"fields": {"camera": self.record.name, "cause": cause, "reason": reason}})
