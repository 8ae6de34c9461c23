"""Stores the passers-by of a stream as they come. Each ten minutes in which someone passes are one recording."""

import secrets
from dataclasses import dataclass, field

import sqlalchemy as sa

from index.ingest.finding import Finder
from index.ingest.keeping import QUICK_STEP_SECONDS, Keeper, Stored, Stretch
from index.ingest.likeness import model_likeness
from index.ingest.live_camera import LiveCamera
from index.ingest.recent_crops import RecentCrops
from index.ingest.sampling import Sampler
from index.ingest.stream import SourceError, Stream
from index.ingest.watching import STEP_SECONDS, Passer, Watch, Watcher
from index.store import outages, recordings
from index.store.database import Row
from index.store.stream_urls import MASK

STRETCH_SECONDS = 600
# From this lag on, each second more makes looks this much rarer, up to a limit.
_EASY_LAG_SECONDS, _PACE_A_SECOND, _SLOWEST_PACE = 1.0, 0.5, 3.0
# Rarer looks break more tracks, so from this pace on less is spent on each passer-by too.
_HURRIED_PACE = 2.0
_NO_PASSWORD = "The URL's password is not known, since a backup leaves it out. Set the URL again."


def read_stream(live: LiveCamera) -> None:
    """Until the camera is halted. If the stream breaks first, it raises once those in view are stored."""
    parts, camera = live.parts, live.record
    if not camera.secret_url and MASK in camera.url:
        raise SourceError(_NO_PASSWORD)
    finder, watch = Finder.of(parts), Watch(sampler=Sampler.of_a_stream())
    live.warm_up()
    likeness = model_likeness(parts.active_encoder, recent := RecentCrops())
    watcher = Watcher(finder, secrets.token_hex(16), watch, camera.rotate // 90, QUICK_STEP_SECONDS, likeness)
    with Stream(camera.secret_url or camera.url, live.halted) as stream:
        stretches = _Stretches(camera.name, stream)
        keeper = Keeper(parts, stretches, Stored(), None, recent=recent)

        def keep(passers: list[Passer]) -> None:
            def note(connection: sa.Connection) -> None:
                live.require_lease(connection)
                stretches.note_length(connection, watch.seconds)
                for since, until, left_out in stream.gaps:
                    reason = None if left_out else "The camera sent no video."
                    outages.add(
                        connection, camera.folded, since, until, "overloaded" if left_out else "offline", reason
                    )
                stream.gaps.clear()

            if keeper.has_news(watch, passers) or stream.gaps:
                keeper.save(watch, passers, note)

        for gone in watcher.steps(stream):
            live.last_frame_at = live.waiting_since = stream.moment(watch.seconds)
            live.up(live.last_frame_at)
            keep(gone + watcher.in_view())
            watch.sampler.pace = min(1 + _PACE_A_SECOND * max(stream.lag - _EASY_LAG_SECONDS, 0), _SLOWEST_PACE)
            keeper.hurried = watch.sampler.pace >= _HURRIED_PACE
            watcher.step_seconds = min(QUICK_STEP_SECONDS * watch.sampler.pace**2, STEP_SECONDS)
        keep(watcher.finish())
        if stream.failure and not live.halted():
            raise stream.failure


@dataclass
class _Stretches:
    camera: str
    stream: Stream
    # By their start: the latest two, and the keys of their recordings.
    _known: dict[float, Stretch] = field(default_factory=dict)
    _keys: dict[float, str] = field(default_factory=dict)

    def stretch(self, passer: Passer) -> Stretch:
        seconds = passer.passage.first_seen // STRETCH_SECONDS * STRETCH_SECONDS
        return self._known.setdefault(seconds, Stretch(seconds, self.stream.moment(seconds)))

    def recording(self, connection: sa.Connection, stretch: Stretch) -> Row:
        assert stretch.start
        known = recordings.by_key(connection, self._keys.get(stretch.seconds, ""))
        # It may have been erased or corrected, which says nothing of those who come later.
        if known and (known.camera, known.captured_at) == (self.camera, stretch.start):
            return known
        key = self._keys[stretch.seconds] = secrets.token_hex(32)
        filename = f"live {stretch.start:%Y-%m-%d %H:%M:%S} UTC"
        return recordings.create(connection, key, "stream", self.camera, filename=filename, captured_at=stretch.start)

    def note_length(self, connection: sa.Connection, seconds: float) -> None:
        for start, key in list(self._keys.items()):
            if known := recordings.by_key(connection, key):
                recordings.update(connection, known.id, seconds_read=round(min(seconds - start, STRETCH_SECONDS), 1))
        for start in [start for start in self._known if seconds - start > 2 * STRETCH_SECONDS]:
            del self._known[start]
            self._keys.pop(start, None)
