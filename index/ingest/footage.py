"""Adds the passers-by of a video, one item each. However it is interrupted, it ends with those of an unbroken run."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import IO, Any

import sqlalchemy as sa
from pydantic import ValidationError

from index.ingest.finding import Finder
from index.ingest.frames import VideoError
from index.ingest.growing import GrowingFile
from index.ingest.keeping import QUICK_STEP_SECONDS, Keeper, Stored, Stretch
from index.ingest.likeness import model_likeness
from index.ingest.pictures import Outcome, storable_name
from index.ingest.sampling import Sampler
from index.ingest.saved import Saved
from index.ingest.video import Video
from index.ingest.views import without_repeats
from index.ingest.watching import STEP_SECONDS, Passer, Watch, Watcher
from index.parts import Parts
from index.store import recordings
from index.store.database import Row
from index.store.pairs import Metadata
from index.store.schema import footage, items
from models.support.errors import ConflictError, NotFoundError
from models.support.progress import Report

CHECKPOINT_SECONDS, MOST_WAITING = 3, 32
# This near to the end of a file that is being written, people are stored as on a stream. Its checkpoint, which takes
# megabytes, is then written only for someone new, or this often.
_NEAR_SECONDS, _LIVE_CHECKPOINT_SECONDS = 6, 60
# A file is read so quickly that someone who walks will soon have left, and storing them twice would be a waste.
_WAIT_IF_WALKING_SECONDS = 60
# Tracks are read one after another, and a position in the file counts this many seconds for each one before.
_TRACK_SPAN = 1e10
# How long version 0.3.0 waited before it stored someone who had gone.
_LATE_SECONDS = 6


class Checkpoint(Saved):
    track: int = 0
    watch: Watch = Watch()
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
    # For a file in a watched folder. Its place is kept at its end, in case more is written.
    growing: GrowingFile | None = None
    # The caller's own, for its recording.
    metadata: Metadata | None = None


@dataclass
class FootageOutcome(Outcome):
    """`error` beside "added" says where the video is damaged."""

    seconds_read: float = 0
    captured_at: datetime | None = None


Guard = Callable[[sa.Connection, FootageOutcome | None], None]


def add_footage(parts: Parts, video: Footage, actor: str | None, report: Report, guard: Guard) -> FootageOutcome:
    """`guard` runs in each transaction, and is given the outcome in the last. Raising calls that one off."""
    key = video.key
    assert key
    video.file.seek(0)
    with Video(video.file, video.growing) as opened:
        with parts.database.write() as (connection, _):
            ids, begun = _ids(connection, key), connection.execute(sa.select(footage).filter_by(upload=key)).first()
            if ids and not begun:
                # Another process has finished it a moment ago.
                guard(connection, outcome := FootageOutcome(storable_name(video.filename), "duplicate", ids))
                return outcome
            row: dict[str, Any] = begun._asdict() if begun else {"upload": key, "seconds": -1}
            connection.execute(footage.delete().filter_by(upload=key))
            connection.execute(footage.insert(), row | {"job": video.job})
        state, stored = _restored(row.get("checkpoint")), Stored.model_validate_json(row.get("stored") or "{}")
        start = video.captured_at or opened.recorded_at(video.filename, video.zone)
        keeper = Keeper(parts, _OneRecording(key, start), stored, actor)
        return _Reading(keeper, video, opened, key, start, state, row["seconds"], guard).run(report)


def begin_at(connection: sa.Connection, key: str, seconds: float) -> None:
    """Have a new recording leave out what comes before."""
    state = Checkpoint(watch=Watch(sampler=Sampler(seconds=seconds)))
    connection.execute(footage.insert(), {"upload": key, "seconds": seconds, "checkpoint": state.model_dump_json()})


def _ids(connection: sa.Connection, key: str) -> list[int]:
    return list(connection.scalars(sa.select(items.c.id).filter_by(upload=key).order_by(items.c.id)))


def _restored(checkpoint: str | None) -> Checkpoint:
    """A checkpoint holds frames, so it may have been dropped. It may also be another version's."""
    with suppress(ValidationError):
        return Checkpoint.model_validate_json(checkpoint or "{}")
    return Checkpoint()


@dataclass(frozen=True)
class _OneRecording:
    key: str
    start: datetime | None

    def stretch(self, passer: Passer) -> Stretch:
        return Stretch(0, self.start)

    def recording(self, connection: sa.Connection, stretch: Stretch) -> Row:
        if not (recording := recordings.by_key(connection, self.key)):
            raise NotFoundError("The recording was erased while it was being read.")
        if self.start and not recording.captured_at:
            return recordings.update(connection, recording.id, captured_at=self.start)
        return recording


@dataclass
class _Reading:
    """Up to `saved_until`, everyone is stored already. A state that is behind it catches up without storing them."""

    keeper: Keeper
    footage: Footage
    video: Video
    key: str
    start: datetime | None
    state: Checkpoint
    saved_until: float
    guard: Guard
    checkpoint_at: float = field(default_factory=time.monotonic)

    def run(self, report: Report) -> FootageOutcome:
        state, tracks, ready, saved_at = self.state, self.video.tracks, list[Passer](), time.monotonic()
        parts, growing = self.keeper.parts, self.footage.growing
        report("loading the detector", 0, 1)
        # The model loads on another core meanwhile. If it fails, it will again when it is needed.
        parts.decoders.submit(lambda: parts.active_encoder().warm_up_images())
        finder, turns = Finder.of(parts), self.footage.rotate // 90
        likeness = model_likeness(parts.active_encoder, self.keeper.recent)
        late_from = self.saved_until - _LATE_SECONDS if self._was_stored_late() else None
        # What was missing from a growing file may have been written since.
        self.video.damage = "" if growing else state.damage
        # A file that is still growing cannot be compared to its end.
        sources = list(tracks) if growing and growing.is_live else without_repeats(tracks)
        while True:
            watcher = Watcher(finder, f"{self.key}/{state.track}", state.watch, turns, likeness=likeness)
            before = sum(track.seconds for track in tracks[: state.track])
            for passers in watcher.steps(sources[state.track]):
                ready += self._not_yet_stored(passers, late_from)
                live = bool(growing and growing.is_live and growing.seconds_unread(state.watch.seconds) < _NEAR_SECONDS)
                watcher.step_seconds = QUICK_STEP_SECONDS if live else STEP_SECONDS
                in_view = watcher.in_view(0 if live else _WAIT_IF_WALKING_SECONDS)
                everyone, waited = ready + self._not_yet_stored(in_view, late_from), time.monotonic() - saved_at
                if live:
                    due = self._checkpoint_is_old() or self.keeper.has_news(state.watch, everyone)
                else:
                    due = waited > CHECKPOINT_SECONDS or len(ready) >= MOST_WAITING
                if due and state.position > self.saved_until:
                    self._save(everyone, briefly=live)
                    ready, saved_at = [], time.monotonic()
                done = before + state.watch.seconds
                report("finding people", int(done), int(max(sum(track.seconds for track in tracks), done)))
            if state.track + 1 >= len(tracks):
                break
            ready += self._not_yet_stored(watcher.finish(), late_from, ending=True)
            left = state.watch
            state.track, state.watch = state.track + 1, Watch(joined=left.joined, mistaken=left.mistaken)
        if self.video.read_until is None:
            raise VideoError("No frame of the video can be decoded.")
        unfinished = state.model_dump_json() if growing else None
        outcome = FootageOutcome(storable_name(self.footage.filename), "added")
        outcome.seconds_read, outcome.captured_at = self.video.read_until, self.start
        self._save(ready + self._not_yet_stored(watcher.finish(), late_from, ending=True), outcome, unfinished)
        return outcome

    def _checkpoint_is_old(self) -> bool:
        return time.monotonic() - self.checkpoint_at > _LIVE_CHECKPOINT_SECONDS

    def _was_stored_late(self) -> bool:
        """Version 0.3.0, whose items have no path, stored people only once they had been gone for a while."""
        stored = self.keeper.parts.database.rows(sa.select(items.c.source).filter_by(upload=self.key))
        return bool(stored) and not any("path" in item.source for item in stored)

    def _not_yet_stored(self, passers: list[Passer], late_from: float | None, ending: bool = False) -> list[Passer]:
        """A track's end comes just after its last step, which may be the very one that was saved."""
        if late_from is not None:
            return [passer for passer in passers if passer.passage.last_seen >= late_from]
        behind = self.state.position < self.saved_until if ending else self.state.position <= self.saved_until
        return [] if behind else passers

    def _save(
        self,
        passers: Sequence[Passer],
        outcome: FootageOutcome | None = None,
        unfinished: str | None = None,
        briefly: bool = False,
    ) -> None:
        """The people and the checkpoint in one transaction, so that a kill neither loses nor doubles anyone.

        `unfinished` is the checkpoint to keep beside an outcome. `briefly` may leave an earlier one to catch up from.
        """
        state = self.state
        state.damage = self.video.damage
        if (
            not briefly
            or self._checkpoint_is_old()
            or any(p.passage.name not in self.keeper.stored.people for p in passers)
        ):
            briefly, self.checkpoint_at = False, time.monotonic()

        def checkpoint(connection: sa.Connection) -> None:
            mine = (footage.c.upload == self.key) & (footage.c.seconds == self.saved_until)
            saved = {"seconds": state.position, "stored": self.keeper.stored.model_dump_json()}
            # An erasure drops it, and so does the deletion of an item that was stored too early.
            if not (briefly and connection.scalar(sa.select(footage.c.checkpoint.is_not(None)).where(mine))):
                saved["checkpoint"] = unfinished if outcome else state.model_dump_json()
            change = footage.delete() if outcome and not unfinished else footage.update().values(saved)
            if not connection.execute(change.where(mine)).rowcount:
                raise ConflictError("The same video is being added by another process.")
            if outcome:
                outcome.ids, outcome.error = _ids(connection, self.key), self.video.damage or None
                outcome.code = "bad_video" if outcome.error else None
                if not outcome.ids:
                    outcome.status, outcome.code = "rejected", "nobody_found"
                    outcome.error = f"Nobody was found in the video. {self.video.damage}".strip()
            self.guard(connection, outcome)

        self.keeper.save(state.watch, passers, checkpoint)
        self.saved_until = state.position
