"""Jobs through a real server: faults that pass, and cancellations."""

import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from benchmarks.harness import Site
from benchmarks.street import Walker, film, street
from models.config import DEFAULT_DETECTOR
from tests.helpers import dressed_in, eventually, files_holding, saved, small_disk

WALKERS = [Walker(dressed_in("red"), 100, 120)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "secret.mp4", WALKERS, seconds=2)


def send(site, video, **form):
    return site.http.post("/gallery/footage", files={"file": (video.name, video.read_bytes())}, data=form)


@contextmanager
def working(site, wrapper=()):
    with site.spawn("worker", wrapper=wrapper) as worker:
        try:
            yield
        finally:
            worker.terminate()


def test_a_video_waits_out_a_missing_detector_and_a_restart(tmp_path, trained, video, pictures):
    with Site(tmp_path, model=trained, detector=tmp_path / "nowhere") as site:
        scene = ("files", ("scene.png", saved(street(WALKERS), "PNG")))
        assert site.http.post("/gallery", files=[scene, ("files", pictures[0].read_bytes())]).status_code == 503
        assert len(site.items()) == 1
        accepted = send(site, video, camera="gate", captured_at="2027-03-01T12:00Z")
        job = eventually(lambda: "waiting" in ((job := site.job(accepted.json()["id"]))["stage"] or "") and job)
        assert job["state"] == "queued" and "nowhere" in job["stage"]
        assert site.http.patch("/recordings/2", json={"camera": "yard"}).status_code in (200, 409)
        site.stop()
        site.settings["detector"] = DEFAULT_DETECTOR
        assert site.start().finish(accepted)["result"]["ids"] == [2]
        recording = site.http.get("/recordings/2").json()
        assert (recording["status"], recording["items"], recording["job_id"]) == ("added", 1, job["id"])
        item = site.http.get("/gallery/2").json()
        assert (item["recording_id"], item["camera"]) == (2, recording["camera"])
        clip = site.http.get(item["clip_url"])
        part = site.http.get(item["clip_url"], headers={"range": "bytes=4-7"})
        assert clip.headers["content-type"] == "video/mp4" and (part.status_code, part.content) == (206, b"ftyp")

        # The next video finds the same process, with its models loaded.
        (warm,) = (child for child in psutil.Process(site.process.pid).children() if "footage" in child.cmdline())
        assert site.add_video(video, camera="roof")["result"]["status"] == "added" and warm.is_running()
        assert site.add_video(video, camera="ROOF")["result"]["status"] == "duplicate"
        assert site.http.delete("/gallery?all=true").json() == {"deleted": 3}
        assert not files_holding(site.data, b"secret.") and site.job(job["id"])["request"]["start"] is None
    assert not warm.is_running()


def test_a_cancelled_retraining_or_activation_leaves_nothing(site, strangers, drawn, stock):
    def cancel_at(accepted, stage):
        job_id = accepted.raise_for_status().json()["id"]
        with closing(sqlite3.connect(site.data / "passerby.db", timeout=60)) as database:

            def caught():
                # The job cannot move on while this looks, nor, being stopped, until it has been cancelled.
                database.execute("BEGIN IMMEDIATE")
                state, now = database.execute("SELECT state, stage FROM jobs WHERE id = ?", [job_id]).fetchone()
                assert state in ("queued", "running")
                if there := stage in (now or ""):
                    for child in psutil.Process(site.process.pid).children():
                        child.suspend()
                database.rollback()
                return there

            eventually(caught, 300)
            assert site.http.delete(f"/jobs/{job_id}").json()["state"] == "cancelled"
            assert database.execute("SELECT model, next_fingerprint FROM state").fetchone() == ("trained", None)

    def registered():
        return [model["name"] for model in site.http.get("/admin/models").json()["models"] if model["added_at"]]

    site.run("add", strangers)
    site.run("labels", strangers / "captions.csv")
    cancel_at(site.http.post("/admin/retrain", json={"overrides": {"epochs": 1}}), "candidate model")
    assert registered() == ["trained"] and len(list(site.data.glob("models/*"))) == 1
    site.run("add", drawn)
    site.run("models", "add", stock)
    cancel_at(site.http.post("/admin/models/stock/activate"), "embedding the gallery")
    eventually(lambda: not list(site.data.glob("jobs/*")))


def test_a_video_waits_on_a_nearly_full_disk(tmp_path, trained, video):
    with small_disk(Site(tmp_path, model=trained, worker="false"), megabytes=16) as (site, disk):
        accepted = send(site, video)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - (1 << 20)))
        with working(
            site, ["nsenter", "--target", str(site.process.pid), "--user", "--mount", "--preserve-credentials"]
        ):
            eventually(lambda: "waiting: The disk is full" in (site.job(accepted.json()["id"])["stage"] or ""))
            (disk / "filler").unlink()
            assert site.finish(accepted)["result"]["ids"] == [1]


class SlowDown(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503)
        self.send_header("content-length", "0")
        self.end_headers()

    do_HEAD = do_GET


def test_a_video_waits_while_s3_answers_503(tmp_path, trained, video, bucket, monkeypatch):
    site = Site(tmp_path, model=trained, worker="false", storage_url=f"{bucket}/{tmp_path.name}")
    with site, ThreadingHTTPServer(("127.0.0.1", 0), SlowDown) as overloaded, monkeypatch.context() as patch:
        accepted = send(site, video)
        threading.Thread(target=overloaded.serve_forever, daemon=True).start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{overloaded.server_port}")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        with working(site):
            eventually(lambda: "waiting: " in (site.job(accepted.json()["id"])["stage"] or ""))
        overloaded.shutdown()
        patch.undo()
        with working(site):
            assert site.finish(accepted)["result"]["ids"] == [1]


def test_on_a_full_disk_one_can_sign_in_and_remove_waiting_videos(tmp_path, trained, video):
    with small_disk(Site(tmp_path, model=trained, worker="false"), megabytes=16) as (site, disk):
        job = send(site, video).json()
        send(site, video, camera="gate")
        # A deletion empties the log, which would otherwise have room to spare.
        site.http.delete(f"/gallery/{site.http.post('/gallery/samples').json()['files'][0]['ids'][0]}")
        eventually((disk / "passerby.reserve").exists)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(16 << 20))
        for method, url in (("POST", "/session"), ("DELETE", f"/jobs/{job['id']}"), ("DELETE", "/recordings/2")):
            assert site.http.request(method, url).is_success, url
        assert not list(disk.glob("footage/*"))
