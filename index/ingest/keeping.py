"""Keeps each passer-by as one item: stored soon after they come, and brought up to date until they have gone."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple, Protocol

import sqlalchemy as sa

from index.ingest.frames import VideoError
from index.ingest.recent_crops import RecentCrops
from index.ingest.saved import Saved
from index.ingest.scenes import source
from index.ingest.sightings import Scene, Sighting
from index.ingest.watching import Passer, Watch
from index.ingest.writer import file_names, insert_item, record_embedded, renew_item, write_people
from index.parts import Parts
from index.store import audit, corrections, loose, watches
from index.store.database import Row
from index.store.embeddings import Embedding
from index.store.schema import appearances, items
from index.upkeep.erasure import delete_items
from index.upkeep.sweep import sweep
from models.detection.boxes import hull
from models.encoder import Encoder

# The step for a live source. It holds two looks, which cost the detector little more than one.
QUICK_STEP_SECONDS = 0.6
# Embedding is dear, so someone who is in view gets new files only for a crop with this many times the merit.
_MUCH_BETTER = 1.4
# Most people have left after this long. Whoever has not gets all their crops and their whole clip now.
_STAYING_SECONDS = 20
# The time at which someone in view was last seen is written when it is this much later.
_PROLONG_SECONDS = 2.0


class Version(Saved):
    """What has been stored of someone."""

    merits: list[float]  # of their crops
    clip_frames: int
    # It has only their best crop.
    early: bool
    first_seen: float
    last_seen: float
    # They have been erased, or joined with someone who had been, so they get no more files.
    frozen: bool = False


class Stored(Saved):
    """By name, the stored people who are in view, or in a frame that is kept for someone who is."""

    people: dict[str, Version] = {}


class Stretch(NamedTuple):
    """Where a recording starts: in the source's seconds, and in life."""

    seconds: float
    start: datetime | None


class Recorder(Protocol):
    """What differs between a file and a stream."""

    def stretch(self, passer: Passer) -> Stretch: ...

    def recording(self, connection: sa.Connection, stretch: Stretch) -> Row:
        """The recording for a new item."""


@dataclass
class Keeper:
    """With no `actor`, nothing goes on the audit record, which would otherwise grow with every passer-by for ever."""

    parts: Parts
    recorder: Recorder
    stored: Stored
    actor: str | None
    # For a source that Passerby is behind with: everyone gets one crop, and another only if it is much better.
    hurried: bool = False
    recent: RecentCrops = field(default_factory=RecentCrops)

    def has_news(self, watch: Watch, passers: Sequence[Passer]) -> bool:
        watch.mistaken = [name for name in watch.mistaken if name in self.stored.people]
        return bool(watch.joined or watch.mistaken or self._changed(passers))

    def save(self, watch: Watch, passers: Sequence[Passer], also: Callable[[sa.Connection], None]) -> None:
        """In one transaction, at the end of which `also` runs. After a failure, the keeper must not be used again."""
        joined, mistaken, watch.joined, watch.mistaken = watch.joined, watch.mistaken, {}, []
        inherited = self._follow_joins(joined)
        passers = sorted(self._changed(passers), key=lambda passer: passer.passage.first_seen)
        pictured, encoder = [p for p in passers if self._needs_files(p)], self.parts.active_encoder()
        sightings = list(self.parts.decoders.map(lambda passer: self._sighting(passer, encoder), pictured))

        def record(connection: sa.Connection, current: Row, made: Iterator[Embedding]) -> bool:
            for name in inherited:
                connection.execute(items.update().filter_by(track=name).values(track=joined[name]))
            theirs = _items_of(connection, self.stored.people)
            erased = self.stored.people.keys() - theirs.keys()
            self._write(connection, current, zip(pictured, sightings, made, strict=True), theirs)
            self._prolong(connection, passers, theirs)
            # Someone may have been erased while a frame that shows them was waiting here.
            unwanted = erased | {name for name, earlier in joined.items() if earlier in erased}
            painting = appearances.update().where(appearances.c.track.in_(unwanted)).values(erased=True)
            to_paint = bool(unwanted and connection.execute(painting).rowcount)
            for name, earlier in joined.items():
                self._join(connection, name, earlier)
            for item in _items_of(connection, mistaken).values():
                self._withdraw(connection, item.id)
            kept = watch.names() - ({*joined, *mistaken} - erased)
            self.stored.people = {name: version for name, version in self.stored.people.items() if name in kept}
            also(connection)
            return to_paint or any(sighting.track in erased for sighting in sightings)

        if write_people(self.parts, sightings, record, self.recent.encode):
            sweep(self.parts)

    def _changed(self, passers: Sequence[Passer]) -> list[Passer]:
        def seen_since(passer: Passer) -> bool:
            longer = passer.passage.last_seen - self.stored.people[passer.passage.name].last_seen
            return passer.gone or longer >= _PROLONG_SECONDS

        return [passer for passer in passers if self._needs_files(passer) or seen_since(passer)]

    def _needs_files(self, passer: Passer) -> bool:
        if not (before := self.stored.people.get(passer.passage.name)):
            return True
        now = _version(passer, self.hurried)
        if before.frozen or (now.merits, now.clip_frames) == (before.merits, before.clip_frames):
            return False
        much_better = now.merits[0] > _MUCH_BETTER * before.merits[0]
        if self.hurried:
            return passer.gone and much_better
        return passer.gone or much_better or (before.early and not now.early)

    def _follow_joins(self, joined: dict[str, str]) -> list[str]:
        """Gives the names whose item goes on under the earlier name, which had none."""
        people, inherited = self.stored.people, []
        if people.keys().isdisjoint(joined):
            return []
        with self.parts.database.engine.connect() as connection:
            erased = people.keys() - _items_of(connection, people).keys()
        for name, earlier in joined.items():
            if name in people and earlier not in people:
                people[earlier] = people.pop(name)
                inherited.append(name)
            elif name in people:
                people[earlier].frozen |= name in erased or people[name].frozen
        return inherited

    def _write(
        self,
        connection: sa.Connection,
        current: Row,
        people: Iterator[tuple[Passer, Sighting, Embedding]],
        theirs: dict[str, Row],
    ) -> None:
        ids, added = count(current.last_item + 1), dict[int, Embedding]()
        for passer, sighting, made in people:
            name = passer.passage.name
            if name in theirs:
                renew_item(connection, current, theirs[name].id, sighting, made)
                connection.execute(items.update().filter_by(id=theirs[name].id).values(source=sighting.source))
            elif name in self.stored.people:
                loose.note(connection, file_names([sighting]))  # they have been erased
            else:
                recording = self.recorder.recording(connection, self.recorder.stretch(passer))
                added[insert_item(connection, next(ids), recording, sighting, made)] = made
            version = _version(passer, self.hurried)
            if before := self.stored.people.get(name):
                version.first_seen, version.frozen = before.first_seen, name not in theirs
            self.stored.people[name] = version
        if added:
            record_embedded(connection, current, added)
            if self.actor:
                audit.record(connection, self.actor, "upload", ids=list(added))

    def _prolong(self, connection: sa.Connection, passers: Sequence[Passer], theirs: dict[str, Row]) -> None:
        changed = []
        for passer in passers:
            passage, version = passer.passage, self.stored.people[passer.passage.name]
            if item := theirs.get(passage.name):
                this, movement = items.c.id == item.id, _movement(passer, self.recorder.stretch(passer))
                # Counted from the item's own time, which may have been corrected meanwhile.
                times = {
                    "captured_at": later(item.captured_at, passage.first_seen - version.first_seen),
                    "last_seen_at": later(item.captured_at, passage.last_seen - version.first_seen),
                }
                placed = connection.scalar(sa.select(items.c.source).where(this))
                connection.execute(items.update().where(this).values(source=placed | movement, **times))
                changed.append(item.id)
            version.first_seen, version.last_seen = passage.first_seen, passage.last_seen
        corrections.record(connection, changed)

    def _join(self, connection: sa.Connection, name: str, earlier: str) -> None:
        _rename(connection, name, earlier)
        both = _items_of(connection, [name, earlier])
        if name in both:
            if earlier in both:
                watches.carry_over(connection, both[name].id, both[earlier].id)
            self._withdraw(connection, both[name].id)

    def _withdraw(self, connection: sa.Connection, item_id: int) -> None:
        # Without its name, so that it is not painted out of other people's scenes as the erased are.
        connection.execute(items.update().filter_by(id=item_id).values(track=None))
        # Not under the name of whoever sent the video, who erased nobody.
        delete_items(connection, [item_id], "passerby")

    def _sighting(self, passer: Passer, encoder: Encoder) -> Sighting:
        passage, still, stretch = passer.passage, passer.still, self.recorder.stretch(passer)
        assert passage.still
        place = source(passage.box, still.size, still.original_size) | {"seconds": _within(stretch, still.seconds)}
        return Sighting.of(
            list(dict.fromkeys(content for _, content in passage.crops[: len(_version(passer, self.hurried).merits)])),
            encoder,
            captured_at=later(stretch.start, _within(stretch, passage.first_seen)),
            last_seen_at=later(stretch.start, _within(stretch, passage.last_seen)),
            track=passage.name,
            scene=Scene(passage.still, still.content, still.boxes),
            source=place | _movement(passer, stretch),
            clip=passage.clip.mp4(passer.seen_until),
        )


def _items_of(connection: sa.Connection, names: Collection[str]) -> dict[str, Row]:
    theirs = sa.select(items.c.id, items.c.track, items.c.captured_at).where(items.c.track.in_(names))
    return {item.track: item for item in connection.execute(theirs)} if names else {}


def _rename(connection: sa.Connection, name: str, earlier: str) -> None:
    """A stored frame that kept someone under the name that they lost would escape their erasure."""
    for row in connection.execute(appearances.delete().filter_by(track=name).returning(appearances)).all():
        beside = appearances.delete().filter_by(scene=row.scene, track=earlier).returning(appearances)
        other = connection.execute(beside).first() or row
        both = {"box": hull(row.box, other.box), "erased": row.erased or other.erased}
        connection.execute(appearances.insert(), {"scene": row.scene, "track": earlier} | both)


def _version(passer: Passer, hurried: bool) -> Version:
    passage = passer.passage
    early = hurried or (not passer.gone and passage.last_seen - passage.first_seen < _STAYING_SECONDS)
    return Version(
        merits=[merit for merit, _ in passage.crops[: 1 if early else None]],
        clip_frames=sum(clock <= passer.seen_until for clock, _ in passage.clip.frames),
        early=early,
        first_seen=passage.first_seen,
        last_seen=passage.last_seen,
    )


def _within(stretch: Stretch, seconds: float) -> float:
    return round(seconds - stretch.seconds, 3)


def _movement(passer: Passer, stretch: Stretch) -> dict[str, Any]:
    passage, (width, height) = passer.passage, passer.still.original_size
    return {
        "first_seen": _within(stretch, passage.first_seen),
        "last_seen": _within(stretch, passage.last_seen),
        "path": [[_within(stretch, seconds), round(x * width), round(y * height)] for seconds, x, y in passage.path],
    }


def later(start: datetime | None, seconds: float) -> datetime | None:
    try:
        return start and start + timedelta(seconds=seconds)
    except OverflowError:
        raise VideoError("The video would end after the year 9999. Check its time.") from None
