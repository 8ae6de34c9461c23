"""Adds the passers-by of a video, one item each. It resumes from its last checkpoint."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import IO

import numpy as np
import sqlalchemy as sa

from index.gallery import Gallery
from index.ingest.pictures import EXISTING, Accepted, Outcome, storable_name, upload_key
from index.ingest.scenes import source
from index.ingest.sightings import Scene, Sighting
from index.ingest.tracking import Track, Tracker
from index.ingest.video import Video, VideoError
from index.ingest.writer import store_people
from index.store.schema import appearances, footage, items
from index.upkeep.sweep import sweep
from models.detection.detector import FRAME_PIXELS, LIKELY
from models.encoder import Encoder
from models.errors import ConflictError
from models.progress import Report, silent

CHECKPOINT_SECONDS, MOST_WAITING = 5, 32
# A frame is still unless this many pixels of its glimpse have changed by this much.
_MOVED_PIXELS, _MOVED_LEVELS = 12, 16


class Checkpoint(Tracker):
    # Stored people who are also in the frames that tracks still hold.
    stored: set[str] = set()


@dataclass(frozen=True)
class Footage:
    filename: str
    file: IO[bytes]
    camera: str | None = None
    captured_at: datetime | None = None
    job: str | None = None


@dataclass
class FootageOutcome(Outcome):
    """`error` beside "added" says where the video is damaged."""

    seconds_read: float = 0


def add_footage(
    gallery: Gallery,
    video: Footage,
    actor: str,
    report: Report = silent,
    guard: Callable[[sa.Connection, FootageOutcome | None], None] = lambda connection, outcome: None,
) -> FootageOutcome:
    """`guard` runs in each transaction, and is given the outcome in the last. Raising calls that one off."""
    key = upload_key(hashlib.file_digest(video.file, "sha256").hexdigest(), video.camera, video.captured_at)  # type: ignore[call-overload]
    video.file.seek(0)
    with Video(video.file) as opened:
        with gallery.database.write() as (connection, _):
            ids, begun = _ids(connection, key), connection.execute(sa.select(footage).filter_by(upload=key)).first()
            if ids and not begun:
                guard(connection, outcome := FootageOutcome(storable_name(video.filename), "duplicate", ids))
                return outcome
            state = Checkpoint(seconds=begun.seconds if begun and ids else -1)
            if begun and begun.checkpoint:
                state = Checkpoint.model_validate_json(begun.checkpoint)
            connection.execute(footage.delete().filter_by(upload=key))
            connection.execute(footage.insert(), {"upload": key, "job": video.job} | _saved(state))
        return _Reading(gallery, video, opened, key, state, actor, guard).run(report)


def _ids(connection: sa.Connection, key: str) -> list[int]:
    return list(connection.scalars(EXISTING, {"upload": key}))


def _saved(state: Checkpoint) -> dict[str, object]:
    return {"seconds": state.seconds, "checkpoint": state.model_dump_json()}


@dataclass
class _Reading:
    gallery: Gallery
    footage: Footage
    video: Video
    key: str
    state: Checkpoint
    actor: str
    guard: Callable[[sa.Connection, FootageOutcome | None], None]

    def run(self, report: Report) -> FootageOutcome:
        state, gone, examined = self.state, list[Track](), None
        self._saved_until, saved_at = state.seconds, time.monotonic()
        report("loading the detector", 0, 1)
        detector = self.gallery.detector()
        for frame in self.video.frames(state.seconds):
            glimpse = frame.glimpse()
            if examined is not None and (np.abs(glimpse - examined) > _MOVED_LEVELS).sum() < _MOVED_PIXELS:
                state.stand_still(frame.seconds)
            else:
                examined, picture = glimpse, frame.picture()
                state.see(picture, frame.size, detector.people(picture, FRAME_PIXELS, LIKELY), frame.seconds)
            gone += state.leave()
            if len(gone) >= MOST_WAITING or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._save(gone)
                gone, saved_at = [], time.monotonic()
            report("finding people", int(frame.seconds), int(max(self.video.seconds, frame.seconds)))
        if state.seconds < 0:
            raise VideoError("No frame of the video can be decoded.")
        outcome = FootageOutcome(storable_name(self.footage.filename), "added", seconds_read=self.video.read_until)
        self._save(gone + state.leave(everyone=True), outcome)
        return outcome

    def _save(self, gone: list[Track], outcome: FootageOutcome | None = None) -> None:
        """The people and the checkpoint in one transaction, so that a kill neither loses nor doubles anyone."""
        state, encoder = self.state, self.gallery.live.encoder(self.gallery.database.state().fingerprint)
        earlier, held = state.stored, {name for track in state.tracks if track.still for name in track.still.boxes}
        state.stored = (earlier | {track.name for track in gone}) & held

        def checkpoint(connection: sa.Connection) -> None:
            mine = (footage.c.upload == self.key) & (footage.c.seconds == self._saved_until)
            change = footage.delete() if outcome else footage.update().values(_saved(state))
            if not connection.execute(change.where(mine)).rowcount:
                raise ConflictError("The same video is being added by another process.")
            # Someone may have been erased while a frame that shows them was waiting here.
            erased = earlier - set(connection.scalars(sa.select(items.c.track).where(items.c.track.in_(earlier))))
            connection.execute(appearances.update().where(appearances.c.track.in_(erased)).values(erased=True))
            if outcome:
                outcome.ids, outcome.error = _ids(connection, self.key), self.video.damage or None
                if not outcome.ids:
                    outcome.status, outcome.error = (
                        "rejected",
                        f"Nobody was found in the video. {self.video.damage}".strip(),
                    )
            self.guard(connection, outcome)

        people = [self._person(track, encoder) for track in sorted(gone, key=lambda track: track.first_seen)]
        new = Accepted(storable_name(self.footage.filename), self.footage.camera, self.key, people, in_parts=True)
        store_people(self.gallery, [new], self.actor, checkpoint)
        self._saved_until = state.seconds
        if earlier and gone:
            sweep(self.gallery)

    def _person(self, track: Track, encoder: Encoder) -> Sighting:
        still = track.still
        assert still
        times = {"seconds": still.seconds, "first_seen": track.first_seen, "last_seen": track.last_seen}
        start = self.footage.captured_at or self.video.recorded_at
        return Sighting.of(
            list(dict.fromkeys(content for _, content in track.crops)),
            encoder,
            captured_at=_later(start, track.first_seen),
            last_seen_at=_later(start, track.last_seen),
            track=track.name,
            scene=Scene(still.name, still.content, still.boxes),
            source=source(still.boxes[track.name], still.size, still.original_size) | times,
        )


def _later(start: datetime | None, seconds: float) -> datetime | None:
    try:
        return start and start + timedelta(seconds=seconds)
    except OverflowError:
        raise VideoError("The video would end after the year 9999. Check its time.") from None
