from typing import Annotated

from fastapi import Depends, Request

from app.http.access import Actor, Open, guarded
from app.http.schemas.admin import Job, JobList
from app.http.schemas.fields import Name
from app.jobs.queue import KINDS
from app.roles import Role

router = guarded(Role.editor, "jobs")
routers = [router]


async def _kinds(request: Request) -> tuple[str, ...]:
    return KINDS if request.state.caller.role.covers(Role.admin) else ("footage",)


Visible = Annotated[tuple[str, ...], Depends(_kinds)]


@router.get("/jobs", summary="The latest 100 jobs")
def list_jobs(service: Open, kinds: Visible) -> JobList:
    """On these routes an editor sees only the jobs that read videos."""
    return JobList(jobs=[Job.model_validate(job) for job in service.jobs.latest(100, kinds)])


@router.get("/jobs/{id}", summary="A job's state, progress and result")
def get_job(id: Name, service: Open, kinds: Visible) -> Job:
    return Job.model_validate(service.jobs.get(id, kinds))


@router.delete("/jobs/{id}", summary="Cancel a job")
def cancel_job(id: Name, service: Open, kinds: Visible, actor: Actor) -> Job:
    """A job that has already finished stays as it is."""
    return Job.model_validate(service.jobs.cancel(service.jobs.get(id, kinds).id, actor))
