"""Writes drawn people as a data set that `add`, `labels`, `train` and `evaluate` all take."""

import csv
import random
from pathlib import Path

from models.support.errors import ConflictError
from training.drawn.figure import Figure
from training.drawn.paint import paint


def draw_dataset(folder: Path, people: int, pictures: int = 3, seed: int = 0) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} is not empty. Drawn people need a folder of their own.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(("image", "caption", "person"))
        for number in range(people):
            rng, person = random.Random(f"{seed} {number}"), f"drawn-{seed}-{number:04}"
            figure = Figure.invent(rng)
            for view in range(pictures):
                name = f"{person}-{view}.jpg"
                paint(figure, rng).save(folder / name, quality=90)
                table.writerows((name, figure.caption(rng), person) for _ in range(2))
