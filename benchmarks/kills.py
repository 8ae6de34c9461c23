"""Kills the server at random during uploads, deletions, videos, retraining, activation and cancellations."""

import json
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer
from passerby import UnreachableError

from benchmarks.clients import Client, VideoClient
from benchmarks.harness import Site
from benchmarks.street import crowd, film
from training.drawn.dataset import draw_dataset

PATIENCE_SECONDS, VIDEO_SECONDS = 60, 30


def until_killed(client: Client) -> None:
    with suppress(UnreachableError):
        while True:
            client.step()
            time.sleep(0.05)


def keep_jobs_going(site: Site, jobs: dict[str, str], rng: random.Random) -> None:
    """One unfinished job of each kind. None may have failed or been forgotten."""
    listed = [site.api.jobs.get(job_id) for job_id in jobs]
    assert not [job for job in listed if job.state in ("failed", "cancelled")], listed
    busy = {job.kind for job in listed if job.state != "succeeded"}
    if "retrain" not in busy:
        jobs[site.api.models.retrain().id] = "retrain"
    if "activate" not in busy:
        names = [model.name for model in site.api.models.all() if model.added_at]
        jobs[site.api.models.activate(rng.choice(names)).id] = "activate"


def cancel_one(site: Site, jobs: dict[str, str], rng: random.Random, cancelled: Counter[str]) -> None:
    """A retraining or an activation. No model of it may stay."""
    job_id = rng.choice(list(jobs)[-2:])
    if site.api.jobs.cancel(job_id).state == "cancelled":
        cancelled[jobs.pop(job_id)] += 1
        assert not [model for model in site.api.models.all() if job_id[:8] in model.name]


def wait_for_a_job_at_work(site: Site, kind: str) -> None:
    """After a kill, a job waits out its lease and then spends seconds on imports."""

    def progress() -> set[tuple[str, str, float]]:
        listed = site.api.jobs.all(kind=[kind])
        return {(job.id, job.state, job.progress) for job in listed if job.progress and job.stage}

    def finished() -> bool:
        return site.api.jobs.all(kind=[kind])[0].state == "succeeded"

    stale, deadline = progress(), time.monotonic() + PATIENCE_SECONDS
    while progress() <= stale and not finished() and time.monotonic() < deadline:
        time.sleep(0.3)


def kill_at_random(
    site: Site, video: Path, kills: int, seed: int, longest: float, in_jobs: float = 0, cancelling: float = 0.2
) -> dict[str, Any]:
    """The site is running, and has labels to retrain on. A wrong state raises AssertionError."""
    rng, jobs, during, cancelled = random.Random(seed), dict[str, str](), Counter[str](), Counter[str]()
    clients, videos = [Client(site, f"camera-{number}", seed, most=40) for number in range(3)], VideoClient(site, video)
    for number in range(kills):
        keep_jobs_going(site, jobs, rng)
        videos.step()
        # Before the clients start, since jobs run at the lowest priority and would not get going beside them.
        if rng.random() < in_jobs:
            wait_for_a_job_at_work(site, rng.choice(("footage", "footage", "retrain", "activate")))
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(until_killed, client) for client in clients]
            try:
                # Mostly short lives, and now and then one in which a job gets somewhere.
                time.sleep(0.1 + longest * rng.random() ** 6)
                if rng.random() < cancelling:
                    videos.cancel()
                if rng.random() < cancelling / 2:
                    cancel_one(site, jobs, rng, cancelled)
                during.update(job.kind for job in site.api.jobs.all() if job.stage and job.state == "running")
            finally:
                site.stop(signal.SIGKILL)
            for future in running:
                future.result()
        during.update(upload=any(c.adding for c in clients), deletion=any(c.deleting for c in clients))
        site.start()
        for client in clients:
            client.reconcile()
        print(f"{number + 1} kills, during {dict(during)}; videos: {dict(videos.counts)}", file=sys.stderr)
    for job_id in (*jobs, videos.job_id):
        site.api.jobs.wait(job_id)
    videos.step()
    site.api.jobs.wait(videos.job_id)
    for client in clients:
        client.reconcile()
    site.run("check")
    acknowledged = sum((client.counts for client in clients), Counter[str]())
    report = {"kills": kills, "during": during, "acknowledged": acknowledged}
    return report | {"jobs": Counter(jobs.values()), "cancelled": cancelled, "videos": videos.counts}


def main(model: str = "person", kills: int = 100, seed: int = 0, longest: float = 14, in_jobs: float = 0.3) -> None:
    """`longest` is the most seconds between two kills, and `in_jobs` the share that first wait for a job to work."""
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
        draw_dataset(drawn := Path(folder, "drawn"), people=40, pictures=2, seed=seed)
        site.run("add", drawn)
        site.run("labels", drawn / "captions.csv")
        video = film(Path(folder, "street.mp4"), crowd(VIDEO_SECONDS, 3, (640, 360), seed), VIDEO_SECONDS)
        print(json.dumps(kill_at_random(site, video, kills, seed, longest, in_jobs), indent=2))


if __name__ == "__main__":
    typer.run(main)
