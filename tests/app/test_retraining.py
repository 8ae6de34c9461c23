import csv
import hashlib
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa

from app.http.schemas.admin import RetrainRequest
from app.jobs.retrain_data import Source, divide, gallery_source, promotion_warning
from app.jobs.retrain_plan import plan
from benchmarks.clients import Client
from benchmarks.harness import Site
from index.store.database import sqlite_url
from index.store.files import Storage
from models.folder import ModelFolder
from tests import tiny
from tests.helpers import eventually, files_holding
from training.data.sample import Sample
from training.recipe import RECIPES


def label(site, folder):
    site.run("add", folder)
    site.run("labels", folder / "captions.csv")


def training(site, job_id):
    return site.job(job_id)["curves"] and site.job(job_id)["state"] == "running"


def children(process):
    return [child for child in psutil.Process(process.pid).children(recursive=True) if child.status() != "zombie"]


def test_one_call_improves_a_stock_model_while_searches_go_on(tmp_path, stock, drawn):
    with Site(tmp_path, model=stock) as site, ThreadPoolExecutor(1) as pool:
        label(site, drawn)
        assert site.http.post("/feedback", json={"description": "red", "id": 1, "relevant": False}).status_code == 204
        client = Client(site, "busy", 0, most=10)
        # The toy backbone knows nothing, so its general part is left out of the score.
        overrides = tiny.PERSON | {"vocabulary.general_weight": 0, "network.general_share": 0}
        overrides |= {"epochs": 2, "warm_start.optimiser.learning_rate": 0.01}
        # By default a retraining has no polish, so its curves are 12 epochs of warming up and these 2.
        del overrides["polish.epochs"]
        retraining = pool.submit(site.finish, site.http.post("/admin/retrain", json={"overrides": overrides}))
        while not retraining.done():
            client.step()
            wait([retraining], timeout=0.2)
        job = retraining.result()
        result = job["result"]
        assert job["state"] == "succeeded" and result["promoted"], job
        assert result["candidate"]["map"] > 2 * result["active"]["map"] and result["people"]["held_out"] == 60
        assert len(job["curves"]) == 14 and site.search("a red coat")["model"] == result["model"]
        site.stop()
        assert site.start().search("a red coat")["model"] == result["model"]
        back = site.finish(site.http.post("/admin/models/stock/activate"))
        assert back["result"] == {"model": "stock", "previous": result["model"]}
        client.reconcile()
        eventually(lambda: not list(site.data.glob("jobs/*")))


def test_shuffled_captions_are_not_promoted_and_a_killed_worker_is_replaced(tmp_path, trained, strangers):
    table = shutil.copytree(strangers, tmp_path / "sets" / "shuffled") / "captions.csv"
    heading, *rows = csv.reader(table.read_text().splitlines())
    captions = random.Random(0).sample([row[1] for row in rows], len(rows))
    with table.open("w") as file:
        csv.writer(file).writerows([heading, *((r[0], c, r[2]) for r, c in zip(rows, captions, strict=True))])
    with Site(tmp_path, model=trained, datasets_dir=tmp_path / "sets", worker="false") as site:
        accepted = site.http.post("/admin/retrain", json={"dataset": "shuffled", "overrides": {"epochs": 20}})
        assert (accepted.status_code, accepted.json()["state"]) == (202, "queued")
        first = site.spawn("worker")
        eventually(lambda: training(site, accepted.json()["id"]))
        (process,) = children(first)
        assert process.nice() == 19
        first.send_signal(signal.SIGKILL)
        first.wait()
        eventually(lambda: not process.is_running() or process.status() == "zombie", 10)
        second = site.spawn("worker")
        job = site.finish(accepted, 240)
        second.terminate()
        assert second.wait(30) == 0
        assert job["state"] == "succeeded" and not job["result"]["promoted"], job
        assert site.search("a red coat")["model"] == "trained"
        assert job["result"]["model"] in site.http.get("/admin/models").text


def test_a_job_outlives_a_kill_and_a_restart_drops_an_erased_picture_and_can_be_cancelled(site, strangers):
    label(site, strangers)
    job_id = site.http.post("/admin/retrain", json={"overrides": {"epochs": 10_000}}).json()["id"]
    eventually(lambda: training(site, job_id))
    (process,) = children(site.process)
    process.kill()
    eventually(lambda: set(children(site.process)) - {process})
    assert site.stop() == 0
    epochs = len(site.start().job(job_id)["curves"])
    eventually(lambda: len(site.job(job_id)["curves"]) > epochs)
    digest = hashlib.sha256((strangers / site.http.get("/gallery/1").json()["filename"]).read_bytes()).hexdigest()
    assert files_holding(site.data / "jobs", digest.encode())
    site.http.delete("/gallery/1")
    eventually(lambda: (site.data / "jobs" / f"{job_id}-1" / "snapshot.json").exists())
    assert [path.name for path in site.data.glob("jobs/*")] == [f"{job_id}-1"]
    assert digest not in (site.data / "jobs" / f"{job_id}-1" / "snapshot.json").read_text()
    assert site.http.delete(f"/jobs/{job_id}").json()["state"] == "cancelled"
    eventually(lambda: not children(site.process) and not list(site.data.glob("jobs/*")), 10)
    assert site.job(job_id)["state"] == "cancelled"


def test_what_a_request_may_not_ask(site, pictures, strangers, bases):
    site.upload(pictures[:3])
    site.http.put("/gallery/1/labels", json={"captions": ["a red coat"]})
    site.http.post("/feedback", json={"description": "a blue coat", "id": 2, "relevant": True})
    recipe = RECIPES / "person.toml"
    for body, cause in (
        ({}, "at least 20 people, and there are 2. Caption 18 more"),
        ({"recipe": str(recipe)}, "must be one of"),
        ({"dataset": str(strangers)}, "no such folder"),
        ({"dataset": ".."}, "no such folder"),
        ({"overrides": {"network.text_backbone": "someone/model"}}, "cannot name"),
        ({"overrides": {"network": {"image_backbone": str(bases / "bert")}}}, "cannot name"),
        ({"recipe": "person", "overrides": {"warm_start.network.backbone": "someone/model"}}, "cannot name"),
        ({"overrides": {"name": str(recipe)}}, "cannot name"),
        ({"overrides": {"network.stripes": 2}}, "cannot change its network"),
        ({"overrides": {"epoch": 2}}, "epoch"),
    ):
        reply = site.http.post("/admin/retrain", json=body)
        assert reply.status_code == 422 and cause in reply.json()["detail"], body
    assert site.http.post("/admin/models/%2E%2E/activate").status_code == 404
    assert site.http.get("/jobs").json() == {"jobs": []}


@pytest.mark.parametrize("grown", [40, 400])
def test_people_stay_held_out_as_labels_grow_and_change(gallery, grown):
    def split(samples):
        with gallery.database.write() as (connection, _):
            return {use: {s.path for s in part} for use, part in divide(connection, Source("", samples)).items()}

    samples = [Sample(Path(f"{n}.jpg"), f"person {n // 2}", ("text",)) for n in range(2 * grown)]
    first = split(samples[:60])
    assert {use: len(paths) for use, paths in first.items()} == {"train": 42, "val": 6, "held_out": 12}
    renamed = split([Sample(s.path, f"renamed {s.person}", s.captions) for s in samples])
    assert all(first[use] <= renamed[use] for use in first) and len(renamed["held_out"]) == 2 * grown // 5


def test_too_few_people_for_a_promotion_are_told_beforehand(gallery):
    def warning(people, **more):
        samples = [Sample(Path(f"{n}.jpg"), str(n), ("text",)) for n in range(people)]
        return promotion_warning(gallery, Source("", samples, **more))

    assert "there are 4. Caption 13 more people" in warning(20) and "Caption 1 more" in warning(32)
    assert warning(33) is None
    assert "Put 5 more captioned people in the data set's val split" in warning(100, held_out={"1", "2"})


def test_marks_teach_only_the_words_that_were_searched_for(site, pictures):
    site.upload(pictures[:1])
    for description, relevant in (
        ("Please help, Jo Green is missing. She wore a red coat at 14:00. Call 0113 496 0123.", True),
        ("a woman without a hat", False),
        ("a man", False),
    ):
        site.http.post("/feedback", json={"description": description, "id": 1, "relevant": relevant})
    with sa.create_engine(sqlite_url(site.data / "passerby.db"), poolclass=sa.NullPool).connect() as connection:
        (sample,) = gallery_source(connection, Storage(site.data))[0].samples
    assert (sample.captions, sample.wrong) == (("She wore a red coat.",), ("a man",))


def test_train_refuses_photos_that_it_would_not_use(tmp_path, strangers):
    (tmp_path / "none").mkdir()
    for recipe, photos, cause in (("dual-path", strangers, "no loss 'photos'"), ("person", "none", "no pictures")):
        done = Site(tmp_path).run("train", recipe, "--data", strangers, "--out", "out", "--photos", photos, check=False)
        assert done.returncode and cause in done.stderr


@pytest.mark.parametrize(
    ("model", "pictures", "stages"),
    [("person", 500, ["polishing"]), ("person", 5000, ["training"]), ("siglip2", 500, ["warming up", "training"])],
)
def test_a_well_trained_model_is_only_adapted_to_a_few_pictures(model, pictures, stages):
    chosen = plan(RetrainRequest(), ModelFolder.open(model), pictures)
    assert list(chosen.recipe.stages(continuing=bool(chosen.parent))) == stages
