"""The files that have been added, with their outcomes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from index.caller import Caller, Role
from index.door.scope import scoped
from index.parts import Parts
from index.store import jobs, recordings
from index.store.database import Row
from index.store.filters import Filter, Selection
from index.store.schema import cameras
from index.store.schema import recordings as table
from index.store.space import release_if_full
from index.upkeep.erasure import erase_matching


class Recording(NamedTuple):
    row: Row
    items: int
    job: str | None  # the latest that was to read it


@dataclass(frozen=True)
class Recordings:
    _parts: Parts

    def page(
        self,
        caller: Caller,
        where: Filter,
        kinds: Collection[str] | None,
        statuses: Collection[str] | None,
        limit: int,
        cursor: int | None,
    ) -> tuple[list[Recording], str | None]:
        """Newest first, with the cursor of the next page."""
        caller.require(Role.viewer)
        wanted = [
            column.in_(values) for column, values in ((table.c.kind, kinds), (table.c.status, statuses)) if values
        ]
        condition = sa.and_(scoped(self._parts, caller, where).recordings_condition(), *wanted)
        page = self._parts.database.page(table, condition, limit, cursor)
        return self._described(caller, page.rows), page.next_cursor

    def get(self, caller: Caller, recording_id: int) -> Recording:
        for recording in self.page(caller, Selection(recording=recording_id), None, None, 1, None)[0]:
            return recording
        raise recordings.missing(recording_id)

    def erase(self, caller: Caller, recording_id: int) -> int:
        """Its job is cancelled, and everyone in it erased. Gives their number."""
        caller.require(Role.editor)
        self.get(caller, recording_id)
        release_if_full(self._parts.root)
        for job_id in self._parts.queue.awaiting(recording_id):
            self._parts.queue.cancel(job_id, caller.name)
        return erase_matching(self._parts, scoped(self._parts, caller, Selection(recording=recording_id)), caller.name)

    def has_videos(self) -> bool:
        """For the service itself. Those of watched folders do not count, since no job reads them."""
        watched = sa.exists().where(cameras.c.name == table.c.camera, cameras.c.folder.is_not(None))
        return bool(self._parts.database.rows(sa.select(table.c.id).filter_by(kind="video").where(~watched).limit(1)))

    def _described(self, caller: Caller, rows: Sequence[Row]) -> list[Recording]:
        ids, theirs = [row.id for row in rows], scoped(self._parts, caller, Filter()).condition()
        with self._parts.database.engine.connect() as connection:
            sizes, latest = recordings.count_items(connection, ids, theirs), jobs.latest_for(connection, ids)
        return [Recording(row, sizes.get(row.id, 0), latest.get(row.id)) for row in rows]
