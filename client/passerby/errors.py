"""What the client raises."""

from collections.abc import Sequence

from passerby.replies import Job, WrongField


class PasserbyError(Exception):
    """Act on `code`, which is stable, and show `detail`. `status` is the HTTP status, if the server refused."""

    def __init__(self, detail: str, code: str, status: int | None = None, fields: Sequence[WrongField] = ()) -> None:
        super().__init__(detail, code)
        self.detail, self.code, self.status, self.fields = detail, code, status, list(fields)

    def __str__(self) -> str:
        return f"{self.detail} [{self.code}]"


class UnreachableError(PasserbyError):
    """No answer came. A request that was sent may still have been carried out."""


class JobError(PasserbyError):
    """The job that was waited for failed, was cancelled, or is still not finished."""

    job: Job

    @classmethod
    def of(cls, job: Job) -> "JobError":
        if job.state == "failed":
            error = cls(job.error or f"Job {job.id} failed.", job.code or "job_failed")
        elif job.state == "cancelled":
            error = cls(f"Job {job.id} was cancelled.", "job_cancelled")
        else:
            error = cls(f"Job {job.id} is still {job.state}. It goes on.", "job_unfinished")
        error.job = job
        return error
