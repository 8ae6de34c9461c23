"""Reads the gallery's items."""

from collections.abc import Sequence

import sqlalchemy as sa

from index.caller import Caller
from index.store.database import Database, Page, Row, chunks
from index.store.filters import Filter
from index.store.schema import crops, items
from models.support.errors import ConflictError, NotFoundError

_BY_IDS = sa.select(items).where(items.c.id.in_(sa.bindparam("ids", expanding=True)))


def missing(item_id: int) -> NotFoundError:
    return NotFoundError(f"There is no picture {item_id}.")


def get_items(database: Database, ids: Sequence[int]) -> dict[int, Row]:
    return {item.id: item for item in database.rows(_BY_IDS, ids=ids)}


def visible_items(database: Database, caller: Caller, ids: Sequence[int]) -> dict[int, Row]:
    """Another camera's item is left out like an erased one, so that nobody can tell the two apart."""
    found = (item for some in chunks(ids) for item in get_items(database, some).values())
    return {item.id: item for item in found if caller.sees(item.camera)}


def get_item(database: Database, item_id: int) -> Row:
    if item := get_items(database, [item_id]).get(item_id):
        return item
    raise missing(item_id)


def list_items(database: Database, where: Filter, limit: int, cursor: int | None) -> tuple[Page, int]:
    """A page, and how many items pass the filter in all."""
    return database.page(items, where.condition(), limit, cursor), count_items(database, where)


def count_in(state: Row) -> int:
    """Ids and deletions are both numbered without gaps."""
    return state.last_item - state.last_deletion


def count_items(database: Database, where: Filter) -> int:
    if not where:
        return count_in(database.state())
    return database.rows(sa.select(sa.func.count()).select_from(items).where(where.condition()))[0][0]


def check_count(count: int, expected: int | None) -> None:
    """What a user confirmed must be what is changed."""
    if expected not in (None, count):
        raise ConflictError(f"Nothing was changed: {count} pictures pass the filter now, and not {expected}.")


def file_owners() -> sa.Subquery:
    """`item_id`, `name` and `kind` for each stored file that an item needs."""
    return sa.union_all(
        sa.select(items.c.id.label("item_id"), items.c.digest.label("name"), sa.literal("picture").label("kind")),
        sa.select(crops.c.item_id, crops.c.digest, sa.literal("picture")),
        sa.select(items.c.id, items.c.scene, sa.literal("scene")).where(items.c.scene.is_not(None)),
        sa.select(items.c.id, items.c.clip, sa.literal("clip")).where(items.c.clip.is_not(None)),
    ).subquery()
