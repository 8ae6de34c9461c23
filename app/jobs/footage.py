"""The job that reads an uploaded video."""

from dataclasses import asdict

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from app.jobs.context import Context
from index.gallery import Gallery
from index.ingest.footage import FootageOutcome


def warm_up(gallery: Gallery) -> None:
    gallery.upkeep.load_video_models()


def run(context: Context) -> None:
    context.gallery.upkeep.drop_unused_models()

    def guard(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
        if outcome:
            context.claim.finish(connection, "succeeded", result=to_jsonable_python(asdict(outcome)))
        else:
            context.claim.update(connection, crashes=0)

    context.gallery.read_submitted(context.caller, context.job, context.report, guard)
