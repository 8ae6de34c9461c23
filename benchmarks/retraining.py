"""Labels some training pictures, calls `POST /admin/retrain` once, and measures the gain on other people."""

import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.accuracy import first_hits, rank1, upload_samples
from benchmarks.harness import Site
from training.data.load import load_dataset
from training.data.sample import Sample, lot


def whole_people(samples: list[Sample], count: int) -> list[Sample]:
    return sorted((sample for sample in samples if sample.captions), key=lambda sample: lot(sample.person))[:count]


def main(data: Path, model: str = "siglip2", labelled: int = 500, others: int = 500, shuffle: bool = False) -> None:
    """`others` pictures of the val split measure the gain. `shuffle` gives each picture another's captions."""
    dataset = load_dataset(data)
    train, val = whole_people(dataset.train, labelled), whole_people(dataset.val, others)
    captions = [sample.captions for sample in train]
    if shuffle:
        random.Random(0).shuffle(captions)
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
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
            report["rank1_on_others"] = {"before": rank1(before), "after": rank1(first_hits(site, val, val_ids))}
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
