"""The job that trains a candidate, compares it with the active model and perhaps promotes it."""

import shutil
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from app.http.schemas.admin import RetrainRequest
from app.jobs.context import Context
from app.jobs.retrain_data import check_enough, divide, gallery_source, read_source
from app.jobs.retrain_plan import plan, starting_model
from index.store.database import Row
from index.store.files import Storage
from index.switching.registry import Model
from models.folder import CONFIG, ModelFolder
from models.support.errors import ConflictError
from models.support.files import write_whole
from training.data.load import check_pictures
from training.data.sample import Dataset, Sample, captioned_people
from training.evaluation.compare import compare
from training.evaluation.protocol import Embedded, embed
from training.train import Run


class Snapshot(BaseModel):
    """What the job began with, so that it resumes the same run however labels and models change meanwhile."""

    start: str
    samples: dict[str, list[Sample]]
    terms: str


class _SupersededError(ConflictError):
    """Someone activated another model while the candidate was being embedded."""


def run(context: Context) -> None:
    request = RetrainRequest.model_validate(context.job.request)
    # There is a result already if the job was killed while it was promoting.
    result = context.job.result or _train_and_compare(context, request)
    gallery = context.gallery
    shutil.rmtree(context.work, ignore_errors=True)

    def finish(connection: sa.Connection, before: Row) -> None:
        if before.model != result["active"]["name"]:
            raise _SupersededError(f"'{before.model}' was activated meanwhile, and the candidate not compared with it.")
        context.claim.finish(connection, "succeeded", result=result | {"promoted": True})

    if result["better"] and request.promote == "if_better":
        try:
            return gallery.models.activate(context.caller, result["model"], context.report, finish)
        except _SupersededError as error:
            result["reason"] = str(error)
    return context.finish("succeeded", result=result)


def _train_and_compare(context: Context, request: RetrainRequest) -> dict[str, Any]:
    gallery = context.gallery
    context.report("preparing", 0, 1)
    snapshot = _snapshot(context, request)
    if not request.dataset:
        _fetch_pictures(context, [sample for samples in snapshot.samples.values() for sample in samples])
    held_out = snapshot.samples["held_out"]
    check_pictures([sample.path for sample in held_out])
    folder = _train(context, request, snapshot)
    candidate = gallery.models.add(
        context.caller, folder, f"{folder.config.recipe}-{context.job.id[:8]}", context.job.id
    )
    active = gallery.models.active(context.caller)

    def score(model: Model, role: str) -> Embedded:
        context.report(f"loading the {role} model", 0, 1)
        encoder = gallery.live.encoder(model.folder.fingerprint)
        return embed(encoder, held_out, lambda stage, *counts: context.report(f"{role} model: {stage}", *counts))

    new, old = score(candidate, "candidate"), score(active, "active")
    result = {
        "model": candidate.name,
        "promoted": False,
        **asdict(compare(new.text_to_image(), old.text_to_image(), new.text_people)),
        "candidate": {"name": candidate.name} | new.figures(),
        "active": {"name": active.name} | old.figures(),
        "people": {use: len(captioned_people(samples)) for use, samples in snapshot.samples.items()},
    }
    with gallery.database.write() as (connection, _):
        context.claim.update(connection, result=result)
        # The job is done with its pictures, so erasing one no longer restarts it.
        context.claim.hold_items(connection, [])
    return result


def _snapshot(context: Context, request: RetrainRequest) -> Snapshot:
    service, path = context.service, context.work / "snapshot.json"
    if path.is_file():
        return Snapshot.model_validate_json(path.read_bytes())
    start = starting_model(context.gallery, context.caller, request)
    source = read_source(service, request.dataset) if request.dataset else None
    with service.gallery.database.write() as (connection, _):
        context.claim.update(connection, curves=[])
        if source is None:
            source, ids = gallery_source(connection, Storage(context.work))
            check_enough(source.samples)
            context.claim.hold_items(connection, ids)
        snapshot = Snapshot(start=start.fingerprint, samples=divide(connection, source), terms=source.terms)
    service.gallery.work.mkdir(exist_ok=True, mode=0o700)
    context.work.mkdir(exist_ok=True)
    write_whole(path, snapshot.model_dump_json().encode())
    return snapshot


def _fetch_pictures(context: Context, samples: list[Sample]) -> None:
    """Training reads files on this machine."""
    here = Storage(context.work)
    for done, sample in enumerate(samples, start=1):
        if not sample.path.exists():
            here.put(sample.path, context.gallery.storage.picture(sample.path.name).read_bytes())
        context.report("fetching pictures", done, len(samples))


def _train(context: Context, request: RetrainRequest, snapshot: Snapshot) -> ModelFolder:
    out = context.work / "model"
    if (out / CONFIG).is_file():
        return ModelFolder.open(out)
    chosen = plan(request, context.gallery.registry.folder(snapshot.start), sum(map(len, snapshot.samples.values())))
    dataset = Dataset(snapshot.samples["train"], snapshot.samples["val"], [], snapshot.terms)
    device = context.service.settings.device
    return Run(
        chosen.recipe, dataset, out, chosen.parent, device, context.report, lambda curves: context.update(curves=curves)
    ).train()
