"""The job that switches models."""

import sqlalchemy as sa

from app.jobs.context import Context
from app.service import Service
from index.store.database import Row
from index.switching.activation import activate


def submit_activation(service: Service, name: str, actor: str) -> Row:
    return service.jobs.submit("activate", {"model": service.gallery.registry.get(name).name}, actor)


def run_activation(context: Context) -> None:
    gallery = context.service.gallery
    model = gallery.registry.get(context.job.request["model"])

    def finish(connection: sa.Connection, before: Row) -> None:
        # In the switch's own transaction: a cancelled job never switches, and a killed one never twice.
        context.claim.finish(connection, "succeeded", result={"model": model.name, "previous": before.model})

    activate(gallery, model, context.job.actor, context.report, finish)
