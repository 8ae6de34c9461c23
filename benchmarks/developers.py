"""Times what other programs use, through the client, and a backup and its restoring, in a gallery of any size.

Filling a million items takes minutes, so `--folder` keeps the gallery for the next run.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from app.cli.terminal import print_table
from app.settings import read_settings
from benchmarks.filling import START, fill, give_recordings, made_up_metadata
from benchmarks.harness import Site
from index.gallery import Gallery
from training.drawn.dataset import draw_dataset
from training.drawn.figure import Figure

REAL, REPEATS = 200, 21
Rows = Iterator[tuple[str, str, str]]


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _row(name: str, call: Callable[[], object]) -> tuple[str, str, str]:
    first, *later = (1000 * _seconds(call) for _ in range(REPEATS))
    return name, f"{first:.0f} ms", f"{statistics.median(later):.0f} ms"


def _requests(site: Site, picture: Path, size: int) -> Rows:
    api, rng = site.api, random.Random(0)

    def words() -> str:
        return Figure.invent(rng).caption(rng)

    vector = api.embed(words()).vectors[0]
    yield _row("Search", lambda: api.search(words()))
    yield _row("Search by vector", lambda: api.search(vector=vector))
    for key, value in made_up_metadata(size - 1).items():
        yield from _filtered(site, words, key, value)
    yield _row("Search with `half` and a time", lambda: api.search(words(), metadata={"half": 0}, since=START))
    yield _row("Embed a text", lambda: api.embed(words()))
    yield _row("Embed a picture", lambda: api.embed(files=picture))


def _filtered(site: Site, words: Callable[[], str], key: str, value: object) -> Rows:
    yield _row(f"Search with metadata `{key}`", lambda: site.api.search(words(), metadata={key: value}))
    yield _row(f"List by metadata `{key}`", lambda: site.api.items.page(metadata={key: value}))


def _copies(site: Site) -> Rows:
    with TemporaryDirectory(dir=site.data.parent) as folder:
        yield "Backup", f"{_seconds(lambda: site.run('backup', Path(folder, 'backup'))):.1f} s", ""
        yield "Restore", f"{_seconds(lambda: Site(Path(folder)).run('restore', Path(folder, 'backup'))):.1f} s", ""


def main(model: str = "person", size: int = 1_000_000, folder: Path | None = None, copies: bool = True) -> None:
    with TemporaryDirectory() as scratch:
        site = Site(folder := (folder or Path(scratch)).resolve(), model=model)
        if not (drawn := folder / "drawn").exists():
            draw_dataset(drawn, people=REAL, pictures=1)
        site.run("add", drawn)
        with closing(Gallery(site.data, read_settings().cache_dir)) as gallery:
            fill(gallery.database, REAL, size, regions=False)
            give_recordings(gallery.database)
        with site:
            rows = [*_requests(site, min(drawn.glob("*.jpg")), size), *(_copies(site) if copies else ())]
    print_table((f"{size} items", "first", "median after"), rows)


if __name__ == "__main__":
    typer.run(main)
