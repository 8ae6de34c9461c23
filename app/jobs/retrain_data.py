"""The samples of a retraining, and who among them is held out."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from app.service import Service
from index.gallery import Gallery
from index.store.files import Storage
from index.store.labels import labelled_items
from index.store.schema import uses
from models.wording.understanding import understand
from training.data.load import load_dataset
from training.data.sample import DataError, Sample, captioned_people, lot
from training.data.table import person_key
from training.evaluation.compare import FEWEST_HELD_OUT

FEWEST_PEOPLE = 20
# The most guarded first.
USES = ("held_out", "val", "train")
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
            _as_searched([caption for item in same for caption in item.captions]),
            # A picture may be wrong for "a man without a hat" because of the hat, and still show a man.
            _as_searched([text for item in same for text in item.wrong if not understand(text).excluded]),
        )
        for digest, same in copies.items()
    ]
    return Source("", samples), [item.id for item in items]


def _as_searched(texts: Sequence[str]) -> tuple[str, ...]:
    """A marked description may be a whole appeal, and a model is to learn only the words that a search gives it."""
    return tuple(dict.fromkeys(filter(None, (understand(text).description for text in texts))))


def check_enough(samples: Sequence[Sample]) -> None:
    if (people := len(captioned_people(samples))) < FEWEST_PEOPLE:
        raise DataError(
            f"Retraining needs captions for at least {FEWEST_PEOPLE} people, and there are {people}. "
            f"Caption {FEWEST_PEOPLE - people} more; a picture with no person label counts as one person."
        )


def promotion_warning(gallery: Gallery, source: Source) -> str | None:
    """Says so if a retraining on this source could not be promoted, however well it went."""
    with gallery.database.snapshot() as connection:
        held_out = len(captioned_people(_divided(source, _Record.read(connection, source))["held_out"]))
    if held_out >= FEWEST_HELD_OUT:
        return None
    if source.held_out:
        remedy = f"Put {FEWEST_HELD_OUT - held_out} more captioned people in the data set's val split."
    else:
        people = len(captioned_people(source.samples))
        enough = next(n for n in count(people + FEWEST_HELD_OUT - held_out) if _share("held_out", n) >= FEWEST_HELD_OUT)
        remedy = f"Caption {enough - people} more people."
    return (
        f"The model will be trained but cannot be promoted: that takes {FEWEST_HELD_OUT} held-out people, "
        f"and there are {held_out}. {remedy}"
    )


def divide(connection: sa.Connection, source: Source) -> dict[str, list[Sample]]:
    """Samples by use: "train", "val" and "held_out". A person or a picture keeps its use for good."""
    record = _Record.read(connection, source)
    divided = _divided(source, record)
    if len(captioned_people(divided["held_out"])) < 2:
        raise DataError("Fewer than two of the held-out people have captions left. Caption some new people.")
    record.add(connection, divided)
    return divided


@dataclass(frozen=True)
class _Record:
    """The use that earlier retrainings gave each person and picture. It is kept by hash, so it holds no label."""

    source: str
    known: dict[str, str]

    @classmethod
    def read(cls, connection: sa.Connection, source: Source) -> Self:
        return cls(source.name, {row.key: row.use for row in connection.execute(sa.select(uses))})

    def of_person(self, sample: Sample) -> str | None:
        return self.known.get(self._person_key(sample))

    def of_picture(self, sample: Sample) -> str | None:
        return self.known.get(self._picture_key(sample))

    def add(self, connection: sa.Connection, divided: dict[str, list[Sample]]) -> None:
        new = {
            key: use
            for use, samples in divided.items()
            for sample in samples
            for key in (self._person_key(sample), self._picture_key(sample))
            if key not in self.known
        }
        if new:
            connection.execute(uses.insert(), [{"key": key, "use": use} for key, use in new.items()])

    def _person_key(self, sample: Sample) -> str:
        return self._key("person", sample.person)

    def _picture_key(self, sample: Sample) -> str:
        return self._key("picture", *sample.path.parts[-2:])

    def _key(self, *parts: str) -> str:
        return hashlib.sha256(repr((self.source, *parts)).encode(errors="replace")).hexdigest()


def _divided(source: Source, record: _Record) -> dict[str, list[Sample]]:
    use_of = _earlier_uses(source, record)
    use_of |= _new_uses(source, use_of)
    divided: dict[str, list[Sample]] = {"train": [], "val": [], "held_out": []}
    for sample in source.samples:
        use = use_of.get(sample.person, "train")
        # A picture that was learnt from, and has since been given a held-out person, would flatter a model.
        if use == "train" or record.of_picture(sample) != "train":
            divided[use].append(sample)
    return divided


def _earlier_uses(source: Source, record: _Record) -> dict[str, str]:
    """By person. New labels can join pictures that had different uses, and then the most guarded use stands."""
    had: dict[str, set[str | None]] = defaultdict(set, {person: {"held_out"} for person in source.held_out})
    for sample in source.samples:
        had[sample.person] |= {record.of_person(sample), record.of_picture(sample)}
    return {person: min(filter(None, found), key=USES.index) for person, found in had.items() if any(found)}


def _new_uses(source: Source, earlier: dict[str, str]) -> dict[str, str]:
    """People without a use fill up the held-out share, then the val share. The rest are learnt from."""
    people = captioned_people(source.samples)
    waiting = iter(sorted(people - set(earlier), key=lot))
    taken = Counter(earlier.get(person) for person in people)
    chosen: dict[str, str] = {}
    for use in ("val",) if source.held_out else SHARES:
        free_places = max(0, _share(use, len(people)) - taken[use])
        chosen |= dict.fromkeys(islice(waiting, free_places), use)
    return chosen


def _share(use: str, people: int) -> int:
    return round(SHARES[use] * people)
