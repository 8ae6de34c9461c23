"""What commands print. Users' text is shown as text, never as markup or escape codes."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from models.support.progress import Report

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Rerank = Annotated[
    bool | None, typer.Option("--rerank/--no-rerank", help="Use the model's re-ranker. Left out, the model decides.")
]
Cameras = Annotated[list[str] | None, typer.Option("--camera", help="Only this camera. Repeat it for several.")]
Since = Annotated[str | None, typer.Option(help="Captured at or after this ISO 8601 date or time.")]
Until = Annotated[str | None, typer.Option(help="Captured at or before this ISO 8601 date or time.")]
LOG_SECONDS = 30


def plain(value: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str("-" if value is None else value))


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(headings), *([plain(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress() -> Iterator[Report]:
    """A bar on a terminal, and an occasional line in a log."""
    from tqdm import tqdm

    bars: dict[str, tqdm] = {}
    logged = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal logged
        if not sys.stderr.isatty():
            if time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                complain(f"{stage}: {done} of {total}")
        elif total > 1:
            if stage not in bars:
                bars[stage] = tqdm(desc=stage, total=total, initial=done, unit="", dynamic_ncols=True, leave=not bars)
            bars[stage].total = total
            bars[stage].update(done - bars[stage].n)
            if done >= total:
                bars.pop(stage).close()

    try:
        yield report
    finally:
        for bar in bars.values():
            bar.close()
