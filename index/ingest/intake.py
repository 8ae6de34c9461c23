"""Reads one worker's share of the live cameras, each in a thread, with one detector and one model for all."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from index.ingest.live_camera import LiveCamera
from index.ingest.stream import SourceError
from index.ingest.stream_recording import read_stream
from index.ingest.watched_folder import read_folder
from index.parts import Parts
from index.store import leases
from index.store.database import Row
from index.store.leases import LeaseLostError
from index.store.outages import Cause
from index.store.space import is_disk_full, release_if_full
from index.upkeep.usage import room_in

# The wait before another try doubles between these. Cameras lock out a user who keeps giving a wrong password.
_SHORTEST_WAIT, _LONGEST_WAIT, _WAIT_AFTER_REFUSAL = 0.5, 4.0, 60.0
# Intake that was paused goes on once this many times the room is free, so that it does not stop and start.
_RESUMING = 1.05
_STOP_SECONDS = 5
log = logging.getLogger(__name__)


@dataclass
class _Reader:
    live: LiveCamera
    thread: threading.Thread


class Intake:
    def __init__(self, parts: Parts, recorder_dir: Path | None, keep_free_gb: float | None) -> None:
        self._parts, self._recorder_dir, self._keep_free_gb = parts, recorder_dir, keep_free_gb
        self._worker, self._readers, self._paused = secrets.token_hex(8), dict[str, _Reader](), False

    def tend(self) -> None:
        """Call it each second. It reports on the cameras, renews their leases, and starts and stops their readers."""
        release_if_full(self._parts.root)
        room = room_in(self._parts, self._keep_free_gb)
        self._paused = room.free < room.keep_free * (_RESUMING if self._paused else 1)
        ended = [name for name, reader in self._readers.items() if not reader.thread.is_alive()]
        with self._parts.database.write() as (connection, _):
            for name, reader in self._readers.items():
                leases.report(connection, name, self._worker, **reader.live.status())
            for name in ended:
                leases.release(connection, name, self._worker)
            share = leases.share(connection, self._worker, takes_folders=bool(self._recorder_dir))
        for name in ended:
            del self._readers[name]
        held = {camera.folded: camera for camera in share.held}
        for name, reader in self._readers.items():
            lost = name not in held or name in share.taken
            if lost or name == share.surplus or _settings(held[name]) != _settings(reader.live.record):
                reader.live.stop.set()
        for name in held.keys() - self._readers.keys():
            live = LiveCamera(self._parts, held[name], self._worker, lambda: self._paused)
            self._readers[name] = _Reader(live, threading.Thread(target=self._read, args=[live], daemon=True))
            self._readers[name].thread.start()

    def close(self) -> None:
        """Store those who are in view, and let other workers have the cameras at once."""
        deadline = time.monotonic() + _STOP_SECONDS
        for reader in self._readers.values():
            reader.live.stop.set()
        for reader in self._readers.values():
            reader.thread.join(max(deadline - time.monotonic(), 0))
        with self._parts.database.write() as (connection, _):
            leases.resign(connection, self._worker)

    def _read(self, live: LiveCamera) -> None:
        wait = _SHORTEST_WAIT
        with suppress(LeaseLostError):
            while not live.stop.is_set():
                cause, error = self._read_until_trouble(live)
                wait = _SHORTEST_WAIT if live.is_up else min(2 * wait, _LONGEST_WAIT)
                if cause:
                    with suppress(sa.exc.DBAPIError):
                        live.down(cause, str(error) if error else None)
                live.stop.wait(_WAIT_AFTER_REFUSAL if error and error.is_refused_login else wait)
            if live.is_up:
                with suppress(sa.exc.DBAPIError):
                    live.down("stopped")

    def _read_until_trouble(self, live: LiveCamera) -> tuple[Cause | None, SourceError | None]:
        try:
            if not self._paused:
                read_stream(live) if live.record.url else read_folder(live, self._recorder_dir)
        except SourceError as error:
            return "offline", error
        except LeaseLostError:
            raise
        except Exception as error:
            if not live.had_fault:
                log.exception("A camera cannot be read.", extra={"fields": {"camera": live.record.name}})
            return "paused" if is_disk_full(error) else "fault", None
        return None if live.stop.is_set() else "paused", None


def _settings(camera: Row) -> tuple[object, ...]:
    return camera.url, camera.secret_url, camera.folder, camera.rotate
