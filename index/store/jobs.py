"""The jobs table. A worker claims a job for a short lease and keeps renewing it, so a killed worker loses none."""

import secrets
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from index.caller import Role
from index.store import audit
from index.store.database import Database, Row
from index.store.schema import job_items, jobs, now
from models.errors import NotFoundError, PasserbyError, UnavailableError


class Rules(NamedTuple):
    role: Role  # that may ask for one, see it and cancel it
    most_unfinished: int
    # Whether several workers may each run one. Otherwise they run in turn, so that the last one asked for stands.
    parallel: bool = False
    # Whether the request may go on the audit record, which is never erased and so must hold no file's name.
    audit_request: bool = True


# Every kind of job. Each is run by the module of its name in `app/jobs`.
KINDS = {
    "retrain": Rules(Role.admin, most_unfinished=20),
    "activate": Rules(Role.admin, most_unfinished=20),
    "footage": Rules(Role.editor, most_unfinished=1000, parallel=True, audit_request=False),
}
LEASE = timedelta(seconds=8)
MOST_CRASHES = 5
_UNFINISHED = jobs.c.state.in_(("queued", "running"))


def rules_of(kind: str) -> Rules:
    if kind not in KINDS:
        raise PasserbyError(f"There is no kind of job called '{kind}'. There are: {', '.join(KINDS)}.")
    return KINDS[kind]


def no_such_job() -> NotFoundError:
    return NotFoundError("There is no such job.")


def new_job_id() -> str:
    return secrets.token_hex(8)


def _release_items(connection: sa.Connection, job_id: str) -> None:
    connection.execute(job_items.delete().where(job_items.c.job_id == job_id))


def restart_learners(connection: sa.Connection, item_ids: Sequence[int]) -> None:
    """A job that is learning from these pictures starts again without them, in a new work folder."""
    learning = jobs.c.id.in_(sa.select(job_items.c.job_id).where(job_items.c.item_id.in_(item_ids)))
    restart = jobs.update().values(state="queued", claim=None, progress=0, curves=[], generation=jobs.c.generation + 1)
    connection.execute(restart.where(learning, _UNFINISHED))


class ClaimLostError(PasserbyError):
    """The job was cancelled, restarted or taken over, and this process must leave it alone."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    token: str

    def update(self, connection: sa.Connection, **values: Any) -> None:
        mine = jobs.update().where(jobs.c.id == self.job_id, jobs.c.claim == self.token)
        if not connection.execute(mine.values(values)).rowcount:
            raise ClaimLostError("The job is no longer this worker's.")

    def finish(self, connection: sa.Connection, state: str, **values: Any) -> None:
        done = {"progress": 1.0, "stage": None} if state == "succeeded" else {}
        self.update(connection, state=state, claim=None, finished_at=now(), **done, **values)
        self.hold_items(connection, [])

    def hold_items(self, connection: sa.Connection, ids: Sequence[int]) -> None:
        """Name the pictures that the job keeps features of. Erasing one of them restarts it."""
        _release_items(connection, self.job_id)
        if ids:
            connection.execute(job_items.insert(), [{"job_id": self.job_id, "item_id": item_id} for item_id in ids])


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, kind: str, request: dict[str, Any], actor: str, job_id: str | None = None) -> Row:
        rules = rules_of(kind)
        new = {"id": job_id or new_job_id(), "kind": kind, "request": request, "actor": actor, "created_at": now()}
        start = {"state": "queued", "progress": 0.0, "curves": [], "crashes": 0, "generation": 0}
        with self._database.write() as (connection, _):
            waiting = connection.execute(
                sa.select(sa.func.count()).where(_UNFINISHED, jobs.c.kind == kind)
            ).scalar_one()
            if waiting >= rules.most_unfinished:
                raise UnavailableError(f"{waiting} such jobs are unfinished. Wait for them, or cancel some.")
            audit.record(
                connection, actor, f"request_{kind}", job=new["id"], **(request if rules.audit_request else {})
            )
            return connection.execute(jobs.insert().values(new | start).returning(jobs)).one()

    def get(self, job_id: str) -> Row:
        for job in self._database.rows(sa.select(jobs).where(jobs.c.id == job_id)):
            return job
        raise no_such_job()

    def latest(self, count: int, kinds: Sequence[str]) -> Sequence[Row]:
        """Newest first: the latest `count`, and any older ones that are unfinished."""
        newest = sa.select(jobs).where(jobs.c.kind.in_(kinds)).order_by(jobs.c.created_at.desc())
        recent = newest.with_only_columns(jobs.c.id).limit(count)
        return self._database.rows(newest.where(_UNFINISHED | jobs.c.id.in_(recent)))

    def unfinished(self) -> Sequence[Row]:
        return self._database.rows(sa.select(jobs.c.id, jobs.c.generation).where(_UNFINISHED))

    def finished(self, job_id: str) -> bool:
        return bool(self._database.rows(sa.select(jobs.c.id).where(jobs.c.id == job_id, ~_UNFINISHED)))

    def running_elsewhere(self, kinds: Sequence[str], here: Container[str]) -> bool:
        """Whether a job of these kinds runs, and none of those that do is `here`."""
        running = self._database.rows(sa.select(jobs.c.id).where(jobs.c.state == "running", jobs.c.kind.in_(kinds)))
        return bool(running) and not any(job.id in here for job in running)

    def counts(self) -> Sequence[Row]:
        return self._database.rows(sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state))

    def cancel(self, job_id: str, actor: str) -> None:
        with self._database.write() as (connection, _):
            ending = jobs.update().where(jobs.c.id == job_id, _UNFINISHED)
            if connection.execute(ending.values(state="cancelled", claim=None, finished_at=now())).rowcount:
                _release_items(connection, job_id)
                audit.record(connection, actor, "cancel_job", job=job_id)

    def claim(self, kind: str) -> Claim | None:
        free = sa.or_(jobs.c.state == "queued", sa.and_(jobs.c.state == "running", jobs.c.lease_until < now()))
        waiting = sa.select(jobs).where(jobs.c.kind == kind, free if rules_of(kind).parallel else _UNFINISHED)
        for job in self._database.rows(waiting.order_by(jobs.c.created_at).limit(1)):
            if job.state == "queued" or job.lease_until < now():
                claim = Claim(job.id, secrets.token_hex(8))
                taking = jobs.update().where(jobs.c.id == job.id, free)
                with self._database.write() as (connection, _):
                    values = {"state": "running", "claim": claim.token, "stage": None, "lease_until": now() + LEASE}
                    return claim if connection.execute(taking.values(values)).rowcount else None
        return None

    def update(self, claim: Claim, /, **values: Any) -> None:
        with self._database.write() as (connection, _):
            claim.update(connection, **values)

    def renew(self, claim: Claim) -> None:
        self.update(claim, lease_until=now() + LEASE)

    def release(self, claim: Claim) -> None:
        self.update(claim, state="queued", claim=None)

    def finish(self, claim: Claim, state: str, **values: Any) -> None:
        with self._database.write() as (connection, _):
            claim.finish(connection, state, **values)

    def crashed(self, claim: Claim, status: int) -> None:
        """The job's process died. Try again, unless it keeps dying."""
        if self.get(claim.job_id).crashes + 1 < MOST_CRASHES:
            self.update(claim, state="queued", claim=None, crashes=jobs.c.crashes + 1)
        else:
            error = f"The job's process died {MOST_CRASHES} times, last with status {status}."
            error += " It may lack memory, or be cut off from a server that it needs."
            self.finish(claim, "failed", error=error)
