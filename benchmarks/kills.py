"""Kills the server at random during uploads, deletions, retraining and activation, and checks what is left."""

import json
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import typer

from benchmarks.clients import Client
from benchmarks.harness import Site
from training.drawn.dataset import draw_dataset


def until_killed(client: Client) -> None:
    with suppress(httpx.TransportError):
        while True:
            client.step()
            time.sleep(0.05)


def keep_jobs_going(site: Site, jobs: dict[str, str], rng: random.Random) -> None:
    """One unfinished job of each kind. None may have failed or been forgotten."""
    listed = {job_id: site.job(job_id) for job_id in jobs}
    assert not [job for job in listed.values() if job["state"] in ("failed", "cancelled")], listed
    busy = {job["kind"] for job in listed.values() if job["state"] != "succeeded"}
    if "retrain" not in busy:
        jobs[site.http.post("/admin/retrain", json={}).raise_for_status().json()["id"]] = "retrain"
    if "activate" not in busy:
        names = [model["name"] for model in site.http.get("/admin/models").json()["models"] if model["added_at"]]
        reply = site.http.post(f"/admin/models/{rng.choice(names)}/activate")
        jobs[reply.raise_for_status().json()["id"]] = "activate"


def wait_for_a_job_at_work(site: Site) -> None:
    """After a kill, a job waits out its lease and then spends seconds on imports."""

    def progress() -> set[tuple[str, str, float]]:
        return {(j["id"], j["stage"], j["progress"]) for j in site.http.get("/jobs").json()["jobs"] if j["stage"]}

    stale, deadline = progress(), time.monotonic() + 60
    while progress() <= stale and time.monotonic() < deadline:
        time.sleep(0.05)


def kill_at_random(site: Site, kills: int, seed: int, longest: float, in_jobs: float = 0) -> dict[str, Any]:
    """The site is running, and has labels to retrain on. A wrong state raises AssertionError."""
    rng, jobs, during = random.Random(seed), dict[str, str](), Counter[str]()
    clients = [Client(site, f"camera-{number}", seed, most=40) for number in range(3)]
    for _ in range(kills):
        keep_jobs_going(site, jobs, rng)
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(until_killed, client) for client in clients]
            if rng.random() < in_jobs:
                wait_for_a_job_at_work(site)
            # Mostly short lives, and now and then one in which a job gets somewhere.
            time.sleep(0.1 + longest * rng.random() ** 6)
            during.update(job["kind"] for job in site.http.get("/jobs").json()["jobs"] if job["stage"])
            site.stop(signal.SIGKILL)
            for future in running:
                future.result()
        during.update(upload=any(c.adding for c in clients), deletion=any(c.deleting for c in clients))
        site.start()
        for client in clients:
            client.reconcile()
    ended = [site.finish(site.http.get(f"/jobs/{job_id}")) for job_id in jobs]
    assert all(job["state"] == "succeeded" for job in ended), ended
    for client in clients:
        client.reconcile()
    site.run("check")
    acknowledged = sum((client.counts for client in clients), Counter[str]())
    return {"kills": kills, "during": during, "acknowledged": acknowledged, "jobs": Counter(jobs.values())}


def main(model: str = "person", kills: int = 100, seed: int = 0, longest: float = 14, in_jobs: float = 0.3) -> None:
    """`longest` is the most seconds between two kills, and `in_jobs` the share that first wait for a job to work."""
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
        draw_dataset(drawn := Path(folder, "drawn"), people=40, pictures=2, seed=seed)
        site.run("add", drawn)
        site.run("labels", drawn / "captions.csv")
        print(json.dumps(kill_at_random(site, kills, seed, longest, in_jobs), indent=2))


if __name__ == "__main__":
    typer.run(main)
