"""Clients that upload, search and delete at random, and remember what the server acknowledged."""

import io
import random
from collections import Counter
from datetime import datetime
from pathlib import Path

from benchmarks.harness import Site
from training.drawn.figure import Figure
from training.drawn.paint import paint


class Client:
    """It has a camera of its own, so it knows exactly what a search of that camera must give."""

    def __init__(self, site: Site, camera: str, seed: int, most: int) -> None:
        self.api, self.camera, self.most = site.api, camera, most
        self.rng = random.Random(f"{seed} {camera}")
        self.kept: dict[int, str] = {}
        self.ever: set[int] = set()
        # Sent, and not yet answered: after a kill, either outcome is right.
        self.adding: dict[str, bytes] = {}
        self.deleting: int | None = None
        self.counts: Counter[str] = Counter()

    def step(self) -> None:
        chance = self.rng.random()
        if chance < 0.6:
            self.search()
        elif not self.kept or (chance < 0.75 and len(self.kept) < self.most):
            self.adding = {f"{self.rng.getrandbits(64):x}.jpg": self._picture() for _ in range(self.rng.randint(1, 4))}
            self._upload(already={})
        else:
            self.deleting = self.rng.choice(list(self.kept))
            self.api.items.delete(self.deleting)
            del self.kept[self.deleting]
            self.deleting = None
            self.counts["deletions"] += 1

    def search(self) -> None:
        answer = self.api.search(Figure.invent(self.rng).caption(self.rng), cameras=[self.camera], top_k=1000)
        found = sorted((result.id, result.filename) for result in answer.results)
        assert found == sorted(self.kept.items()), f"{self.camera} expected {self.kept} and found {found}"
        self.counts["searches"] += 1

    def reconcile(self) -> None:
        """After a restart: settle what was in doubt, retry the upload, and check all the rest."""
        listed = {item.id: item.filename for item in self.api.items.all(cameras=[self.camera])}
        if self.deleting is not None and self.deleting not in listed:
            del self.kept[self.deleting]
        self.deleting = None
        arrived = {name: item_id for item_id, name in listed.items() if name in self.adding}
        assert listed == self.kept | {item_id: name for name, item_id in arrived.items()}, "lost, phantom or doubled"
        if self.adding:
            self._upload(already=arrived)
        self.search()

    def _upload(self, already: dict[str, int]) -> None:
        for outcome in self.api.add(self.adding.items(), camera=self.camera):
            name, (item_id,) = outcome.filename, outcome.ids
            assert outcome.status == ("duplicate" if name in already else "added"), outcome
            assert item_id == already.get(name, item_id) and item_id not in self.ever, f"id {item_id} was used again"
            self.kept[item_id] = name
            self.ever.add(item_id)
            self.counts["uploads"] += 1
        self.adding = {}

    def _picture(self) -> bytes:
        content = io.BytesIO()
        paint(Figure.invent(self.rng), self.rng).save(content, "JPEG")
        return content.getvalue()


class VideoClient:
    """Sends one video under camera after camera. However its job is broken off, it must give the same people."""

    def __init__(self, site: Site, video: Path) -> None:
        self.api, self.video = site.api, video
        self.counts: Counter[str] = Counter()
        self.camera, self.job_id = "unbroken", ""
        self._send()
        self.api.jobs.wait(self.job_id)
        self.expected = self._people()
        assert self.expected
        self._next()

    def step(self) -> None:
        """Once the video has been read, check and erase it, and send the next."""
        job = self.api.jobs.get(self.job_id)
        assert job.state not in ("failed", "cancelled"), job
        if job.state == "succeeded":
            assert self._people() == self.expected, f"{self.camera} gave {self._people()} and not {self.expected}"
            self.api.items.delete_matching(cameras=[self.camera])
            self.counts["videos"] += 1
            self._next()

    def cancel(self) -> None:
        """And send it again, which must go on where it stood."""
        begun = bool(self._people())
        if self.api.jobs.cancel(self.job_id).state == "cancelled":
            self.counts["cancelled with someone stored" if begun else "cancelled"] += 1
            self._send()

    def _next(self) -> None:
        self.camera = f"video-{self.counts['videos']}"
        self._send()

    def _send(self) -> None:
        self.job_id = self.api.add_video(self.video, camera=self.camera, captured_at="2027-03-01T12:00Z", wait=False).id

    def _people(self) -> list[tuple[datetime | None, datetime | None, list[int]]]:
        found = self.api.items.all(cameras=[self.camera])
        return sorted((item.captured_at, item.last_seen_at, item.source.box) for item in found if item.source)
