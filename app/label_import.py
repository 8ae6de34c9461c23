"""Puts the rows of a labels file on the gallery's pictures."""

from collections import defaultdict

import sqlalchemy as sa
from pydantic import ValidationError

from app.http.schemas.gallery import LabelsRequest
from index.store.database import Database, Row
from index.store.labels import Labels, set_labels
from index.store.schema import items
from models.errors import explain
from training.data.load import file_key
from training.data.sample import DataError, listing
from training.data.table import read_rows

MAX_LABELS_BYTES = 64 << 20


def import_labels(database: Database, content: bytes, name: str, actor: str) -> int:
    """Give the number of pictures labelled. What a row leaves blank stays as it is."""
    rows = read_rows(content, name)
    by_id, by_name = {}, defaultdict(list)
    for item in database.rows(
        sa.select(items.c.id, items.c.filename, items.c.digest, items.c.captions, items.c.person)
    ):
        by_id[str(item.id)] = item
        by_name[_parts(item.filename)[-1]].append(item)
    labels: dict[int, Labels] = {}
    unknown = []
    for row in rows:
        found = _best_matches(row.image, by_name[_parts(row.image)[-1]]) or [i for i in [by_id.get(row.image)] if i]
        if len({item.digest for item in found}) > 1:
            ids = listing([str(item.id) for item in found])
            raise DataError(f"{name}: several pictures are called {row.image}. Give the id of one ({ids}).")
        if not found:
            unknown.append(row.image)
        for item in found:
            earlier = labels.get(item.id, Labels((), None))
            if earlier.person and row.person and earlier.person != row.person:
                raise DataError(f"{name}: two rows give picture {item.id} ({row.image}) different people.")
            labels[item.id] = Labels([*dict.fromkeys([*earlier.captions, *row.captions])], row.person or earlier.person)
    if unknown:
        raise DataError(f"{name}: nothing was imported, because these are not in the gallery: {listing(unknown)}.")
    for item_id, new in labels.items():
        item = by_id[str(item_id)]
        try:
            checked = LabelsRequest(
                captions=list(new.captions) or item.captions or [], person=new.person or item.person
            )
        except ValidationError as error:
            raise DataError(f"{name}, {item.filename}: {explain(error)}") from error
        labels[item_id] = Labels(checked.captions, checked.person)
    set_labels(database, labels, actor)
    return len(labels)


def _parts(path: str) -> list[str]:
    return file_key(path).replace("\\", "/").split("/")


def _best_matches(typed: str, namesakes: list[Row]) -> list[Row]:
    """Those of the same path, or else those where one path is the end of the other."""
    wanted = _parts(typed)
    fitting = [
        item
        for item in namesakes
        if all(a == b for a, b in zip(reversed(wanted), reversed(_parts(item.filename)), strict=False))
    ]
    return [item for item in fitting if _parts(item.filename) == wanted] or fitting
