"""Asking for jobs, following them and cancelling them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from index.caller import Caller, Role
from index.door.upkeep import clear_up_after
from index.parts import Parts
from index.store.database import Row
from index.store.jobs import KINDS, no_such_job, rules_of
from index.store.rights import out_of_reach
from index.store.space import release_if_full


@dataclass(frozen=True)
class Jobs:
    _parts: Parts

    def submit(self, caller: Caller, kind: str, request: dict[str, Any]) -> Row:
        caller.require(rules_of(kind).role)
        caller.require_camera(request.get("camera"))
        return self._parts.queue.submit(kind, request, caller.name)

    def get(self, caller: Caller, job_id: str) -> Row:
        caller.require(Role.editor)
        for job in self._visible(caller, [self._parts.queue.get(job_id)]):
            return job
        raise no_such_job()

    def latest(self, caller: Caller, count: int, kinds: Collection[str] | None = None) -> list[Row]:
        """Every unfinished job, and the latest `count`."""
        caller.require(Role.editor)
        allowed = [kind for kind in kinds or KINDS if caller.role.covers(rules_of(kind).role)]
        return self._visible(caller, self._parts.queue.latest(count, allowed))

    def cancel(self, caller: Caller, job_id: str) -> Row:
        """A job that has already finished stays as it is."""
        job = self.get(caller, job_id)
        release_if_full(self._parts.root)
        self._parts.queue.cancel(job.id, caller.name)
        if not job.finished_at:
            clear_up_after(self._parts, job.kind, caller.name)
        return self.get(caller, job_id)

    def counts(self) -> Sequence[Row]:
        """For the service itself: each state, with how many jobs are in it."""
        return self._parts.queue.counts()

    def _visible(self, caller: Caller, jobs: Sequence[Row]) -> list[Row]:
        """A video's job names everyone in it, so it is hidden once any of them is moved to another camera."""
        with self._parts.database.engine.connect() as connection:
            hidden = out_of_reach(connection, caller, [job.recording for job in jobs])
        return [job for job in jobs if _sees(caller, job) and job.recording not in hidden]


def _sees(caller: Caller, job: Row) -> bool:
    return job.kind in KINDS and caller.role.covers(KINDS[job.kind].role) and caller.sees(job.request.get("camera"))
