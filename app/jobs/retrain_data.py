"""The samples of a retraining, and who among them is held out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from app.service import Service
from index.store.files import Storage
from index.store.labels import labelled_items
from index.store.schema import uses
from training.data.load import load_dataset
from training.data.sample import DataError, Sample, captioned_people, lot
from training.data.table import person_key

FEWEST_PEOPLE = 20
# The best epoch is chosen on "val", so the verdict needs other people.
SHARES = {"held_out": 0.2, "val": 0.1}


@dataclass(frozen=True)
class Source:
    name: str
    samples: list[Sample]
    terms: str = ""
    # People whom the data set itself keeps out of training.
    held_out: set[str] = field(default_factory=set)


def dataset_folders(service: Service) -> dict[str, Path]:
    """A request chooses from this listing, so that no name can lead out of the folder."""
    return {path.name: path for path in service.settings.datasets.glob("*/")}


def read_source(service: Service, dataset: str | None) -> Source:
    if dataset is None:
        with service.gallery.database.snapshot() as connection:
            return gallery_source(connection, service.gallery.storage)[0]
    folders = dataset_folders(service)
    if dataset not in folders:
        known = ", ".join(sorted(folders)) or "none"
        raise DataError(f"There is no such folder in PASSERBY_DATASETS_DIR. It has: {known}.")
    loaded = load_dataset(folders[dataset], make_val=False)
    return Source(dataset, loaded.train + loaded.val, loaded.terms, captioned_people(loaded.val))


def gallery_source(connection: sa.Connection, storage: Storage) -> tuple[Source, list[int]]:
    """Also the ids of the items used. Copies of one picture are one sample, or it could be on both sides."""
    items, copies = labelled_items(connection), defaultdict(list)
    for item in items:
        copies[item.digest].append(item)
    samples = [
        Sample(
            storage.picture(digest),
            next(filter(None, (person_key(item.person) for item in same)), f"picture:{digest}"),
            tuple(dict.fromkeys(caption for item in same for caption in item.captions)),
            tuple(dict.fromkeys(text for item in same for text in item.wrong)),
        )
        for digest, same in copies.items()
    ]
    return Source("", samples), [item.id for item in items]


def check_enough(samples: Sequence[Sample]) -> None:
    if (people := len(captioned_people(samples))) < FEWEST_PEOPLE:
        raise DataError(
            f"Retraining needs captions for at least {FEWEST_PEOPLE} people, and there are {people}. "
            f"Caption {FEWEST_PEOPLE - people} more; a picture with no person label counts as one person."
        )


def divide(connection: sa.Connection, source: Source) -> dict[str, list[Sample]]:
    """Samples by use: "train", "val" and "held_out". A person or a picture keeps its use for good."""

    def key(*parts: str) -> str:
        return hashlib.sha256(repr((source.name, *parts)).encode(errors="replace")).hexdigest()

    def picture_key(sample: Sample) -> str:
        return key("picture", *sample.path.parts[-2:])

    known: dict[str, str] = {row.key: row.use for row in connection.execute(sa.select(uses))}
    earlier: dict[str, set[str | None]] = defaultdict(set)
    for sample in source.samples:
        earlier[sample.person] |= {known.get(key("person", sample.person)), known.get(picture_key(sample))}
    people = captioned_people(source.samples)
    use_of = dict.fromkeys(source.held_out, "held_out")
    for use in ("held_out", "val", "train"):
        use_of = {person: use for person, had in earlier.items() if use in had} | use_of
    new = sorted(people - set(use_of), key=lot)
    for use, share in SHARES.items():
        if not (use == "held_out" and source.held_out):
            wanted = max(0, round(share * len(people)) - sum(use_of.get(person) == use for person in people))
            use_of, new = use_of | dict.fromkeys(new[:wanted], use), new[wanted:]
    divided: dict[str, list[Sample]] = {"train": [], "val": [], "held_out": []}
    fresh: dict[str, str] = {}
    for sample in source.samples:
        use = use_of.get(sample.person, "train")
        # A picture that was learnt from, and has since been given a held-out person, would flatter a model.
        if use == "train" or known.get(picture_key(sample)) != "train":
            divided[use].append(sample)
            fresh |= {name: use for name in (key("person", sample.person), picture_key(sample)) if name not in known}
    if fresh:
        connection.execute(uses.insert(), [{"key": name, "use": use} for name, use in fresh.items()])
    if len(captioned_people(divided["held_out"])) < 2:
        raise DataError("Fewer than two of the held-out people have captions left. Caption some new people.")
    return divided
