"""Reads CUHK-PEDES, ICFG-PEDES and RSTPReid as their authors ship them."""

import csv
import json
from pathlib import Path

from training.data.sample import SPLITS, DataError
from training.data.table import Row, person_key

# In order of preference: the second has no splits.
ANNOTATIONS = {
    "reid_raw.json": "CUHK-PEDES",
    "caption_all.json": "CUHK-PEDES",
    "icfg-pedes.json": "ICFG-PEDES",
    "icfg_pedes.json": "ICFG-PEDES",
    "data_captions.json": "RSTPReid",
}
IDENTITIES = "train_identities.csv"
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
    return rows + _uncaptioned(annotations.with_name(IDENTITIES), rows)


def _row(record: dict) -> Row:
    split = record.get("split") or SPLITS[(int(record["id"]) > _LAST_TRAIN_ID) + (int(record["id"]) > _LAST_VAL_ID)]
    if split not in SPLITS:
        raise ValueError(f"'{split}' is no split")
    captions = record["captions"]
    captions = [captions] if isinstance(captions, str) else captions
    image = record["img_path"] if "img_path" in record else record["file_path"]
    return Row(image.strip(), tuple(c.strip() for c in captions if c.strip()), person_key(record["id"]), split)


def _uncaptioned(identities: Path, rows: list[Row]) -> list[Row]:
    """Further pictures of the captioned training people, where a list of them lies beside the annotations."""
    if not identities.is_file():
        return []
    known, people = {row.image for row in rows}, {row.person for row in rows if row.split == "train"}
    try:
        with identities.open(encoding="utf-8-sig", newline="") as file:
            listed = [Row(line["file_path"], (), person_key(line["id"]), "train") for line in csv.DictReader(file)]
    except (KeyError, ValueError, csv.Error) as error:
        raise DataError(f"{identities} must be UTF-8 CSV with the columns file_path and id.") from error
    return [row for row in listed if row.person in people and row.image not in known]
