"""Reads a user's labels from CSV or JSON Lines, as people and spreadsheets save them."""

import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from training.data.sample import DataError

SEPARATORS = ",;\t|"
TITLE_ROWS = 20
_NAMES = {
    "image": ("image", "img", "picture", "photo", "file", "filename", "path", "filepath", "imagepath", "imgpath"),
    "caption": ("caption", "captions", "description", "text"),
    "person": ("person", "personid", "identity", "pid"),
    "split": ("split",),
}
# Only the lists beside a published data set name people by "id". In a user's labels it may number the rows.
_COLUMNS = {name: column for column, names in _NAMES.items() for name in names} | {"id": "id"}
_SPLITS = {
    **dict.fromkeys(("", "train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Ways to write "not known". Taken as a code, one would make strangers a single person.
_NOBODY = re.compile(r"nan|n/?a|none|null|unknown|[-\u2013\u2014?]+|-1|#n/a|#[a-z/0]+[!?]")
Cells = list[tuple[str | None, Any]]


@dataclass(frozen=True)
class Row:
    image: str
    captions: tuple[str, ...]
    person: str
    split: str


def read_rows(content: bytes, name: str) -> list[Row]:
    """One row for each picture, its lines merged. `name` is the file's, and its ending gives the format."""
    text = _decoded(content, name)
    lines = _json_lines(text, name) if name.lower().endswith((".jsonl", ".ndjson")) else _csv_lines(text, name)
    rows: dict[str, Row] = {}
    captions: dict[str, list[str]] = defaultdict(list)
    for number, cells in lines:
        row = _row(cells, f"{name}, line {number}")
        earlier = rows.setdefault(row.image, row)
        if earlier.split != row.split or (earlier.person and row.person and earlier.person != row.person):
            raise DataError(f"{name}, line {number}: an earlier line gives {row.image} another person or split.")
        if row.person:
            rows[row.image] = row
        captions[row.image] += row.captions
    if not rows:
        raise DataError(f"{name} has no rows.")
    return [replace(row, captions=tuple(dict.fromkeys(captions[image]))) for image, row in rows.items()]


def read_by_id(content: bytes, name: str, column: str) -> list[tuple[str, str]]:
    """Each person of a CSV file's column `id`, with their entry under "image" or "caption"."""
    lines = (dict(cells) for _, cells in _csv_lines(_decoded(content, name), name, ("id", column)))
    entries = [(person_key(line.get("id")), _clean(line[column])) for line in lines if _clean(line.get(column))]
    if not entries:
        raise DataError(f"{name} has no row with any {column}.")
    return entries


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(f"{name}, line {line}: this is not UTF-8 text. Save the file as 'CSV UTF-8'.") from error


def person_key(value: object) -> str:
    """One spelling for each person: spreadsheets turn 007 into 7 or 7.0, and people vary their capitals."""
    text = unicodedata.normalize("NFKC", _clean(value)).casefold()
    if _NOBODY.fullmatch(text):
        return ""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0{1,2})?", text)
    return number[1] if number else text


def _column(heading: str) -> str | None:
    """Numbered headings count too, as in caption_1 and caption_2."""
    return _COLUMNS.get(re.sub(r"[\W_\d]", "", heading).lower())


def _csv_lines(text: str, name: str, needed: tuple[str, str] = ("image", "caption")) -> Iterator[tuple[int, Cells]]:
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            for _, header in zip(range(TITLE_ROWS), reader, strict=False):
                columns = [_column(heading) for heading in header]
                if set(needed) <= set(columns):
                    break
            else:
                continue
            last = reader.line_num
            for cells in reader:
                where, last = last + 1, reader.line_num
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise DataError(
                        f"{name}, line {where}: there are more cells than headings. "
                        f"Put quotes around a caption that contains {separator!r}."
                    )
                if any(_swallows_rows(cell, separator) for cell in cells):
                    raise DataError(f"{name}, line {where}: a quote is opened and not closed.")
                # A table that was copied from Markdown ends with its fence.
                if "".join(cells).strip() not in ("", "```") and cells != header:
                    yield where, list(zip(columns, cells, strict=False))
        except csv.Error as error:
            raise DataError(f"{name}, line {reader.line_num}: {error}") from error
        return
    raise DataError(f"{name} needs a heading row with the columns '{needed[0]}' and '{needed[1]}'.")


def _swallows_rows(cell: str, separator: str) -> bool:
    """Whether a later line of the cell names a picture, as the next row would."""
    _, _, rest = cell.replace("\r", "\n").partition("\n")
    names_a_picture = rf"\.(jpe?g|png|bmp|webp|heic|tiff?) *({re.escape(separator)}|$)"
    return bool(rest and re.search(names_a_picture, rest, re.I | re.M))


def _json_lines(text: str, name: str) -> Iterator[tuple[int, Cells]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{name}, line {number}: this is not JSON ({error}).") from error
        if not isinstance(record, dict):
            raise DataError(f"{name}, line {number}: each line must be an object with 'image' and 'caption'.")
        yield number, [(_column(key), value) for key, value in record.items()]


def _row(cells: Cells, where: str) -> Row:
    found: dict[str, list[str]] = {column: [] for column in _NAMES}
    for column, value in cells:
        if column in found:
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, dict | list):
                    raise DataError(f"{where}: the {column} must be text.")
                if cleaned := _clean(entry):
                    found[column].append(cleaned)
    for column in ("image", "person", "split"):
        if len(set(found[column])) > 1:
            raise DataError(f"{where}: there is more than one {column} ({', '.join(found[column])}).")
    image, person, split = (next(iter(found[column]), "") for column in ("image", "person", "split"))
    if not image:
        raise DataError(f"{where}: no image is named.")
    if split.lower() not in _SPLITS:
        raise DataError(f"{where}: the split '{split}' is not train, val or test.")
    image = image.replace("\\", "/").removeprefix("./")
    captions = tuple(dict.fromkeys(" ".join(caption.split()) for caption in found["caption"]))
    return Row(image, captions, person_key(person), _SPLITS[split.lower()])


def _clean(value: object) -> str:
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
