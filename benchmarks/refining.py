"""What one round of marking results adds, on a data set's val split."""

import json
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import progress
from app.settings import read_settings
from index.search.refining import refined
from models.encoder import Encoder
from models.folder import ModelFolder
from training.data.load import load_split
from training.evaluation.metrics import rank, score_rows
from training.evaluation.protocol import Embedded, embed

MARKED = 10


def one_round(embedded: Embedded) -> dict[str, dict[str, float]]:
    """The first results are marked truly. Figures are on the pictures not yet seen, so a mark earns nothing itself."""
    people = np.array([sample.person for sample in embedded.samples])
    rankings: dict[str, list[float]] = {"before": [], "after": []}
    hits: dict[str, list[bool]] = {"before": [], "after": []}
    for text, person, row in zip(
        embedded.texts, embedded.text_people, score_rows(embedded.texts, embedded.images), strict=True
    ):
        shown, unseen = np.split(np.argsort(-row), [MARKED])
        right, wrong = (list(embedded.images[shown[(people[shown] == person) == mark]]) for mark in (True, False))
        if (same := people[unseen] == person).any():
            for name, scores in (("before", row), ("after", embedded.images @ refined(text, right, wrong))):
                ranking = rank([scores[unseen]], ["True"], same.astype(str).tolist())
                rankings[name].append(ranking.average_precision[0])
                hits[name].append(ranking.first_hit[0] <= MARKED)
    return {
        name: {
            "queries": len(hits[name]),
            "rank10": round(100 * float(np.mean(hits[name])), 1),
            "map": round(100 * float(np.mean(values)), 1),
        }
        for name, values in rankings.items()
    }


def main(data: Path, model: str = "person") -> None:
    settings = read_settings()
    encoder = Encoder.load(ModelFolder.open(model), settings.cache_dir, settings.device)
    with progress() as report:
        print(json.dumps(one_round(embed(encoder, load_split(data, "val"), report, rerank=False)), indent=2))


if __name__ == "__main__":
    typer.run(main)
