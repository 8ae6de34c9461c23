"""How often watches miss someone or raise a false alarm, and the precision and recall of trails."""

import csv
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.cli.terminal import print_table
from benchmarks.sequences import PIECES, Sightings, sightings
from benchmarks.witness import Searcher
from index.search import trails
from index.search.refining import refined
from index.search.target import Target
from index.search.watches import BY_PICTURES, BY_WORDS
from models.calibration import Calibration
from models.wording.understanding import Understood, understand
from training.data.load import load_dataset
from training.data.sample import Sample

FLOORS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)
QUERIES = 1000
# Model-written, each with the columns of PA-100K that someone must have, and must not have, to fit it.
SHORT = {
    "a woman with a backpack": (["Female", "Backpack"], []),
    "a man with a backpack": (["Backpack"], ["Female"]),
    "a man in shorts": (["Shorts"], ["Female"]),
    "a woman in shorts": (["Female", "Shorts"], []),
    "a woman in a skirt": (["Female", "Skirt&Dress"], []),
    "a woman with a handbag": (["Female", "HandBag"], []),
    "a man with glasses": (["Glasses"], ["Female"]),
    "a person wearing a hat": (["Hat"], []),
}
# The matches of those who should be found, and of those who should not.
Trial = tuple[np.ndarray, np.ndarray]


def _pooled(trials: Iterable[Trial]) -> Trial:
    right, wrong = map(np.concatenate, zip(*trials, strict=True))
    return right, wrong


def _split(matches: np.ndarray | None, people: np.ndarray, start: int, marked: Sequence[int] = ()) -> Trial:
    """Marked pictures are left out, since their verdict was given and not found."""
    assert matches is not None
    matches, same = np.delete(matches, marked), np.delete(people == people[start], marked)
    return matches[same], matches[~same]


def watch_row(name: str, default: float, trials: Iterable[Trial]) -> list[object]:
    right, wrong = _pooled(trials)
    cells = (f"{1000 * np.mean(right < floor):.0f} / {1000 * np.mean(wrong >= floor):.3g}" for floor in FLOORS)
    return [name, default, len(right), *cells]


def watch_rows(
    searcher: Searcher, val: Sequence[Sample], sets: Sequence[Sightings], pa100k: Path
) -> Iterator[list[object]]:
    """Each watch against each single passer-by."""
    encoder, cuhk = searcher.encoder, sets[0]

    def trial(among: Sightings, start: int, words: Understood, marked: Sequence[int]) -> Trial:
        target = Target.of(encoder, words, [among.vectors[at] for at in marked])
        return _split(target.chances(among.vectors), among.people, start, marked)

    captions = [(at, caption) for at, sample in enumerate(val) for caption in sample.captions]
    asked = [(at, understand(text)) for at, text in random.Random(0).sample(captions, min(QUERIES, len(captions)))]
    yield watch_row("full description, val", BY_WORDS, (trial(cuhk, at, words, []) for at, words in asked))
    yield watch_row("short description, PA-100K", BY_WORDS, _short(searcher, pa100k))
    yield watch_row("description and mark, val", BY_WORDS, (trial(cuhk, at, words, [at]) for at, words in asked))
    for among in sets:
        trials = (trial(among, at, Understood(), [at]) for at in _starts(among))
        yield watch_row(f"mark, {among.name}", BY_PICTURES, trials)


def _short(searcher: Searcher, folder: Path) -> Iterator[Trial]:
    rows = list(csv.DictReader((folder / "attributes.csv").read_text().splitlines()))
    vectors = searcher.features("pa100k", [Sample(folder / row["image"], "", ()) for row in rows]).vectors
    for text, (has, lacks) in SHORT.items():
        fits = np.array([all(row[c] == "1" for c in has) and all(row[c] != "1" for c in lacks) for row in rows])
        matches = Target.of(searcher.encoder, understand(text)).chances(vectors)
        assert matches is not None
        yield matches[fits], matches[~fits]


def _starts(among: Sightings) -> list[int]:
    return random.Random(0).sample(range(len(among.people)), min(QUERIES, len(among.people)))


def trail_rows(calibration: Calibration, among: Sightings) -> Iterator[list[object]]:
    """A user confirms the best right sighting, and rejects the best wrong one if the trail shows it."""
    vectors, people = among.vectors, among.people

    def follow(like: list[int], unlike: list[int], companions: bool = True) -> np.ndarray:
        beside = {other for at in like for other in among.companions[at].tolist()} if companions else set()
        others = vectors[sorted({*unlike, *beside} - set(like))]
        return trails.chances(calibration, refined(None, [*vectors[like]], ()), others, vectors)

    found: dict[str, list[Trial]] = {}
    for start in _starts(among):
        first = follow([start], [])
        order = [at for at in np.argsort(-first)[: trails.FEW].tolist() if at != start]
        like = [start, *[at for at in order if people[at] == people[start]][:1]]
        unlike = [at for at in order if people[at] != people[start] and first[at] >= trails.MIN_MATCH][:1]
        ways = {
            "as it opens": _split(first, people, start, [start]),
            "the rest, before two marks": _split(first, people, start, like + unlike),
            "the rest, after them": _split(follow(like, unlike), people, start, like + unlike),
        }
        if any(map(len, among.companions)):
            ways["as it opens, if alone in the frame"] = _split(follow([start], [], False), people, start, [start])
        for way, trial in ways.items():
            found.setdefault(way, []).append(trial)
    for way, trials in found.items():
        right, wrong = _pooled(trials)
        counts = ((int(np.sum(right >= floor)), int(np.sum(wrong >= floor))) for floor in FLOORS)
        cells = (f"{100 * true / max(1, true + false):.0f} / {100 * true / len(right):.0f}" for true, false in counts)
        yield [f"{among.name}, {way}", trails.MIN_MATCH, len(right), *cells]


def main(
    data: Annotated[Path, typer.Argument(help="CUHK-PEDES.")],
    scenes: Annotated[Path, typer.Argument(help="A folder with pa100k/, and tracks/ with the sequences and truth.")],
    model: str = "person",
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
) -> None:
    searcher, val = Searcher(model, cache), load_dataset(data).val
    if not (calibration := searcher.encoder.calibration):
        raise typer.BadParameter("This model has no calibration.")
    people = np.unique([sample.person for sample in val], return_inverse=True)[1]
    sets = [Sightings("val", searcher.features("val", val).vectors, people, [np.empty(0, np.int64)] * len(val))]
    sets += [sightings(searcher, scenes / "tracks", name) for name in PIECES]
    headings = ("default", "right pairs", *map(str, FLOORS))
    print_table(
        ("watch: misses / false alarms, per 1,000", *headings), watch_rows(searcher, val, sets, scenes / "pa100k")
    )
    print_table(
        ("trail: precision / recall, %", *headings), (row for one in sets for row in trail_rows(calibration, one))
    )


if __name__ == "__main__":
    typer.run(main)
