"""Work that goes on after its request: reading a video, retraining, and switching models."""

import math
import time
from collections.abc import Sequence

from passerby.connection import Resource, segment
from passerby.errors import JobError, UnreachableError
from passerby.replies import Job, JobList

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 2
# The pause is this share of the time waited so far, so that waiting adds little to a job of any length.
_PAUSE_SHARE = 0.05


class Jobs(Resource):
    def all(self, *, kind: Sequence[str] | None = None) -> list[Job]:
        """Every unfinished job, and the latest 100."""
        return self._connection.ask(JobList, "GET", "/jobs", query={"kind": kind}).jobs

    def get(self, id: str) -> Job:
        return self._connection.ask(Job, "GET", f"/jobs/{segment(id)}")

    def cancel(self, id: str) -> Job:
        return self._connection.ask(Job, "DELETE", f"/jobs/{segment(id)}")

    def wait(self, job: Job | str, *, timeout: float = math.inf, check: bool = True) -> Job:
        """Raises `JobError` unless it succeeds within `timeout` seconds. Without `check`, gives it as it then is."""
        job = self.get(job) if isinstance(job, str) else job
        started = answered = time.monotonic()
        while not job.finished and (waited := time.monotonic() - started) < timeout:
            pause = max(_FIRST_PAUSE_SECONDS, _PAUSE_SHARE * waited)
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS, timeout - waited))
            try:
                job, answered = self.get(job.id), time.monotonic()
            except UnreachableError:
                # A job outlives a restart of the server.
                if time.monotonic() - answered > self._connection.retry_seconds:
                    raise
        if check and job.state != "succeeded":
            raise JobError.of(job)
        return job
