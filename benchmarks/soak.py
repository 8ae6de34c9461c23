"""Many clients search, upload and delete at once, while the server's memory is watched."""

import json
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import typer

from benchmarks.clients import Client
from benchmarks.harness import Site

READINGS = 10


def soak(site: Site, seconds: float, clients: int, pause: float = 0, seed: int = 0) -> dict[str, Any]:
    """Any error, or any search with a wrong set of results, raises."""
    assert site.process
    server, deadline = psutil.Process(site.process.pid), time.monotonic() + seconds
    crowd = [Client(site, f"camera-{number}", seed, most=20) for number in range(clients)]

    def work(client: Client) -> None:
        while time.monotonic() < deadline:
            client.step()
            time.sleep(client.rng.uniform(0, 2 * pause))

    memory = []
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(work, client) for client in crowd]
        for _ in range(READINGS):
            wait(running, seconds / READINGS, FIRST_EXCEPTION)
            memory.append(round(server.memory_info().rss / 1e6))
        for future in running:
            future.result()
    for client in crowd:
        client.reconcile()
    site.run("check")
    return {"acknowledged": sum((client.counts for client in crowd), Counter[str]()), "resident_mb": memory}


def main(model: str = "person", seconds: float = 600, clients: int = 32, pause: float = 0) -> None:
    """`pause` is a client's mean wait between requests, in seconds."""
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
        print(json.dumps(soak(site, seconds, clients, pause), indent=2))


if __name__ == "__main__":
    typer.run(main)
