"""Times everything through HTTP, the command line and the page at several sizes, beside the stock model."""

import itertools
import random
import secrets
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import psutil
import typer

from app.cli.terminal import complain, print_table
from app.settings import read_settings
from benchmarks.browser import browser_page
from benchmarks.filling import SPAN, START, exact_best, fill
from benchmarks.harness import KEY, Site
from benchmarks.load import searches, throughput
from benchmarks.stock import seconds, stock_index, stock_towers
from benchmarks.street import crowd, street
from index.gallery import Gallery
from index.store.database import chunks
from training.data.load import load_split
from training.data.sample import Sample
from training.drawn.dataset import draw_dataset
from training.evaluation.protocol import captions

FILTERS: dict[str, dict[str, Any]] = {
    "": {},
    ", camera with 50%": {"cameras": ["half"]},
    ", camera with 1%": {"cameras": ["hundredth"]},
    ", camera with 0.01%": {"cameras": ["rare"]},
    ", time span with 1%": {"since": (START + SPAN * 0.5).isoformat(), "until": (START + SPAN * 0.51).isoformat()},
}
RARE = ("poncho", "kimono", "tuxedo", "raincoat", "turban", "wetsuit")
Rows = Iterator[tuple[str, str]]


def ms(times: Sequence[float], percentile: int = 50) -> str:
    return f"{1000 * np.percentile(times, percentile):.1f} ms"


def searching(site: Site, gallery: Gallery, queries: list[str], stock: float) -> Rows:
    """The server keeps nothing from one search to the next, so a query that comes again is as good as unseen."""
    asked = queries[:120]
    vectors = gallery.live.encoder(gallery.database.state().fingerprint).encode_texts(asked)
    for (name, chosen), best in zip(
        FILTERS.items(), exact_best(gallery.database, vectors, list(FILTERS.values())), strict=True
    ):
        if best.size:
            times, recalls = [], []
            for query, right in zip(asked, best, strict=True):
                started, results = time.perf_counter(), site.search(query, rerank=False, **chosen)["results"]
                times.append(time.perf_counter() - started)
                recalls.append(np.isin(right, [result["id"] for result in results]).mean())
            yield f"Search{name}: median, Recall@10", f"{ms(times)}, {np.mean(recalls):.3f}"
    left = list(queries)
    idle = searches(site, iter(left.pop, None), lambda: bool(left))
    yield "Stock tower and index", ms([stock])
    yield "Default search: median, against stock", f"{ms(idle)}, {stock / np.median(idle):.0f} x"
    yield "Default search: mean, p99", f"{1000 * np.mean(idle):.1f} ms, {ms(idle, 99)}"
    rate = throughput(site, itertools.cycle(queries), 8)
    rare = [f"a person in a {thing}" for thing in RARE for _ in range(3)]
    yield "Short search with an unfamiliar word", ms([seconds(site.search, query) for query in rare])
    yield "Searches a second, 32 clients", f"{rate:.0f}, {rate * stock:.1f} x"
    yield "More like this", ms([seconds(site.search, None, like=[item]) for item in range(1, 31)])
    yield "`passerby search`", f"{min(seconds(site.run, 'search', query) for query in queries[:2]):.1f} s"


def busy(site: Site, files: Sequence[Path], queries: list[str]) -> Rows:
    with ThreadPoolExecutor(1) as pool:
        uploading = pool.submit(site.upload, files, camera="busy")
        times = searches(site, itertools.cycle(queries), lambda: not uploading.done(), pause=0.03)
    yield "Search during an upload: median, p99", f"{ms(times)}, {ms(times, 99)}"
    ids = [file["ids"][0] for file in uploading.result()]
    yield "Delete one", ms([seconds(site.api.items.delete, item) for item in ids[:10]])
    yield f"Delete {len(ids) - 10} by camera", ms([seconds(site.api.items.delete_matching, cameras=["busy"])])


def retraining(site: Site, samples: Sequence[Sample], queries: list[str]) -> Rows:
    for item_id, sample in enumerate(samples[:200], start=1):
        site.api.labels.set(item_id, captions=sample.captions, person=sample.person)
    job = site.api.models.retrain(overrides={"epochs": 1000}).id
    while site.api.jobs.get(job).stage in (None, "preparing", "fetching pictures"):
        time.sleep(0.2)
    until = time.monotonic() + 20
    times = searches(site, itertools.cycle(queries), lambda: time.monotonic() < until, pause=0.03)
    assert site.api.jobs.cancel(job).state == "cancelled"
    yield "Search during a retraining: median, p99", f"{ms(times)}, {ms(times, 99)}"


def browsing(site: Site, query: str) -> Rows:
    for name, path in (
        ("List 100", "/gallery"),
        ("List and count a camera with 50%", "/gallery?cameras=half"),
        ("List and count a time span with 50%", "/gallery?since=2027-02-20"),
        ("List cameras", "/cameras"),
    ):
        yield name, ms([seconds(site.http.get, path) for _ in range(5)])
    with browser_page() as page:
        page.goto(f"{site.url}/#key={KEY}")
        page.get_by_label("Description").fill(query)
        shown = "[...document.querySelectorAll('.card img')].slice(0, 8).filter((i) => i.naturalWidth).length == 8"
        for name, act in (
            ("search", lambda: page.keyboard.press("Enter")),
            ("gallery", lambda: page.evaluate("location.hash = '#/gallery'")),
        ):
            page.evaluate("document.querySelector('.grid').replaceChildren()")
            yield (
                f"Page, until the {name} shows pictures",
                ms([seconds(act) + seconds(page.wait_for_function, f"() => {shown}")]),
            )


def operating(site: Site, query: str) -> Rows:
    assert site.process
    yield "Resident memory", f"{psutil.Process(site.process.pid).memory_info().rss / 1e9:.2f} GB"
    yield (
        "Activate a model whose vectors are there",
        f"{seconds(site.run, 'models', 'activate', site.search(query)['model']):.1f} s",
    )
    site.stop()
    yield "Restart to first answer", f"{seconds(site.start) + seconds(site.search, query):.1f} s"
    with TemporaryDirectory(dir=site.data.parent) as target:
        yield "Backup", f"{seconds(site.run, 'backup', target):.1f} s"


def indexing(site: Site, files: Sequence[Path], stock: float) -> Rows:
    def rate(took: float, count: int) -> str:
        return f"{count / took:.1f} a second, {stock * count / took:.1f} x"

    site.upload(files[:1])
    sent, added = files[1 : len(files) // 2], files[len(files) // 2 :]
    yield "Stock image tower", rate(stock, 1)
    yield "Index by `POST /gallery`", rate(sum(seconds(site.upload, batch) for batch in chunks(sent, 128)), len(sent))
    yield "Index by `passerby add`, with its start", rate(seconds(site.run, "add", *added), len(added))
    yield "`passerby --help`", f"{min(seconds(site.run, '--help') for _ in range(3)):.2f} s"


def large_files(site: Site, files: Sequence[Path]) -> Rows:
    yield f"Rescan {len(files)} indexed files", f"{seconds(site.run, 'add', *files):.1f} s"
    street(crowd(3, 2, (1000, 750)), (1000, 750)).resize((4000, 3000)).save(photo := site.data.parent / "photo.jpg")
    for name, detect in (("taken whole", "never"), ("with its people found", "auto")):
        times = [seconds(site.upload, [photo], camera=secrets.token_hex(4), detect=detect) for _ in range(3)]
        yield f"Upload 12 megapixels, {name}", ms(times)


def main(
    data: Path | None = None,
    model: str = "person",
    pictures: int = 1000,
    size: Annotated[list[int] | None, typer.Option()] = None,
) -> None:
    """`data`'s val split gives the real pictures and the queries; left out, they are drawn. `size` can be repeated."""
    with TemporaryDirectory() as folder:
        if data is None:
            draw_dataset(data := Path(folder, "drawn"), people=4 * pictures)
        samples = load_split(data, "val")
        samples = samples[:: max(1, len(samples) // pictures)][:pictures]
        files, queries = [sample.path.resolve() for sample in samples], random.Random(0).sample(captions(samples), 300)
        tower, picture = stock_towers(files[:32], queries[:40])
        table: dict[str, dict[int, str]] = {}
        sizes = size or [len(files), 3000, 100_000, 1_000_000]
        with Site(Path(folder), model=model) as site, closing(Gallery(site.data, read_settings().cache_dir)) as gallery:
            for count in sizes:
                rows: list[Rows] = [indexing(site, files, picture)] if count == sizes[0] else []
                rows += [
                    _grown(site, gallery, len(files), count, queries),
                    searching(site, gallery, queries, tower + stock_index(count)),
                ]
                rows += [
                    busy(site, files[:400], queries),
                    browsing(site, queries[0]),
                    operating(site, queries[0]),
                    large_files(site, files),
                ]
                rows += [retraining(site, samples, queries)] if count == sizes[0] else []
                for name, value in itertools.chain(*rows):
                    complain(f"{count}: {name}: {value}")
                    table.setdefault(name, {})[count] = value
    print_table((model, *map(str, sizes)), ((name, *map(values.get, sizes)) for name, values in table.items()))


def _grown(site: Site, gallery: Gallery, real: int, count: int, queries: list[str]) -> Rows:
    # Regions would double the disk that a million items take.
    regions = site.api.session().reranker and count <= 100_000
    site.stop()
    fill(gallery.database, real, count, regions)
    yield "First start, which builds the index", f"{seconds(site.start):.1f} s"
    if regions:
        yield "Re-ranked search", ms([seconds(site.search, query, rerank=True) for query in queries[:60]])


if __name__ == "__main__":
    typer.run(main)
