"""The job that reads an uploaded video."""

from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa

from app.jobs.context import Context
from app.jobs.queue import new_job_id
from app.service import Service
from index.ingest.footage import Footage, FootageOutcome, add_footage
from index.ingest.pictures import storable_name
from index.ingest.video import Video
from index.store.database import Row


def submit_footage(service: Service, video: Footage, actor: str) -> Row:
    # What is no video is refused now, and never stored.
    with Video(video.file):
        pass
    job_id, storage, start = new_job_id(), service.gallery.storage, video.captured_at
    request = {"filename": storable_name(video.filename), "camera": video.camera, "start": start and start.isoformat()}
    video.file.seek(0)
    storage.put(storage.video(job_id), video.file)
    try:
        return service.jobs.submit("footage", request, actor, job_id)
    except BaseException:
        storage.delete([storage.video(job_id)])
        raise


def run_footage(context: Context) -> None:
    job, gallery = context.job, context.service.gallery

    def guard(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
        if outcome:
            context.claim.finish(connection, "succeeded", result=asdict(outcome))
        else:
            context.claim.update(connection, crashes=0)

    start = job.request["start"] and datetime.fromisoformat(job.request["start"])
    with gallery.storage.video(job.id).open("rb") as file:
        video = Footage(job.request["filename"], file, job.request["camera"], start, job.id)
        add_footage(gallery, video, job.actor, context.report, guard)
