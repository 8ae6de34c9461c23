"""Trains each paper's recipe, and the variants that test its claims, at a size that two cores allow."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.terminal import progress
from training.data.load import load_dataset
from training.recipe import load_recipe
from training.train import Run

FROZEN = {"network.frozen": True, "network.height": 192, "network.width": 64, "augmentation.cached_views": 1}
DUAL_PATH = FROZEN | {
    "network.text_backbone": "sentence-transformers/all-MiniLM-L6-v2",
    "network.max_tokens": 48,
    "network.dimension": 256,
    "network.inner_width": 64,
    "augmentation.cached_texts": True,
    "epochs": 4,
}
CMPM = FROZEN | {"network.hidden": 256, "batch_size": 64, "optimiser.learning_rate": 1e-3, "epochs": 4}
WHOLE = {"network.stripes": 1, "losses.cmpm.levels": ["low", "embedding"]}
NO_TEXT_CNN = {"network.bottlenecks": 0}
# One step's score is a third of three steps'.
ONE_THIRD = {"losses.infonce.temperature": 0.2 / 3, "losses.ranking.margin": 0.2 / 3}
SHIPPED = {
    "network": {"variant": "text", "steps": 1, "dimension": 256, "dropout": 0.2},
    "losses": {"ranking": {"weight": 0}, "infonce": {"levels": ["parts"], "temperature": 0.04}},
    "epochs": 8,
    "rivals": 0,
    "hard_rivals": 8,
    "lookalikes": 8,
}
RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "dual-path": ("dual-path", DUAL_PATH),
    "dual-path-no-stripes": ("dual-path", DUAL_PATH | WHOLE),
    "dual-path-no-text-cnn": ("dual-path", DUAL_PATH | NO_TEXT_CNN),
    "dual-path-neither": ("dual-path", DUAL_PATH | WHOLE | NO_TEXT_CNN),
    "cmpm-cmpc": ("cmpm-cmpc", CMPM),
    "cmpm": ("cmpm-cmpc", CMPM | {"losses.cmpc.weight": 0}),
    "ranking": ("cmpm-cmpc", CMPM | {"losses.cmpc.weight": 0, "losses.cmpm.weight": 0, "losses.ranking.weight": 1}),
    "acmr": ("acmr", {}),
    "acmr-no-adversary": ("acmr", {"losses.adversary.weight": 0}),
    "imram": ("imram", {"epochs": 2}),
    "imram-one-step": ("imram", {"epochs": 2, "network.steps": 1} | ONE_THIRD),
    "imram-hard-rivals": ("imram", {"epochs": 2, "rivals": 0, "hard_rivals": 3}),
    "imram-shipped": ("imram", SHIPPED),
}


def main(data: Path, out: Path, only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    """Runs of a recipe share their frozen features in OUT, so only the first one's time includes making them."""
    dataset = load_dataset(data)
    for name in only or RUNS:
        recipe, started = load_recipe(*RUNS[name]), time.process_time()
        # The last epoch is the one reported, so that no variant gains from a lucky one.
        recipe = recipe.overridden({"validate_every": recipe.epochs})
        with progress() as report:
            folder = Run(recipe, dataset, out / name, report=report, cache=out / f"cache-{recipe.name}").train()
        minutes = round((time.process_time() - started) / 60, 1)
        print(json.dumps({"run": name, "core_minutes": minutes} | folder.config.validation), flush=True)


if __name__ == "__main__":
    typer.run(main)
