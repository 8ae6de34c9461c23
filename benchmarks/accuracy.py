"""Rank-1 of a data set's val split, with pictures and captions sent over HTTP."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.harness import Site
from index.store.database import chunks
from models.pictures import open_picture
from training.data.load import load_split
from training.data.sample import Sample

HEIGHTS = {"under 150 px": 150, "150 to 299 px": 300, "300 px or more": float("inf")}
# CUHK-PEDES keeps some source collections in two folders.
COLLECTIONS = {"train_query": "CUHK-SYSU", "test_query": "CUHK-SYSU", "cam_a": "VIPeR", "cam_b": "VIPeR"}


def upload_samples(site: Site, samples: Sequence[Sample]) -> list[int]:
    return [file["ids"][0] for batch in chunks(samples, 128) for file in site.upload(s.path for s in batch)]


def first_hits(site: Site, samples: Sequence[Sample], ids: Sequence[int]) -> list[tuple[Sample, bool]]:
    """For each caption, its sample and whether the first result shows its person."""
    people = {item_id: sample.person for item_id, sample in zip(ids, samples, strict=True)}
    return [
        (sample, people.get(site.search(caption, top_k=1)["results"][0]["id"]) == sample.person)
        for sample in samples
        for caption in sample.captions
    ]


def rank1(hits: Sequence[tuple[Sample, bool]]) -> float:
    return round(100 * sum(hit for _, hit in hits) / len(hits), 2)


def main(data: Path, model: str = "person") -> None:
    """Also gives Rank-1 by the source collection and the height of the picture that a caption describes."""
    samples = load_split(data, "val")
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site:
        hits = first_hits(site, samples, upload_samples(site, samples))
    groups = defaultdict(list)
    for sample, hit in hits:
        height, source = open_picture(sample.path.read_bytes()).height, sample.path.parent.name
        size = next(name for name, limit in HEIGHTS.items() if height < limit)
        for group in ("all", COLLECTIONS.get(source, source), size):
            groups[group].append((sample, hit))
    print(
        json.dumps({name: {"rank1": rank1(group), "queries": len(group)} for name, group in groups.items()}, indent=2)
    )


if __name__ == "__main__":
    typer.run(main)
