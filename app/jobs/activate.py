"""The job that switches models."""

import sqlalchemy as sa

from app.jobs.context import Context
from index.store.database import Row


def run(context: Context) -> None:
    name = context.job.request["model"]

    def finish(connection: sa.Connection, before: Row) -> None:
        # In the switch's own transaction: a cancelled job never switches, and a killed one never twice.
        context.claim.finish(connection, "succeeded", result={"model": name, "previous": before.model})

    context.gallery.models.activate(context.caller, name, context.report, finish)
