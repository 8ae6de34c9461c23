"""The jobs table. A worker claims a job for a short lease and keeps renewing it, so a killed worker loses none."""

import secrets
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from index.caller import Role
from index.store import audit, recordings
from index.store.database import Database, Row, chunks
from index.store.schema import job_items, jobs, now
from models.support.errors import NotFoundError, PasserbyError, UnavailableError


class Rules(NamedTuple):
    role: Role  # that may ask for one, see it and cancel it
    most_unfinished: int
    # Whether several workers may each run one. Otherwise they run in turn, so that the last one asked for stands.
    parallel: bool = False
    # Whether the request may go on the audit record, which is never erased and so must hold no file's name.
    audit_request: bool = True
    # Whether it may change the active model.
    switches: bool = False
    # Whether its process is kept for the next job, with its models loaded.
    stays_warm: bool = False


# Every kind of job. Each is run by the module of its name in `app/jobs`.
KINDS = {
    "retrain": Rules(Role.admin, most_unfinished=20, switches=True),
    "activate": Rules(Role.admin, most_unfinished=20, switches=True),
    "footage": Rules(Role.editor, most_unfinished=1000, parallel=True, audit_request=False, stays_warm=True),
}
LEASE = timedelta(seconds=8)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=3), timedelta(seconds=30)
MOST_CRASHES = 5
_REQUEUED: dict[str, Any] = {"state": "queued", "claim": None, "lease_until": None}
_NO_VIDEO = {"filename": "", "camera": None, "start": None}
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


def _ended(connection: sa.Connection, job_id: str) -> None:
    _release_items(connection, job_id)
    job = connection.execute(sa.select(jobs.c.state, jobs.c.error, jobs.c.recording).filter_by(id=job_id)).one()
    if job.recording and job.state != "succeeded" and not connection.scalar(sa.select(awaits(job.recording))):
        recordings.stopped(connection, job.recording, job.state, job.error)
    if not job.recording:
        # Passerby 0.3 or earlier left it waiting. With no recording, no erasure would reach its video's name.
        connection.execute(jobs.update().filter_by(id=job_id, kind="footage").values(request=_NO_VIDEO))


def enqueue(connection: sa.Connection, kind: str, request: dict[str, Any], actor: str, **values: Any) -> Row:
    rules = rules_of(kind)
    waiting = connection.execute(sa.select(sa.func.count()).where(_UNFINISHED, jobs.c.kind == kind)).scalar_one()
    if waiting >= rules.most_unfinished:
        raise UnavailableError(f"{waiting} such jobs are unfinished. Wait for them, or cancel some.")
    values |= {"kind": kind, "request": request, "actor": actor, "created_at": now()}
    values |= {"state": "queued", "progress": 0.0, "curves": [], "crashes": 0, "generation": 0}
    job = connection.execute(jobs.insert().values(values).returning(jobs)).one()
    audit.record(connection, actor, f"request_{kind}", job=job.id, **(request if rules.audit_request else {}))
    return job


def link(connection: sa.Connection, job_id: str, recording_id: int) -> None:
    connection.execute(jobs.update().filter_by(id=job_id).values(recording=recording_id))


def awaits(recording: sa.Column[int] | int) -> sa.Exists:
    """Whether a job has yet to finish with this recording."""
    return sa.exists().where(jobs.c.recording == recording, _UNFINISHED)


def reads(recording: sa.Column[int]) -> sa.Exists:
    return sa.exists().where(jobs.c.recording == recording, jobs.c.state == "running")


def was_cancelled(job_id: sa.Column[str] | str) -> sa.Exists:
    return sa.exists().where(jobs.c.id == job_id, jobs.c.state == "cancelled")


def latest_for(connection: sa.Connection, recording_ids: Sequence[int]) -> dict[int, str]:
    theirs = sa.select(jobs.c.recording, jobs.c.id).where(jobs.c.recording.in_(recording_ids))
    return {job.recording: job.id for job in connection.execute(theirs.order_by(jobs.c.created_at))}


def forget(connection: sa.Connection, recording_ids: Sequence[int]) -> None:
    """Take an erased video's name, camera and time out of its jobs, and cancel those that would add it again."""
    theirs = jobs.c.recording.in_(recording_ids)
    connection.execute(
        jobs.update().where(theirs, _UNFINISHED).values(state="cancelled", claim=None, finished_at=now())
    )
    for job in connection.execute(sa.select(jobs.c.id, jobs.c.result).where(theirs)).all():
        result = job.result and job.result | {"filename": "", "captured_at": None}
        blank = {"request": _NO_VIDEO, "result": result, "recording": None}
        connection.execute(jobs.update().filter_by(id=job.id).values(blank))


def restart_learners(connection: sa.Connection, item_ids: Sequence[int]) -> None:
    """A job that is learning from these pictures starts again without them, in a new work folder."""
    learning = jobs.c.id.in_(sa.select(job_items.c.job_id).where(job_items.c.item_id.in_(item_ids)))
    restart = jobs.update().values(**_REQUEUED, progress=0, curves=[], generation=jobs.c.generation + 1)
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
        _ended(connection, self.job_id)

    def hold_items(self, connection: sa.Connection, ids: Sequence[int]) -> None:
        """Name the pictures that the job keeps features of. Erasing one of them restarts it."""
        _release_items(connection, self.job_id)
        if ids:
            connection.execute(job_items.insert(), [{"job_id": self.job_id, "item_id": item_id} for item_id in ids])


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, kind: str, request: dict[str, Any], actor: str) -> Row:
        with self._database.write() as (connection, _):
            return enqueue(connection, kind, request, actor, id=new_job_id())

    def get(self, job_id: str) -> Row:
        for job in self._database.rows(sa.select(jobs).where(jobs.c.id == job_id)):
            return job
        raise no_such_job()

    def latest(self, count: int, kinds: Sequence[str]) -> Sequence[Row]:
        """Newest first: the latest `count`, and any older ones that are unfinished."""
        newest = sa.select(jobs).where(jobs.c.kind.in_(kinds)).order_by(jobs.c.created_at.desc())
        recent = newest.with_only_columns(jobs.c.id).limit(count)
        return self._database.rows(newest.where(_UNFINISHED | jobs.c.id.in_(recent)))

    def among(self, ids: Sequence[str]) -> dict[str, Row]:
        """Those of these that are jobs, with when each finished and its generation."""
        brief = sa.select(jobs.c.id, jobs.c.finished_at, jobs.c.generation)
        return {job.id: job for some in chunks(ids) for job in self._database.rows(brief.where(jobs.c.id.in_(some)))}

    def awaiting(self, recording_id: int) -> list[str]:
        waiting = sa.select(jobs.c.id).where(jobs.c.recording == recording_id, _UNFINISHED)
        return [job.id for job in self._database.rows(waiting)]

    def running_elsewhere(self, kinds: Sequence[str], here: Container[str | None]) -> bool:
        """Whether a job of these kinds runs, and none of those that do is `here`."""
        running = self._database.rows(sa.select(jobs.c.id).where(jobs.c.state == "running", jobs.c.kind.in_(kinds)))
        return bool(running) and not any(job.id in here for job in running)

    def counts(self) -> Sequence[Row]:
        return self._database.rows(sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state))

    def cancel(self, job_id: str, actor: str) -> None:
        with self._database.write() as (connection, _):
            ending = jobs.update().where(jobs.c.id == job_id, _UNFINISHED)
            if connection.execute(ending.values(state="cancelled", claim=None, finished_at=now())).rowcount:
                _ended(connection, job_id)
                audit.record(connection, actor, "cancel_job", job=job_id)

    def claim(self, kind: str) -> Claim | None:
        # A running job's lease has run out, or a queued job's wait is over.
        free = _UNFINISHED & (jobs.c.lease_until.is_(None) | (jobs.c.lease_until < now()))
        next_up = sa.select(jobs.c.id, free).where(
            jobs.c.kind == kind, free if rules_of(kind).parallel else _UNFINISHED
        )
        for job_id, is_free in self._database.rows(next_up.order_by(jobs.c.created_at).limit(1)):
            if is_free:
                claim, taking = Claim(job_id, secrets.token_hex(8)), jobs.update().where(jobs.c.id == job_id, free)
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
        self.update(claim, **_REQUEUED)

    def postpone(self, claim: Claim, cause: str) -> None:
        """For a passing fault. The job says why it waits, and waits longer the older it is."""
        wait = max(SHORTEST_WAIT, min(LONGEST_WAIT, (now() - self.get(claim.job_id).created_at) / 10))
        self.update(claim, **_REQUEUED | {"stage": f"waiting: {cause}", "lease_until": now() + wait})

    def finish(self, claim: Claim, state: str, **values: Any) -> None:
        with self._database.write() as (connection, _):
            claim.finish(connection, state, **values)

    def crashed(self, claim: Claim, status: int) -> None:
        """The job's process died. Try again, unless it keeps dying."""
        if self.get(claim.job_id).crashes + 1 < MOST_CRASHES:
            self.update(claim, **_REQUEUED, crashes=jobs.c.crashes + 1)
        else:
            error = f"The job's process died {MOST_CRASHES} times, last with status {status}. It may lack memory."
            self.finish(claim, "failed", error=error, code="internal")
