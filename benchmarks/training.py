"""The trainer's pairs a second: `python -m benchmarks.training DATA RECIPE`."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from models.runtime.device import choose_device
from training.data.load import load_dataset
from training.recipe import load_recipe, parse_setting
from training.train import Run

UNTIMED = 5


class _EnoughError(Exception):
    """Ends the run."""


def main(
    data: Path, recipe: str, steps: int = 20, changes: Annotated[list[str] | None, typer.Option("--set")] = None
) -> None:
    """Times whole steps of the main stage, with loading, on as many pictures as they need."""
    device, dataset, times = choose_device("auto"), load_dataset(data), []
    overrides = {"warm_start.epochs": 0, "polish.epochs": 0, "epochs": 1} | dict(map(parse_setting, changes or ()))
    chosen = load_recipe(recipe, overrides, variants=() if device == "cpu" else ("gpu",))
    each = chosen.captions_per_picture
    train = [replace(s, captions=s.captions[:each]) for s in dataset.train if len(s.captions) >= each]
    dataset = replace(dataset, train=train[: (UNTIMED + steps) * chosen.batch_size], val=dataset.val[:16])

    def report(stage: str, done: int, total: int) -> None:
        if stage == "training":
            times.append(time.perf_counter())
            if done == total:
                raise _EnoughError

    with TemporaryDirectory() as out, suppress(_EnoughError):
        Run(chosen, dataset, Path(out), device=device, report=report).train()
    rate = (len(times) - UNTIMED) * chosen.batch_size * each / (times[-1] - times[UNTIMED - 1])
    print(json.dumps({"recipe": recipe, "device": device, "pairs_a_second": round(rate, 1)}))


if __name__ == "__main__":
    typer.run(main)
