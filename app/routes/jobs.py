from app.access import Actor, Open, guarded
from app.admin_schemas import Job, JobList
from app.fields import Name
from app.roles import Role

router = guarded(Role.admin, "jobs")
routers = [router]


@router.get("/jobs", summary="The latest 100 jobs")
def list_jobs(service: Open) -> JobList:
    return JobList(jobs=[Job.model_validate(job) for job in service.jobs.latest(100)])


@router.get("/jobs/{id}", summary="A job's state, progress and result")
def get_job(id: Name, service: Open) -> Job:
    return Job.model_validate(service.jobs.get(id))


@router.delete("/jobs/{id}", summary="Cancel a job")
def cancel_job(id: Name, service: Open, actor: Actor) -> Job:
    """A job that has already finished stays as it is."""
    return Job.model_validate(service.jobs.cancel(id, actor))
