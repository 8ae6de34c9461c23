"""Whether `match` tells someone who is there from someone who is not, in galleries of about 400 pictures."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from app.cli.terminal import print_table
from benchmarks.witness import Searcher
from models.calibration import Curve
from training.data.load import load_dataset

GALLERY, QUERIES = 400, 1500
# Model-written, and none is among those that a calibration is fitted on.
ABSURD = [
    "asdf ghjkl",
    "qwertyuiop",
    "lorem ipsum dolor sit amet",
    "blah blah blah",
    "xxxxx",
    "12345 67890",
    "the quick brown fox",
    "a flying saucer",
    "a pink flamingo",
    "a herd of zebras",
    "a plate of spaghetti",
    "a lighthouse in a storm",
    "an octopus playing chess",
    "a fire engine",
    "quarterly sales figures",
    "how do i reset my router",
    "a blue teacup",
    "a mountain lake",
    "a penguin in a top hat",
    "a cardboard box",
    "un gato negro",
    "ein rotes Auto",
    "une tour en pierre",
    "一只熊猫",
    "a washing machine",
    "an astronaut on the moon",
    "a knight in armour",
    "a scuba diver",
    "a mermaid",
    "a three-headed green alien",
]


def row(name: str, cosines: np.ndarray, curves: Sequence[Curve], there: np.ndarray) -> list[object]:
    """`cosines` are each query's best in a gallery, and `there` says whether that gallery holds its person."""
    chances = np.array([curve(best) for curve, best in zip(curves, cosines, strict=True)])
    areas = (f"{roc_auc_score(there.ravel(), scores.ravel()):.3f}" for scores in (cosines, chances))
    return [name, len(curves), *areas, *(f"{100 * np.mean(chances[side] >= 0.5):.1f}" for side in (there, ~there))]


def rows(searcher: Searcher, data: Path, pictures: int | None) -> Iterator[list[object]]:
    val, encoder = load_dataset(data).val[:pictures], searcher.encoder
    if not (calibration := encoder.calibration):
        raise typer.BadParameter("This model has no calibration.")
    images, rng = searcher.features("val", val).vectors, random.Random(1)
    people = sorted({sample.person for sample in val})
    galleries = max(2, round(len(val) / GALLERY))
    home = {person: index % galleries for index, person in enumerate(rng.sample(people, len(people)))}
    homes = np.array([home[sample.person] for sample in val])

    def best(cosines: np.ndarray) -> np.ndarray:
        return np.stack([cosines[:, homes == gallery].max(axis=1) for gallery in range(galleries)], axis=1)

    def ask(texts: Sequence[str]) -> tuple[np.ndarray, list[Curve]]:
        readings = [encoder.reader.read(text) for text in texts]
        vectors = encoder.encode_texts(readings)
        return best(vectors @ images.T), list(map(calibration.for_text, vectors, readings))

    captions = [(index, caption) for index, sample in enumerate(val) for caption in sample.captions]
    owners, texts = zip(*rng.sample(captions, min(QUERIES, len(captions))), strict=True)
    there = homes[:, None] == np.arange(galleries)
    yield row("captions", *ask(texts), there[list(owners)])
    alike = images @ images.T
    np.fill_diagonal(alike, -1)
    yield row("pictures", best(alike), list(map(calibration.for_picture, images)), there)
    passed = np.array([curve(cosines) >= 0.5 for cosines, curve in zip(*ask(ABSURD), strict=True)])
    yield ["absurd", len(ABSURD), None, None, None, f"{100 * passed.mean():.1f}"]


def main(
    data: Annotated[Path, typer.Argument(help="CUHK-PEDES.")],
    model: str = "person",
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
    pictures: Annotated[int | None, typer.Option(help="Only the first so many of the val split.")] = None,
) -> None:
    headings = ("asked by", "queries", "AUROC of score", "of match", "there, pass %", "not there, pass %")
    print_table(headings, rows(Searcher(model, cache), data, pictures))


if __name__ == "__main__":
    typer.run(main)
