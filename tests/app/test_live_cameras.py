"""A real RTSP server on loopback, with drawn people and the real detector."""

import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from benchmarks import servers
from benchmarks.harness import Site, free_port
from benchmarks.publishing import publishing
from benchmarks.street import Walker, film
from tests.conftest import needs
from tests.helpers import dressed_in, eventually, files_holding

PASSWORD = "zebra@7/#? +x"


@pytest.fixture(scope="module")
def rtsp():
    needs("mediamtx")
    with servers.rtsp(port := free_port(), PASSWORD):
        yield f"127.0.0.1:{port}"


@pytest.fixture(scope="module")
def standing(tmp_path_factory):
    """Red stays in view."""
    walker = Walker(dressed_in("red"), 200, 150, speed=3)
    return film(tmp_path_factory.mktemp("film") / "red.mp4", [walker], seconds=2, rate=6)


def camera(site, name="gate"):
    return site.http.get(f"/cameras/{name}").raise_for_status().json()


def outages(site):
    return site.http.get("/outages", params={"cameras": "gate"}).raise_for_status().json()["outages"]


def test_a_passer_by_is_one_item_and_every_outage_is_on_record(site, rtsp, standing, tmp_path):
    url = f"rtsp://viewer:{PASSWORD}@{rtsp}/one?token=zebra"
    site.http.post("/watches", json={"description": "a red coat", "reason": "lost", "min_match": 0}).raise_for_status()
    with publishing(standing, f"rtsp://{rtsp}/one"):
        shown = site.http.put("/cameras/gate", json={"url": url}).raise_for_status().json()["url"]
        assert shown == f"rtsp://viewer:***@{rtsp}/one?token=***"
        (first,) = eventually(site.items)
        eventually(lambda: site.items()[0]["source"]["last_seen"] > first["source"]["last_seen"] + 3)
        assert [item["id"] for item in site.search("a red coat")["results"]] == [first["id"]]
        assert [(hit["number"], hit["id"]) for hit in site.http.get("/watches/1/hits").json()["hits"]] == [
            (1, first["id"])
        ]
        assert abs(datetime.fromisoformat(site.items()[0]["last_seen_at"]).timestamp() - time.time()) < 20
        site.http.put("/cameras/gate", json={"url": shown, "timezone": "Europe/Berlin"}).raise_for_status()
        state = camera(site)
        assert (state["state"], state["items"]) == ("live", 1) and state["disk_bytes"] > 10_000
    eventually(lambda: camera(site)["state"] == "offline")
    with publishing(standing, f"rtsp://{rtsp}/one"):
        eventually(lambda: camera(site)["state"] == "live")
        assert outages(site)[0]["cause"] == "offline" and outages(site)[0]["until"]
        site.stop(signal.SIGKILL)
        killed = time.time()
        site.start()
        eventually(lambda: outages(site)[0]["cause"] == "stopped" and outages(site)[0]["until"])
    down = outages(site)[0]
    assert (
        datetime.fromisoformat(down["since"]).timestamp() < killed < datetime.fromisoformat(down["until"]).timestamp()
    )

    assert down in site.search("a red coat", cameras=["gate"], since=down["since"], until=down["until"])["outages"]
    assert site.search("a red coat", until="2020-01-01")["outages"] == []

    site.run("backup", tmp_path / "backup")
    replies = [
        site.http.get(path).raise_for_status().text
        for path in ("/cameras?details=true", "/admin/audit", "/recordings", "/metrics")
    ]
    assert "zebra" not in "".join([*replies, site.log.read_text(), site.run("cameras").stdout])
    assert not files_holding(tmp_path / "backup", b"zebra")
    restored = Site(tmp_path / "restored")
    restored.run("restore", tmp_path / "backup")
    assert shown in restored.run("cameras").stdout and "gate" in restored.run("cameras", "outages").stdout

    site.http.delete("/cameras/gate").raise_for_status()
    site.http.delete("/gallery", params={"cameras": "gate"}).raise_for_status()
    assert site.http.get("/cameras").json()["cameras"] == [] and site.http.get("/outages").json()["outages"] == []
    assert not files_holding(site.data, b"zebra") and not list(site.data.glob("[pstc]*/??/" + "?" * 64 + "*"))
    site.run("check")


def test_workers_share_cameras_and_take_over(tmp_path, trained, rtsp, standing):
    def holders():
        with closing(sqlite3.connect(site.data / "passerby.db")) as database:
            return {row[0] for row in database.execute("SELECT worker FROM cameras WHERE name != 'wrong'")}

    def all_live():
        return all(camera(site, name)["state"] == "live" for name in "ab")

    with Site(tmp_path / "site", model=trained) as site, publishing(standing, f"rtsp://{rtsp}/two"):
        for name in "ab":
            site.run("cameras", "set", name, "--url", f"rtsp://viewer:{PASSWORD}@{rtsp}/two")
        eventually(all_live)
        with site.spawn("worker") as worker:
            try:
                eventually(lambda: len(holders() - {None}) == 2 and all_live())
            finally:
                worker.kill()
        eventually(lambda: len(holders()) == 1 and all_live())
        site.http.put("/cameras/wrong", json={"url": f"rtsp://viewer:zebra@{rtsp}/two"}).raise_for_status()
        eventually(lambda: "password" in camera(site, "wrong")["reason"])
        assert "zebra" not in site.log.read_text()
