import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.harness import KEY, Site
from benchmarks.kills import kill_at_random
from benchmarks.soak import soak
from benchmarks.street import Walker, film
from tests.helpers import dressed_in, eventually, small_disk


def test_random_kills_lose_nothing(site, strangers, tmp_path):
    site.run("add", strangers)
    site.run("labels", strangers / "captions.csv")
    video = film(tmp_path / "street.mp4", [Walker(dressed_in("red"), 100, 120, speed=40)], seconds=3)
    report = kill_at_random(site, video, kills=5, seed=0, longest=5, cancelling=0.4)
    assert report["acknowledged"]["uploads"] and report["videos"]["videos"] and report["jobs"]


def test_32_clients_get_no_error(site):
    report = soak(site, seconds=8, clients=32)
    assert len(report["acknowledged"]) == 3 and report["resident_mb"][-1] < report["resident_mb"][2] + 50


def test_shutdown_finishes_the_upload_under_way(site, drawn):
    with ThreadPoolExecutor(1) as pool:
        uploading = pool.submit(site.upload, sorted(drawn.glob("*.jpg")))
        eventually(lambda: list(site.data.glob("pictures/*")))
        assert site.stop(signal.SIGTERM) == 0
        assert len(uploading.result()) == 600
    assert len(site.start().items()) == 600


def test_a_full_disk_gives_507_and_loses_nothing(tmp_path, trained, pictures):
    with small_disk(Site(tmp_path, model=trained), megabytes=8) as (site, disk):
        site.upload(pictures[:5])
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(8 << 20))
        reply = site.http.post("/gallery", files=[("files", path.read_bytes()) for path in pictures[5:10]])
        assert reply.status_code == 507 and "disk is full" in reply.json()["detail"]
        assert len(site.search("a red coat")["results"]) == 5
        (disk / "filler").unlink()
        assert [outcome["ids"] for outcome in site.upload(pictures[:10])] == [[n] for n in range(1, 11)]
        assert len(list(disk.glob("pictures/*/*"))) == 10
        # The log is emptied first, or the deletion could use the room that it had taken.
        assert site.http.delete("/gallery/10").status_code == 204
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(8 << 20))
        assert site.http.delete("/gallery?all=true").json() == {"deleted": 9}
        assert not list(disk.glob("pictures/*/*"))


def test_lost_thumbnails_are_drawn_again_and_a_damaged_database_is_named(site, pictures):
    site.upload(pictures[:3])
    thumbnail = site.http.get("/gallery/1/thumbnail").content
    shutil.rmtree(site.data / "thumbnails")
    assert site.http.get("/gallery/1/thumbnail").content == thumbnail
    site.stop()
    (site.data / "passerby.db").write_bytes(b"not a database" * 100)
    done = site.run("serve", "--port", site.port, check=False)
    assert done.returncode == 1 and "database cannot be used" in done.stderr
    assert len(list(site.data.glob("pictures/*/*"))) == 3


def test_schemathesis_finds_no_server_error(tmp_path, trained, pictures):
    with Site(tmp_path, model=trained, worker="false") as site:
        site.upload(pictures[:5])
        options = ["--checks", "not_a_server_error", "--max-examples", "20", "--seed", "1"]
        options += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        # A made-up URL could name a real host, which would then be sent a message.
        options += ["--exclude-operation-id", "set_address"]
        # The first picture that needs the detector waits for it to be compiled.
        options += ["--request-timeout", "400"]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json", *options]
        done = subprocess.run(
            [*command, "-H", f"Authorization: Bearer {KEY}"], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout[-4000:]
    assert '"status": 500' not in site.log.read_text()
