"""Adds the passers-by of a video, one item each. However it is interrupted, it ends with those of an unbroken run."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import IO, Any

import sqlalchemy as sa
from pydantic import ValidationError

from index.ingest.frames import VideoError
from index.ingest.pictures import Accepted, Outcome, storable_name
from index.ingest.saved import Saved
from index.ingest.scenes import source
from index.ingest.sightings import Scene, Sighting
from index.ingest.video import Video
from index.ingest.watching import STAY_SECONDS, Passer, Watch, Watcher
from index.ingest.writer import store_people
from index.parts import Parts
from index.store import corrections
from index.store.schema import appearances, footage, items
from index.upkeep.sweep import sweep
from models.encoder import Encoder
from models.support.errors import ConflictError
from models.support.progress import Report

CHECKPOINT_SECONDS, MOST_WAITING = 3, 32
# Tracks are read one after another, and a position in the file counts this many seconds for each one before.
_TRACK_SPAN = 1e10
# How long version 0.3.0 waited before it stored someone who had gone.
_LATE_SECONDS = 6


class Checkpoint(Saved):
    track: int = 0
    watch: Watch = Watch()
    # Stored people who are still in view, or in the frames that are being kept for others.
    stored: set[str] = set()
    damage: str = ""

    @property
    def position(self) -> float:
        return self.track * _TRACK_SPAN + self.watch.seconds


@dataclass(frozen=True)
class Footage:
    filename: str
    file: IO[bytes]
    camera: str | None = None
    captured_at: datetime | None = None
    # The gallery fills in the rest.
    job: str | None = None
    key: str | None = None
    # For times that state no offset. Without one, they are in this machine's zone.
    zone: tzinfo | None = None
    # Degrees clockwise that make the camera's frames upright.
    rotate: int = 0


@dataclass
class FootageOutcome(Outcome):
    """`error` beside "added" says where the video is damaged."""

    seconds_read: float = 0
    captured_at: datetime | None = None


Guard = Callable[[sa.Connection, FootageOutcome | None], None]


def add_footage(parts: Parts, video: Footage, actor: str, report: Report, guard: Guard) -> FootageOutcome:
    """`guard` runs in each transaction, and is given the outcome in the last. Raising calls that one off."""
    key = video.key
    assert key
    video.file.seek(0)
    with Video(video.file) as opened:
        with parts.database.write() as (connection, _):
            ids, begun = _ids(connection, key), connection.execute(sa.select(footage).filter_by(upload=key)).first()
            if ids and not begun:
                # Another process has finished it a moment ago.
                guard(connection, outcome := FootageOutcome(storable_name(video.filename), "duplicate", ids))
                return outcome
            row: dict[str, Any] = (
                {"seconds": begun.seconds, "checkpoint": begun.checkpoint} if begun else {"seconds": -1}
            )
            connection.execute(footage.delete().filter_by(upload=key))
            connection.execute(footage.insert(), {"upload": key, "job": video.job} | row)
        state = _restored(row.get("checkpoint"))
        start = video.captured_at or opened.recorded_at(video.filename, video.zone)
        return _Reading(parts, video, opened, key, start, state, row["seconds"], actor, guard).run(report)


def _ids(connection: sa.Connection, key: str) -> list[int]:
    return list(connection.scalars(sa.select(items.c.id).filter_by(upload=key).order_by(items.c.id)))


def _restored(checkpoint: str | None) -> Checkpoint:
    """A checkpoint holds frames, so it may have been dropped. It may also be another version's."""
    with suppress(ValidationError):
        return Checkpoint.model_validate_json(checkpoint or "{}")
    return Checkpoint()


@dataclass
class _Reading:
    """Up to `saved_until`, everyone is stored already. A state that is behind it catches up without storing them."""

    parts: Parts
    footage: Footage
    video: Video
    key: str
    start: datetime | None
    state: Checkpoint
    saved_until: float
    actor: str
    guard: Guard

    def run(self, report: Report) -> FootageOutcome:
        state, tracks, ready, saved_at = self.state, self.video.tracks, list[Passer](), time.monotonic()
        report("loading the detector", 0, 1)
        # The model loads on another core meanwhile. If it fails, it will again when it is needed.
        self.parts.decoders.submit(self.parts.active_encoder)
        detector, late = self.parts.detector(), self._was_stored_late()
        late_from = self.saved_until - _LATE_SECONDS if late else None
        self.video.damage = state.damage
        while state.track < len(tracks):
            watcher = Watcher(detector, f"{self.key}/{state.track}", state.watch, self.footage.rotate // 90)
            watcher.stay_seconds = math.inf if late else STAY_SECONDS
            before = sum(track.seconds for track in tracks[: state.track])
            for passers in watcher.steps(tracks[state.track]):
                ready += self._not_yet_stored(passers, late_from)
                due = len(ready) >= MOST_WAITING or time.monotonic() - saved_at > CHECKPOINT_SECONDS
                if due and state.position > self.saved_until:
                    self._save(ready + watcher.staying())
                    ready, saved_at = [], time.monotonic()
                done = before + state.watch.seconds
                report("finding people", int(done), int(max(sum(track.seconds for track in tracks), done)))
            state.track, state.watch = state.track + 1, Watch()
            ready += self._not_yet_stored(watcher.finish(), late_from)
        if self.video.read_until is None:
            raise VideoError("No frame of the video can be decoded.")
        outcome = FootageOutcome(storable_name(self.footage.filename), "added")
        outcome.seconds_read, outcome.captured_at = self.video.read_until, self.start
        self._save(ready, outcome)
        return outcome

    def _was_stored_late(self) -> bool:
        """Version 0.3.0, whose items have no path, stored people only once they had been gone for a while."""
        stored = self.parts.database.rows(sa.select(items.c.source).filter_by(upload=self.key))
        return bool(stored) and not any("path" in item.source for item in stored)

    def _not_yet_stored(self, passers: list[Passer], late_from: float | None) -> list[Passer]:
        if late_from is not None:
            return [passer for passer in passers if passer.passage.last_seen >= late_from]
        if self.state.position > self.saved_until:
            return passers
        self.state.stored |= {passer.passage.name for passer in passers}
        return []

    def _save(self, passers: Sequence[Passer], outcome: FootageOutcome | None = None) -> None:
        """The people and the checkpoint in one transaction, so that a kill neither loses nor doubles anyone."""
        state, encoder = self.state, self.parts.active_encoder()
        new = sorted((p for p in passers if not p.passage.stored), key=lambda passer: passer.passage.first_seen)
        earlier, erased = state.stored, set[str]()
        state.stored = (earlier | {passer.passage.name for passer in new}) & state.watch.names()
        state.damage = self.video.damage

        def checkpoint(connection: sa.Connection) -> None:
            mine = (footage.c.upload == self.key) & (footage.c.seconds == self.saved_until)
            saved = {"seconds": state.position, "checkpoint": None if outcome else state.model_dump_json()}
            change = footage.delete() if outcome else footage.update().values(saved)
            if not connection.execute(change.where(mine)).rowcount:
                raise ConflictError("The same video is being added by another process.")
            self._prolong(connection, [passer for passer in passers if passer.passage.stored])
            # Someone may have been erased while a frame that shows them was waiting here.
            erased.update(earlier - set(connection.scalars(sa.select(items.c.track).where(items.c.track.in_(earlier)))))
            connection.execute(appearances.update().where(appearances.c.track.in_(erased)).values(erased=True))
            if outcome:
                outcome.ids, outcome.error = _ids(connection, self.key), self.video.damage or None
                if not outcome.ids:
                    outcome.status = "rejected"
                    outcome.error = f"Nobody was found in the video. {self.video.damage}".strip()
            self.guard(connection, outcome)

        sightings = list(self.parts.decoders.map(lambda passer: self._sighting(passer, encoder), new))
        accepted = Accepted(
            storable_name(self.footage.filename), self.footage.camera, self.key, sightings, in_parts=True
        )
        store_people(self.parts, [accepted], self.actor, checkpoint)
        self.saved_until = state.position
        if erased:
            sweep(self.parts)

    def _prolong(self, connection: sa.Connection, passers: Sequence[Passer]) -> None:
        """Those who were stored while still in view have been seen for longer since."""
        for passer in passers:
            theirs = items.c.track == passer.passage.name
            # Their time is counted from the item's own, which may have been corrected meanwhile.
            if item := connection.execute(sa.select(items.c.id, items.c.captured_at).where(theirs)).first():
                last_seen_at = _later(item.captured_at, passer.passage.last_seen - passer.passage.first_seen)
                connection.execute(
                    items.update().where(theirs).values(last_seen_at=last_seen_at, source=_source(passer))
                )
                corrections.record(connection, [item.id])

    def _sighting(self, passer: Passer, encoder: Encoder) -> Sighting:
        passage, still = passer.passage, passer.still
        assert passage.still
        return Sighting.of(
            list(dict.fromkeys(content for _, content in passage.crops)),
            encoder,
            captured_at=_later(self.start, passage.first_seen),
            last_seen_at=_later(self.start, passage.last_seen),
            track=passage.name,
            scene=Scene(passage.still, still.content, still.boxes),
            source=_source(passer),
            clip=passage.clip.mp4(passer.seen_until),
        )


def _source(passer: Passer) -> dict[str, Any]:
    passage, still = passer.passage, passer.still
    width, height = still.original_size
    return source(passage.box, still.size, still.original_size) | {
        "seconds": still.seconds,
        "first_seen": passage.first_seen,
        "last_seen": passage.last_seen,
        "path": [[seconds, round(x * width), round(y * height)] for seconds, x, y in passage.path],
    }


def _later(start: datetime | None, seconds: float) -> datetime | None:
    try:
        return start and start + timedelta(seconds=seconds)
    except OverflowError:
        raise VideoError("The video would end after the year 9999. Check its time.") from None
