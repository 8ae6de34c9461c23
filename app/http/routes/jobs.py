from typing import Annotated

from fastapi import Query

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.admin import Job, JobList, JobsRequest
from app.http.schemas.fields import Name
from index.caller import Role

router = guarded(Role.editor, "jobs")
routers = [router]


LATEST = 100


@router.get("/jobs", summary="Every unfinished job, and the latest 100")
def list_jobs(query: Annotated[JobsRequest, Query()], gallery: Door, caller: Asker) -> JobList:
    """On these routes an editor sees only the jobs that read videos."""
    return JobList(jobs=[Job.model_validate(job) for job in gallery.jobs.latest(caller, LATEST, query.kind)])


@router.get("/jobs/{id}", summary="A job's state, progress and result")
def get_job(id: Name, gallery: Door, caller: Asker) -> Job:
    return Job.model_validate(gallery.jobs.get(caller, id))


@router.delete("/jobs/{id}", summary="Cancel a job")
def cancel_job(id: Name, gallery: Door, caller: Asker) -> Job:
    """A job that has already finished stays as it is."""
    return Job.model_validate(gallery.jobs.cancel(caller, id))
