"""Finds out what kind of data set a folder holds, and checks it before any work starts."""

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from PIL import Image

from models.pictures import PictureError, decode
from training.data import published
from training.data.sample import SPLITS, DataError, Dataset, Sample, captioned_people, hold_out, listing
from training.data.table import Row, read_rows

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")


def load_dataset(location: Path, *, make_val: bool = True) -> Dataset:
    """`location` is a data set's folder or its labels file. Without a val split, whole people are held out for one."""
    labels = _labels_file(location)
    if labels.name.lower() in published.ANNOTATIONS:
        rows, root, terms = published.read_published(labels), labels.parent / "imgs", published.terms(labels)
    else:
        rows, root, terms = read_rows(labels.read_bytes(), labels.name), labels.parent, ""
    find = _Finder(root)
    splits: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    for row in rows:
        splits[row.split].append(Sample(find(row), row.person or f"picture:{row.image}", row.captions))
    if make_val and not splits["val"]:
        splits["train"], splits["val"] = hold_out(splits["train"])
    trained_on = {sample.person for sample in splits["train"]}
    # The splits of a published data set are its authors' to decide.
    if not terms and (both := sorted({sample.person for sample in splits["val"]} & trained_on)):
        raise DataError(f"These people are in both train and val, which would flatter the model: {listing(both)}.")
    return Dataset(splits["train"], splits["val"], splits["test"], terms)


def default_split(location: Path) -> str:
    """What to evaluate on: "val", or "all" of a data set that has no splits."""
    dataset = load_dataset(location, make_val=False)
    return "val" if dataset.val or dataset.test else "all"


def load_split(location: Path, split: str) -> list[Sample]:
    """One split or "all", checked and ready to evaluate on."""
    dataset = load_dataset(location, make_val=split != "all")
    samples = [sample for name in (SPLITS if split == "all" else [split]) for sample in getattr(dataset, name)]
    if not captioned_people(samples):
        raise DataError(f"{location} has no captions{'' if split == 'all' else f' in its {split} split'}.")
    check_pictures([sample.path for sample in samples])
    return samples


def read_picture(path: Path) -> Image.Image:
    try:
        return decode(path.read_bytes())
    except (PictureError, OSError) as error:
        raise DataError(f"{path}: {error}") from error


def check_pictures(paths: Sequence[Path]) -> None:
    """Name every missing or damaged picture now, rather than the first one hours into a run."""
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise DataError(f"{len(missing)} of {len(paths)} pictures are missing: {listing(missing)}.")
    with ThreadPoolExecutor(4) as pool:
        if damaged := [fault for fault in pool.map(_fault, paths) if fault]:
            raise DataError(f"{len(damaged)} of {len(paths)} pictures cannot be read: {listing(damaged)}")


def _fault(path: Path) -> str | None:
    try:
        read_picture(path)
    except DataError as error:
        return str(error)
    return None


def _labels_file(location: Path) -> Path:
    if location.is_file():
        return location
    if not location.is_dir():
        raise DataError(f"The data set {location} does not exist.")
    files = {path.name.lower(): path for path in location.iterdir() if not path.name.startswith((".", "~"))}
    for name in published.ANNOTATIONS:
        if name in files:
            return files[name]
    tables = sorted(path for name, path in files.items() if name.endswith(TABLES))
    if len(tables) > 1:
        raise DataError(f"{location} has several labels files ({listing([t.name for t in tables])}). Name one of them.")
    if not tables:
        raise DataError(
            f"{location} has no labels: no CSV or JSON Lines file, and none of {', '.join(published.ANNOTATIONS)}."
        )
    return tables[0]


class _Finder:
    """Finds a row's picture even if it was typed on a system that ignores letter case."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._entries = cache(self._list)

    def __call__(self, row: Row) -> Path:
        path = typed = self._root / row.image
        if not typed.is_file():
            path = Path(typed.anchor)
            for part in typed.parts[bool(typed.anchor) :]:
                matches = self._entries(path).get(file_key(part), [])
                path = matches[0] if len(matches) == 1 else path / part
        return path

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        entries: dict[str, list[Path]] = {}
        for path in folder.glob("*"):
            entries.setdefault(file_key(path.name), []).append(path)
        return entries


def file_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
