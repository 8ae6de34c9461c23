"""What a job's code is given."""

import time
from typing import Any

from app.service import Service
from index.caller import Caller
from index.store.jobs import Claim, rules_of

REPORT_SECONDS = 0.5


class Context:
    def __init__(self, service: Service, claim: Claim) -> None:
        self.service, self.gallery, self.claim = service, service.gallery, claim
        self.job = self.gallery.queue.get(claim.job_id)
        self.work = self.gallery.work_folder(self.job.id, self.job.generation)
        self._stage, self._reported = "", 0.0

    @property
    def caller(self) -> Caller:
        """Whoever asked for the job. Their rights were checked then."""
        return Caller(self.job.actor, rules_of(self.job.kind).role)

    def report(self, stage: str, done: int, total: int) -> None:
        """Raises once the job is no longer this process's."""
        if stage != self._stage or time.monotonic() - self._reported > REPORT_SECONDS:
            self.update(stage=stage, progress=done / max(total, 1))
            self._stage, self._reported = stage, time.monotonic()

    def update(self, **values: Any) -> None:
        self.gallery.queue.update(self.claim, **values)

    def finish(self, state: str, **values: Any) -> None:
        self.gallery.queue.finish(self.claim, state, **values)
