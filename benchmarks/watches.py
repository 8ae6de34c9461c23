"""What a hundred watches cost indexing, and how long trails and hits take in a small and a large gallery."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import psutil
import typer

from app.cli.terminal import complain, print_table
from app.settings import read_settings
from benchmarks.filling import SPAN, START, fill
from benchmarks.harness import Site
from benchmarks.stock import seconds
from index.gallery import Gallery
from index.store.database import chunks
from training.data.load import load_split
from training.evaluation.protocol import captions

WATCHES, MARKED, BATCH = 100, 25, 128
# The watches see so many of a large gallery's items arrive.
WATCHED = 20_000
ORIGIN = {"camera": "real", "captured_at": (START + SPAN / 2).isoformat()}
Rows = Iterator[tuple[str, str]]


def start_watches(site: Site, descriptions: Sequence[str]) -> None:
    asked: list[dict[str, Any]] = [{"like": [item_id]} for item_id in range(1, MARKED + 1)]
    asked += [{"description": description} for description in descriptions[: WATCHES - MARKED]]
    for body in asked:
        site.http.post("/watches", json=body | {"reason": "a benchmark"}).raise_for_status()
    caught_up(site)


def caught_up(site: Site) -> None:
    while not all(watch["up_to_date"] for watch in site.http.get("/watches?limit=1").json()["watches"]):
        pass


def cpu_seconds(site: Site) -> float:
    assert site.process
    return sum(psutil.Process(site.process.pid).cpu_times()[:2])


def indexing(plain: Site, watching: Site, files: Sequence[Path], descriptions: Sequence[str]) -> Rows:
    """The two servers take each batch in turn, and a batch is done only once every watch has seen it."""
    spent = {plain: np.zeros(2), watching: np.zeros(2)}
    for site in spent:
        site.upload(files[:MARKED], **ORIGIN)
    start_watches(watching, descriptions)
    for number, batch in enumerate(chunks(files[MARKED:], BATCH)):
        for site in list(spent)[:: 1 if number % 2 else -1]:
            spent[site] -= time.perf_counter(), cpu_seconds(site)
            site.upload(batch, **ORIGIN)
            caught_up(site)
            spent[site] += time.perf_counter(), cpu_seconds(site)
    for name, without, with_them in zip(("Time", "CPU time"), *spent.values(), strict=True):
        yield (
            f"{name} to index, without and with {WATCHES} watches",
            f"{without:.1f} s, {with_them:.1f} s, {100 * (with_them / without - 1):+.1f}%",
        )


def asking(site: Site, file: Path) -> Rows:
    def median(paths: Sequence[str]) -> str:
        times = [seconds(lambda path: site.http.get(path).raise_for_status(), path) for path in paths]
        return f"{1000 * np.median(times):.1f} ms"

    watches, last = site.http.get("/watches").json()["watches"], site.http.get("/hits").json()["last"]
    busiest, starts = max(watches, key=lambda watch: watch["hits"])["id"], range(1, 31)
    yield "Hits", str(sum(watch["hits"] for watch in watches))
    yield "Trail", median([f"/gallery/{item}/trail" for item in starts])
    yield "Trail with three marks", median([f"/gallery/{i}/trail?like={i + 1}&like={i + 2}&unlike=99" for i in starts])
    yield "Trail of 1,000", median([f"/gallery/{item}/trail?min_match=0" for item in starts[:5]])
    yield "A page of a watch's hits", median([f"/watches/{busiest}/hits"] * 20)
    yield "Poll with nothing new", median([f"/hits?after={last}"] * 20)
    yield f"List {WATCHES} watches", median(["/watches"] * 10)
    waits = []
    for number in range(5):
        site.upload([file], **ORIGIN | {"camera": f"again {last} {number}"})
        started = time.perf_counter()
        while not (news := site.http.get(f"/hits?after={last}&limit=1000").json())["hits"]:
            time.sleep(0.02)
        last = news["last"]
        waits.append(time.perf_counter() - started)
    yield "From an upload to its hit in the poll, at worst", f"{max(waits):.1f} s"
    for command in (("trail", 1), ("watches", "hits", busiest)):
        yield f"`passerby {' '.join(map(str, command[:-1]))}`", f"{seconds(site.run, *command):.1f} s"


def grown(site: Site, real: int, size: int, descriptions: Sequence[str]) -> Rows:
    for watch in site.http.get("/watches").json()["watches"]:
        site.http.delete(f"/watches/{watch['id']}")
    site.stop()
    with closing(Gallery(site.data, read_settings().cache_dir)) as gallery:
        fill(gallery.database, real, size - WATCHED, regions=False)
        start_watches(site.start(), descriptions)
        started = time.perf_counter()
        fill(gallery.database, real, size, regions=False)
    caught_up(site)
    yield f"Fill in {WATCHED:,} items and look at them", f"{time.perf_counter() - started:.1f} s"


def main(
    data: Annotated[Path, typer.Argument(help="CUHK-PEDES, whose val split gives the pictures and descriptions.")],
    model: str = "person",
    pictures: int = 1000,
    size: Annotated[int, typer.Option(help="Of the large gallery. 0 leaves it out.")] = 1_000_000,
) -> None:
    samples = load_split(data, "val")[:pictures]
    files, descriptions = [sample.path for sample in samples], random.Random(0).sample(captions(samples), WATCHES)
    table: dict[str, dict[int, str]] = {}

    def measure(count: int, rows: Rows) -> None:
        for name, value in rows:
            complain(f"{count}: {name}: {value}")
            table.setdefault(name, {})[count] = value

    with TemporaryDirectory() as folder, Site(Path(folder, "watching"), model=model) as site:
        with Site(Path(folder, "plain"), model=model) as plain:
            measure(len(files), indexing(plain, site, files, descriptions))
        measure(len(files), asking(site, files[0]))
        if size:
            measure(size, grown(site, len(files), size, descriptions))
            measure(size, asking(site, files[0]))
    sizes = [len(files), size] if size else [len(files)]
    print_table((model, *map(str, sizes)), ((name, *map(values.get, sizes)) for name, values in table.items()))


if __name__ == "__main__":
    typer.run(main)
