"""A picture with what is known about it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from models.support.errors import PasserbyError

SPLITS = ("train", "val", "test")


class DataError(PasserbyError):
    """A data set cannot be used as it is."""


@dataclass(frozen=True)
class Sample:
    path: Path
    person: str
    captions: tuple[str, ...]
    # Descriptions that a user marked as wrong for this picture.
    wrong: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    train: list[Sample]
    val: list[Sample]
    test: list[Sample]
    # The terms that a model trained on it carries.
    terms: str = ""
    # Varied photos of people, without labels, on which `person` is held to its teacher.
    photos: list[Path] = field(default_factory=list)


def lot(person: str) -> float:
    """A number in [0, 1) that a person keeps for good, whatever the seed, the order or the other people."""
    return int.from_bytes(hashlib.sha256(person.encode()).digest()[:6]) / 2**48


def hold_out(samples: list[Sample], share: float = 0.1) -> tuple[list[Sample], list[Sample]]:
    """Split off whole people, two at least: gives the rest, then them."""
    people = sorted(captioned_people(samples), key=lot)
    held = set(people[: max(2, round(len(people) * share))])
    return [s for s in samples if s.person not in held], [s for s in samples if s.person in held]


def captioned_people(samples: Iterable[Sample]) -> set[str]:
    return {sample.person for sample in samples if sample.captions}


def captions_by_person(samples: Iterable[Sample]) -> dict[str, list[str]]:
    pooled: dict[str, list[str]] = {}
    for sample in samples:
        pooled.setdefault(sample.person, []).extend(sample.captions)
    return pooled


def listing(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
