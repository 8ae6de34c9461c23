"""What a job's code is given."""

import time
from typing import Any

from app.jobs.queue import Claim
from app.service import Service

REPORT_SECONDS = 0.5


class Context:
    def __init__(self, service: Service, claim: Claim) -> None:
        self.service, self.claim = service, claim
        self.job = service.jobs.get(claim.job_id)
        self.work = service.gallery.work_folder(self.job.id, self.job.generation)
        self._stage, self._reported = "", 0.0

    def report(self, stage: str, done: int, total: int) -> None:
        """Raises once the job is no longer this process's."""
        if stage != self._stage or time.monotonic() - self._reported > REPORT_SECONDS:
            self.update(stage=stage, progress=done / max(total, 1))
            self._stage, self._reported = stage, time.monotonic()

    def update(self, **values: Any) -> None:
        self.service.jobs.update(self.claim, **values)
