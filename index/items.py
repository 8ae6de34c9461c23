"""Reads the gallery's items."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from index.database import Database, Page, Row
from index.schema import items
from models.errors import NotFoundError

_BY_IDS = sa.select(items).where(items.c.id.in_(sa.bindparam("ids", expanding=True)))


@dataclass(frozen=True)
class Filter:
    """Both times are inclusive. An item with no time passes no time filter."""

    cameras: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.cameras or self.since or self.until)

    def condition(self) -> sa.ColumnElement[bool]:
        conditions: list[sa.ColumnElement[bool]] = [items.c.camera.in_(self.cameras)] if self.cameras else []
        if self.since:
            conditions.append(items.c.captured_at >= self.since)
        if self.until:
            conditions.append(items.c.captured_at <= self.until)
        return sa.and_(sa.true(), *conditions)


def missing(item_id: int) -> NotFoundError:
    return NotFoundError(f"There is no picture {item_id}.")


def get_items(database: Database, ids: Sequence[int]) -> dict[int, Row]:
    return {item.id: item for item in database.rows(_BY_IDS, ids=ids)}


def get_item(database: Database, item_id: int) -> Row:
    if item := get_items(database, [item_id]).get(item_id):
        return item
    raise missing(item_id)


def list_items(database: Database, where: Filter, limit: int, cursor: int | None) -> tuple[Page, int]:
    """A page, and how many items pass the filter in all."""
    return database.page(items, where.condition(), limit, cursor), count_items(database, where)


def count_items(database: Database, where: Filter) -> int:
    return database.rows(sa.select(sa.func.count()).select_from(items).where(where.condition()))[0][0]
