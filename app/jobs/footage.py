"""The job that reads an uploaded video."""

from datetime import datetime

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from app.jobs.context import Context
from index.ingest.footage import Footage, FootageOutcome


def run(context: Context) -> None:
    job, gallery = context.job, context.gallery

    def guard(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
        if outcome:
            context.claim.finish(connection, "succeeded", result=to_jsonable_python(outcome))
        else:
            context.claim.update(connection, crashes=0)

    start = job.request["start"] and datetime.fromisoformat(job.request["start"])
    with gallery.storage.video(job.id).open("rb") as file:
        video = Footage(job.request["filename"], file, job.request["camera"], start, job.id)
        gallery.add_video(context.caller, video, context.report, guard)
