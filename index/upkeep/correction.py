"""Puts right the camera, the time or the detection of what was added."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from index.ingest.pictures import Outcome, contradicts, taken_again
from index.ingest.writer import store_people
from index.parts import Parts
from index.store import audit, cameras, corrections, jobs, recordings, watches
from index.store import schema as tables
from index.store.cameras import Camera
from index.store.database import Row, chunks
from index.store.filters import Selection
from index.store.items import check_count
from index.store.schema import items
from models.config import Detect
from models.support.errors import ConflictError, PasserbyError, UnavailableError

# The kinds of recording whose people are followed from frame to frame.
_MOVING = ("video", "stream")


@dataclass(frozen=True)
class Correction:
    """What is None stays as it is. There is at most one of `captured_at` and `shift`, and `detect` comes alone."""

    camera: str | None = None
    captured_at: datetime | None = None
    shift: timedelta | None = None
    detect: Detect | None = None


class Corrected(NamedTuple):
    corrected: int
    # Of the items chosen, how many had no time to shift.
    undated: int = 0
    files: Sequence[Outcome] = ()


def correct(parts: Parts, where: Selection, change: Correction, actor: str, expected: int | None = None) -> Corrected:
    """In one transaction, since a shift that was cut short could not be repeated."""
    columns = (items.c[name] for name in ("id", "recording", "camera", "captured_at"))
    offset = sa.func.coalesce(items.c.source["first_seen"].as_float(), 0).label("offset")
    leaves = items.c.source["last_seen"].as_float().label("leaves")
    with parts.database.write() as (connection, _):
        chosen = connection.execute(sa.select(*columns, offset, leaves).where(where.condition())).all()
        check_count(len(chosen), expected)
        groups: dict[int, list[Row]] = defaultdict(list, {} if where.recording is None else {where.recording: []})
        for item in chosen:
            groups[item.recording].append(item)
        look_up = cache(lambda name: cameras.look_up(parts.database, name, parts.zone))
        editor = _Editor(connection, change, look_up, by_item=where.ids is not None)
        try:
            for some in chunks(list(groups)):
                editor.apply({recording_id: groups[recording_id] for recording_id in some})
        except OverflowError:
            raise PasserbyError("The times must stay between the years 1 and 9999.") from None
        undated = sum(item.captured_at is None for item in chosen) if change.shift is not None else 0
        ids = sorted(item.id for item in chosen if change.camera or change.captured_at or item.captured_at)
        corrections.record(connection, ids)
        cameras.drop_unused(connection)
        # The record is never erased, so it says what was changed but not to what.
        changed = [name for name, value in vars(change).items() if value is not None]
        for some in chunks(ids):
            audit.record(connection, actor, "correct", ids=some, changed=changed)
        watches.after_correcting(connection, ids, actor)
    return Corrected(len(ids), undated)


def detect_again(parts: Parts, where: Selection, detect: Detect, actor: str, expected: int | None = None) -> Corrected:
    """From the stored picture or scene, file by file. One that gives nobody stays as it was, as videos do."""
    chosen = parts.database.rows(sa.select(items.c.recording, items.c.digest, items.c.scene).where(where.condition()))
    check_count(len(chosen), expected)
    outcomes = []
    for recording_id, item in {item.recording: item for item in chosen}.items():
        for recording in parts.database.rows(sa.select(tables.recordings).filter_by(id=recording_id)):
            if recording.kind in _MOVING:
                outcomes.append(Outcome(recording.filename, "rejected", error="A video is always searched for people."))
            elif contradicts(detect, recording):
                outcomes.append(_taken_again(parts, recording, item, detect, actor))
    return Corrected(sum(len(outcome.ids) for outcome in outcomes if outcome.status == "added"), files=outcomes)


def _taken_again(parts: Parts, recording: Row, item: Row, detect: Detect, actor: str) -> Outcome:
    stored = parts.storage.scene(item.scene) if item.scene else parts.storage.picture(item.digest)
    rotate = cameras.look_up(parts.database, recording.camera, parts.zone).rotate
    try:
        return store_people(parts, [taken_again(parts, recording, stored.read_bytes(), detect, rotate)], actor)[0]
    except UnavailableError:
        raise
    except (PasserbyError, FileNotFoundError) as error:
        return Outcome(recording.filename, "rejected", error=str(error), code=getattr(error, "code", "not_found"))


class _Editor:
    """`by_item` says that a new time is that of the first item chosen, and not of its video's start."""

    def __init__(
        self, connection: sa.Connection, change: Correction, look_up: Callable[[str | None], Camera], by_item: bool
    ) -> None:
        self._connection, self._change, self._look_up, self._by_item = connection, change, look_up, by_item
        self._camera = change.camera and cameras.ensure(connection, change.camera)
        self._videos = 0

    def apply(self, groups: dict[int, list[Row]]) -> None:
        connection, these = self._connection, tables.recordings.c.id.in_(groups)
        if connection.scalar(sa.select(tables.recordings.c.id).where(these, jobs.reads(tables.recordings.c.id))):
            raise ConflictError("A video among these is being read. Correct it once its job has ended.")
        files = {row.id: row for row in connection.execute(sa.select(tables.recordings).where(these))}
        if self._change.captured_at or self._change.shift is not None:
            # With no job to tell by, `passerby add` may be reading it, and would go on with the old start.
            by_command = (tables.recordings.c.status == "unfinished") & ~jobs.awaits(tables.recordings.c.id)
            if connection.scalar(sa.select(tables.recordings.c.id).where(these, by_command)):
                raise ConflictError("A video among these is unfinished. Add it to its end, and then correct its time.")
        self._videos += sum(file.kind in _MOVING for file in files.values())
        if self._change.captured_at and self._videos > 1:
            raise PasserbyError("One time cannot be the start of several videos. Shift them, or correct each alone.")
        sizes = recordings.count_items(connection, list(groups))
        new_items, new_files, keys = [], [], dict[str, int]()
        for recording_id, group in groups.items():
            whole = recording_id in files and len(group) == sizes.get(recording_id, 0)
            anchor = 0 if whole and not self._by_item else min((item.offset for item in group), default=0)
            new_items += [self._item(item, item.offset - anchor) for item in group]
            if whole:
                new_files.append(new := self._place(files[recording_id], -anchor))
                keys |= dict.fromkeys(self._keys(files[recording_id], new), recording_id)
        for table, rows in ((items, new_items), (tables.recordings, new_files)):
            if rows:
                connection.execute(table.update().where(table.c.id == sa.bindparam("which")), rows)
        recordings.add_keys(connection, keys)

    def _place(self, row: Row, seconds: float) -> dict[str, Any]:
        """The new camera and time of an item or a recording that lies `seconds` after the time that was given."""
        camera, time = self._camera or row.camera, row.captured_at
        if given := self._change.captured_at and self._look_up(camera).moment(self._change.captured_at):
            time = given + timedelta(seconds=seconds)
        elif time and self._change.shift:
            time += self._change.shift
        return {"which": row.id, "camera": camera, "captured_at": time}

    def _item(self, item: Row, seconds: float) -> dict[str, Any]:
        new = self._place(item, seconds)
        if item.leaves is None or not new["captured_at"]:
            return new | {"last_seen_at": None}
        return new | {"last_seen_at": new["captured_at"] + timedelta(seconds=item.leaves - item.offset)}

    def _keys(self, old: Row, new: dict[str, Any]) -> Sequence[str]:
        """Whoever adds the file again as it should have been added must get "duplicate"."""
        if not old.digest:
            if new["camera"] != old.camera:
                cameras.inherit_names(self._connection, new["camera"], old.camera)
            return []
        times = {None, old.captured_at, new["captured_at"]}
        return [recordings.upload_key(old.digest, new["camera"], time) for time in times]
