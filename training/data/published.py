"""Reads CUHK-PEDES, ICFG-PEDES and RSTPReid as their authors ship them."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from training.data.sample import SPLITS, DataError
from training.data.table import Row, person_key, read_by_id

# In order of preference: the second has no splits.
ANNOTATIONS = {
    "reid_raw.json": "CUHK-PEDES",
    "caption_all.json": "CUHK-PEDES",
    "icfg-pedes.json": "ICFG-PEDES",
    "icfg_pedes.json": "ICFG-PEDES",
    "data_captions.json": "RSTPReid",
}
IDENTITIES, PERSON_CAPTIONS = "train_identities.csv", "train_person_captions.csv"
_LAST_TRAIN_ID, _LAST_VAL_ID = 11003, 12003


def terms(annotations: Path) -> str:
    return f"Trained on {ANNOTATIONS[annotations.name.lower()]}: for non-commercial research and education only."


def read_published(annotations: Path) -> list[Row]:
    try:
        rows = [_row(record) for record in json.loads(annotations.read_bytes())]
    except KeyError as error:
        raise DataError(f"{annotations}: a record lacks the key {error}.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"{annotations} is not a list of records as the authors ship it: {error}") from error
    rows += _uncaptioned(annotations.with_name(IDENTITIES), rows)
    return _with_person_captions(annotations.with_name(PERSON_CAPTIONS), rows)


def _row(record: dict) -> Row:
    split = record.get("split") or SPLITS[(int(record["id"]) > _LAST_TRAIN_ID) + (int(record["id"]) > _LAST_VAL_ID)]
    if split not in SPLITS:
        raise ValueError(f"'{split}' is no split")
    captions = record["captions"]
    captions = [captions] if isinstance(captions, str) else captions
    image = record["img_path"] if "img_path" in record else record["file_path"]
    return Row(image.strip(), tuple(c.strip() for c in captions if c.strip()), person_key(record["id"]), split)


def _uncaptioned(identities: Path, rows: list[Row]) -> list[Row]:
    """Further training pictures, where a list of them lies beside the annotations."""
    known, held_out = {row.image for row in rows}, {row.person for row in rows if row.split != "train"}
    listed = (Row(image, (), person, "train") for person, image in _by_person(identities, "image"))
    return [row for row in listed if row.person not in held_out and row.image not in known]


def _with_person_captions(file: Path, rows: list[Row]) -> list[Row]:
    """A caption that belongs to a person goes to their least described picture. Uncaptioned ones borrow it."""
    theirs = defaultdict(list)
    for index, row in enumerate(rows):
        if row.split == "train":
            theirs[row.person].append(index)
    for person, caption in _by_person(file, "caption"):
        if not theirs[person]:
            raise DataError(f"{file} has a caption for person {person}, who has no training picture.")
        index = min(theirs[person], key=lambda index: len(rows[index].captions))
        rows[index] = replace(rows[index], captions=(*rows[index].captions, caption))
    return rows


def _by_person(file: Path, column: str) -> list[tuple[str, str]]:
    return read_by_id(file.read_bytes(), file.name, column) if file.is_file() else []
