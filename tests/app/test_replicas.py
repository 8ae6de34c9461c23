"""Several servers and workers, each with a folder of its own, on one PostgreSQL, S3 and Milvus."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from passerby import PasserbyError

from benchmarks.clients import Client
from benchmarks.harness import Site
from benchmarks.street import Walker, film
from tests.helpers import dressed_in, eventually

pytestmark = pytest.mark.parametrize("engines", ["postgres-s3-milvus"], indirect=True)


@pytest.fixture
def machine(tmp_path, engines):
    urls = {"database_url": engines.database_url, "storage_url": engines.storage, "index_url": engines.index_url}
    with ExitStack() as stack:

        def make(name, **settings):
            site = Site(tmp_path / name, worker="false", **urls, **settings)
            stack.callback(lambda: site.process and site.process.kill())
            return site

        yield make


def found(site):
    return sorted(result["id"] for result in site.search("a red coat", top_k=1000)["results"])


def test_replicas_start_together_agree_at_once_and_outlive_a_kill_and_a_database_crash(
    machine, trained, postgres, pictures
):
    with ThreadPoolExecutor(3) as pool:
        one, two = pool.map(Site.start, [machine(name, model=trained) for name in ("one", "two")])
        list(pool.map(lambda n: (one, two)[n % 2].upload(pictures[n : n + 1]), range(12)))
        one.http.delete("/gallery/3")
        assert found(one) == found(two) == [n for n in range(1, 13) if n != 3]
        assert two.http.get("/gallery/1/image").content == one.http.get("/gallery/1/image").content
        key = one.http.post("/admin/keys", json={"name": "desk"}).json()
        assert two.client(key["key"]).get("/gallery").is_success
        one.http.delete(f"/admin/keys/{key['id']}")
        assert two.client(key["key"]).get("/gallery").status_code == 401

        def until_it_fails(client):
            try:
                while True:
                    client.step()
            except PasserbyError as error:
                assert error.code == "unreachable" or error.status == 503

        clients = [Client(site, f"camera-{n}", 0, most=20) for n, site in enumerate((one, two, two))]
        running = [pool.submit(until_it_fails, client) for client in clients]
        time.sleep(3)
        one.stop(signal.SIGKILL)
        served = clients[1].counts.total()
        eventually(lambda: clients[1].counts.total() > served + 5)
        postgres.crash()
        try:
            for future in running:
                future.result()
        finally:
            postgres.start()
    one.start()
    for client in clients:
        client.reconcile()
    assert two.run("check").stdout == "No faults found.\n"
    assert not list(one.data.glob("pictures"))


def test_an_embedded_gallery_moves_over_and_workers_take_over_from_each_other(machine, site, strangers, tmp_path):
    site.run("add", strangers)
    site.run("labels", strangers / "captions.csv")
    site.run("backup", tmp_path / "backup")
    server = machine("server")
    server.run("restore", tmp_path / "backup")
    before, after = (answer["results"] for answer in (site.search("a red coat"), server.start().search("a red coat")))
    assert after == [
        result | {name: pytest.approx(result[name], abs=1e-3) for name in ("score", "match")} for result in before
    ]
    assert server.items() == site.items()

    accepted = server.http.post("/admin/retrain", json={"overrides": {"epochs": 1}, "promote": "never"})
    first = machine("first").spawn("worker")
    try:
        eventually(lambda: server.job(accepted.json()["id"])["stage"] == "fetching pictures")
    finally:
        first.kill()
    second = machine("second").spawn("worker")
    try:
        video = server.add_video(film(tmp_path / "clip.mp4", [Walker(dressed_in("red"), 100, 120)], seconds=2))
        job = server.finish(accepted, 240)
        assert job["state"] == "succeeded" and video["result"]["ids"] == [121], (job, video)
        server.finish(server.http.post(f"/admin/models/{job['result']['model']}/activate"), 120)
    finally:
        second.terminate()
    assert server.search("a red coat")["model"] == job["result"]["model"] and len(found(server)) == 121
    server.run("backup", tmp_path / "back again")
    assert Site(tmp_path / "embedded").run("restore", tmp_path / "back again").stdout == "121 pictures restored.\n"
