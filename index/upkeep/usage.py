"""How much of the disk each camera's items take, and how much is left."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from index.parts import Parts
from index.store.database import Database
from index.store.files import Bucket, Storage
from index.store.items import file_owners
from index.store.schema import cameras, items, regions, vectors
from index.store.space import Room, room_for_cameras

_MEASURED_AT_ONCE = 2000
_MANY_ITEMS, _SHARE_OF_TIME = 20_000, 0.01


class Usage(NamedTuple):
    items: int = 0
    bytes: int = 0


class Meter:
    """Adding up a large gallery takes a while, and open pages keep asking, so a slow answer is used again."""

    def __init__(self) -> None:
        self._usage: dict[str, Usage] = {}
        self._good_until = -math.inf

    def usage(self, database: Database) -> dict[str, Usage]:
        """By the camera's name."""
        if (started := time.monotonic()) >= self._good_until:
            totals = sa.select(items.c.camera, sa.func.count(), sa.func.sum(items.c.size))
            rows = database.rows(totals.where(items.c.camera.is_not(None)).group_by(items.c.camera))
            self._usage = {name: Usage(count, int(size or 0)) for name, count, size in rows}
            if sum(usage.items for usage in self._usage.values()) > _MANY_ITEMS:
                self._good_until = started + (time.monotonic() - started) / _SHARE_OF_TIME
        return self._usage


def room_in(parts: Parts, keep_free_gb: float | None) -> Room:
    """A bucket has no size."""
    folders = [parts.root] if isinstance(parts.storage, Bucket) else [parts.root, parts.storage.root]
    return room_for_cameras(folders, keep_free_gb)


def measure_older_items(database: Database, storage: Storage) -> None:
    """Passerby 0.3 and earlier recorded no sizes. Each call measures some."""
    unmeasured = sa.select(items.c.id).where(items.c.camera.in_(sa.select(cameras.c.name)), items.c.size.is_(None))
    sizes = {row.id: 0 for row in database.rows(unmeasured.limit(_MEASURED_AT_ONCE))}
    if not sizes:
        return
    owners = file_owners()
    # A scene that several items share counts for the first.
    first = sa.select(sa.func.min(items.c.id)).where(items.c.scene == owners.c.name).scalar_subquery()
    theirs = sa.select(owners).where(
        owners.c.item_id.in_(sizes), (owners.c.kind != "scene") | (owners.c.item_id == first)
    )
    for file in database.rows(theirs):
        sizes[file.item_id] += _size(storage.file(file.name, file.kind))
        sizes[file.item_id] += _size(storage.thumbnail(file.name)) if file.kind == "picture" else 0
    for column in (vectors.c.vector, regions.c.regions):
        item_id = column.table.c.item_id
        for row in database.rows(sa.select(item_id, sa.func.length(column)).where(item_id.in_(sizes))):
            sizes[row[0]] += row[1]
    with database.write() as (connection, _):
        measured = [{"which": item_id, "size": size} for item_id, size in sizes.items()]
        connection.execute(items.update().where(items.c.id == sa.bindparam("which")), measured)


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0
