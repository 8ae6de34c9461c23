"""The record of who did what. It names pictures by id alone, so erasing one leaves nothing of it here."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from index.store.database import Database, Page
from index.store.schema import audit, now
from models.support.errors import UnavailableError

MOST_WAITING = 10_000
# A player asks for a clip in many ranges, and again on every loop. Within this time, all that is one viewing.
VIEWING_SECONDS = 300


@dataclass(frozen=True)
class AuditFilter:
    actor: str | None = None  # with or without the key's id, in any letter case
    action: str | None = None
    words: str | None = None  # a part of the description, in any letter case
    item: int | None = None
    since: datetime | None = None
    until: datetime | None = None

    def condition(self) -> sa.ColumnElement[bool]:
        conditions: list[sa.ColumnElement[bool]] = []
        if self.actor:
            name, wanted = sa.func.lower(audit.c.actor), self.actor.lower()
            conditions.append((name == wanted) | name.startswith(f"{wanted} (", autoescape=True))
        if self.action:
            conditions.append(audit.c.action == self.action)
        if self.words:
            description = sa.func.lower(audit.c.detail["description"].as_string())
            conditions.append(description.contains(self.words.lower(), autoescape=True))
        if self.item is not None:
            conditions.append(sa.or_(*(_lists(name, self.item) for name in ("ids", "like", "unlike"))))
        if self.since:
            conditions.append(audit.c.at >= self.since)
        if self.until:
            conditions.append(audit.c.at <= self.until)
        return sa.and_(sa.true(), *conditions)


def _lists(name: str, item_id: int) -> sa.ColumnElement[bool]:
    """Compares the list as text, such as ",4,17,", since SQLite and PostgreSQL share no way to look into an array."""
    text: sa.ColumnElement[str] = sa.cast(audit.c.detail[name].as_string(), sa.Text)
    for old, new in ((" ", ""), ("[", ","), ("]", ",")):
        text = sa.func.replace(text, old, new, type_=sa.Text)
    return text.contains(f",{item_id},")


def _entry(actor: str, action: str, detail: dict[str, Any]) -> dict[str, Any]:
    return {"at": now(), "actor": actor, "action": action, "detail": detail}


def record(connection: sa.Connection, actor: str, action: str, **detail: Any) -> None:
    """Record a change in the transaction that makes it."""
    connection.execute(audit.insert(), _entry(actor, action, detail))


class Audit:
    """Records searches and viewings without making each wait for the disk. Its owner calls `flush` often."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[dict[str, Any]] = []
        self._flushing, self._viewing = threading.Lock(), threading.Lock()
        # When each recent viewing was noted, oldest first.
        self._viewed: OrderedDict[tuple[str, int, str], float] = OrderedDict()

    def note(self, actor: str, action: str, **detail: Any) -> None:
        if len(self._waiting) >= MOST_WAITING:
            raise UnavailableError("This cannot be put on record, so it is refused. Is the disk full?")
        self._waiting.append(_entry(actor, action, detail))

    def note_viewing(self, actor: str, item_id: int, part: str) -> None:
        with self._viewing:
            moment = time.monotonic()
            while self._viewed and next(iter(self._viewed.values())) <= moment - VIEWING_SECONDS:
                self._viewed.popitem(last=False)
            if (viewing := (actor, item_id, part)) not in self._viewed:
                self.note(actor, "view", ids=[item_id], part=part)
                self._viewed[viewing] = moment

    def flush(self) -> None:
        with self._flushing:
            if entries := self._waiting[:]:
                with self._database.write() as (connection, _):
                    connection.execute(audit.insert(), entries)
                del self._waiting[: len(entries)]

    def entries(self, wanted: AuditFilter, limit: int, cursor: int | None) -> Page:
        self.flush()
        return self._database.page(audit, wanted.condition(), limit, cursor)
