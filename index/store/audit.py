"""The record of who did what. It names pictures by id alone, so erasing one leaves nothing of it here."""

import threading
from typing import Any

import sqlalchemy as sa

from index.store.database import Database, Page
from index.store.schema import audit, now
from models.errors import UnavailableError

MOST_WAITING = 10_000


def _entry(actor: str, action: str, detail: dict[str, Any]) -> dict[str, Any]:
    return {"at": now(), "actor": actor, "action": action, "detail": detail}


def record(connection: sa.Connection, actor: str, action: str, **detail: Any) -> None:
    """Record a change in the transaction that makes it."""
    connection.execute(audit.insert(), _entry(actor, action, detail))


class Audit:
    """Records searches without making each wait for the disk. Its owner calls `flush` often."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[dict[str, Any]] = []
        self._flushing = threading.Lock()

    def note(self, actor: str, action: str, **detail: Any) -> None:
        if len(self._waiting) >= MOST_WAITING:
            raise UnavailableError("Searches cannot be put on record, so they are refused. Is the disk full?")
        self._waiting.append(_entry(actor, action, detail))

    def flush(self) -> None:
        with self._flushing:
            if entries := self._waiting[:]:
                with self._database.write() as (connection, _):
                    connection.execute(audit.insert(), entries)
                del self._waiting[: len(entries)]

    def entries(self, actor: str | None, action: str | None, limit: int, cursor: int | None) -> Page:
        self.flush()
        wanted = [column == value for column, value in ((audit.c.actor, actor), (audit.c.action, action)) if value]
        return self._database.page(audit, sa.and_(sa.true(), *wanted), limit, cursor)
