"""Labels some pictures, calls `POST /admin/retrain` once, and measures the gain on other people."""

import json
import random
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import typer
from PIL import ImageEnhance

from benchmarks.accuracy import first_hits, rank1, upload_samples
from benchmarks.harness import Site
from training.data.load import load_dataset, read_picture
from training.data.sample import Sample, captions_by_person, lot

NIGHT_BRIGHTNESS = 0.4


def whole_people(samples: list[Sample], count: int) -> list[Sample]:
    return sorted((sample for sample in samples if sample.captions), key=lambda sample: lot(sample.person))[:count]


def at_night(samples: list[Sample], folder: Path) -> list[Sample]:
    """As a camera in infrared mode might see them: grey and dark."""
    folder.mkdir()
    shifted = [replace(sample, path=folder / f"{index}.png") for index, sample in enumerate(samples)]
    for sample, target in zip(samples, shifted, strict=True):
        ImageEnhance.Brightness(read_picture(sample.path).convert("L")).enhance(NIGHT_BRIGHTNESS).save(target.path)
    return shifted


def witness_checks(site: Site, val: list[Sample], ids: list[int]) -> dict[str, float]:
    """Percentages: who has a backpack among the best 25 without one, and who is found at a match of one half."""
    theirs, people = captions_by_person(val), dict(zip(ids, (sample.person for sample in val), strict=True))
    best = site.search("a man without a backpack", top_k=25)["results"]
    backpacks = ["backpack" in " ".join(theirs[people[result["id"]]]) for result in best]
    found = [
        any(people[result["id"]] == person for result in site.search(captions[0], top_k=500, min_match=0.5)["results"])
        for person, captions in theirs.items()
    ]
    return {"with_a_backpack": round(100 * mean(backpacks), 1), "pass_at_one_half": round(100 * mean(found), 1)}


def main(
    data: Path,
    model: str = "person",
    labelled: int = 500,
    others: int = 500,
    shuffle: bool = False,
    night: bool = False,
) -> None:
    """All pictures are of the val split, so new to the model. `shuffle` gives each picture another's captions."""
    unseen = load_dataset(data).val
    val = whole_people(unseen, others)
    measured = {sample.person for sample in val}
    train = whole_people([sample for sample in unseen if sample.person not in measured], labelled)
    captions = [sample.captions for sample in train]
    if shuffle:
        random.Random(0).shuffle(captions)
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
        if night:
            train, val = at_night(train, Path(folder, "train")), at_night(val, Path(folder, "val"))
        val_ids = upload_samples(site, val)
        before = first_hits(site, val, val_ids)
        train_ids = upload_samples(site, train)
        for item_id, sample, texts in zip(train_ids, train, captions, strict=True):
            labels = {"captions": texts, "person": sample.person}
            site.http.put(f"/gallery/{item_id}/labels", json=labels).raise_for_status()
        started = time.monotonic()
        job = site.finish(site.http.post("/admin/retrain"))
        report = {"seconds": round(time.monotonic() - started), "job": job}
        if val:
            for item_id in train_ids:
                site.http.delete(f"/gallery/{item_id}").raise_for_status()
            # The candidate is measured even if the job's few held-out people did not show a clear gain.
            site.finish(site.http.post(f"/admin/models/{job['result']['model']}/activate"))
            report["rank1_on_others"] = {"before": rank1(before), "after": rank1(first_hits(site, val, val_ids))}
            report |= witness_checks(site, val, val_ids)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
