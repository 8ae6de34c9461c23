"""Puts the rows of a labels file on the gallery's pictures."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import ValidationError

from app.http.schemas.gallery import LabelsRequest
from index.caller import Caller
from index.gallery import Gallery
from index.store.database import Row
from index.store.labels import Labels
from models.support.errors import explain
from training.data import table
from training.data.load import file_key
from training.data.sample import DataError, listing

MAX_LABELS_BYTES = 64 << 20
PathParts = tuple[str, ...]


def import_labels(gallery: Gallery, caller: Caller, content: bytes, name: str) -> int:
    """Give the number of pictures labelled. What a row leaves blank stays as it is."""
    rows, pictures = table.read_rows(content, name), _Pictures(gallery.items.names(caller))
    rows_of: dict[int, list[table.Row]] = defaultdict(list)
    unknown = []
    for row in rows:
        found = pictures.called(row.image)
        if len({item.digest for item in found}) > 1:
            ids = listing([str(item.id) for item in found])
            raise DataError(f"{name}: several pictures are called {row.image}. Give the id of one ({ids}).")
        if not found:
            unknown.append(row.image)
        for item in found:
            rows_of[item.id].append(row)
    if unknown:
        raise DataError(f"{name}: nothing was imported, because these are not in the gallery: {listing(unknown)}.")
    labels = {item_id: _labels(pictures.by_id[str(item_id)], own, name) for item_id, own in rows_of.items()}
    gallery.items.label(caller, labels)
    return len(labels)


def _labels(item: Row, rows: Sequence[table.Row], name: str) -> Labels:
    people = {row.person for row in rows if row.person}
    if len(people) > 1:
        raise DataError(f"{name}: two rows give picture {item.id} ({item.filename}) different people.")
    captions = list(dict.fromkeys(caption for row in rows for caption in row.captions))
    try:
        checked = LabelsRequest(captions=captions or item.captions or [], person=next(iter(people), item.person))
    except ValidationError as error:
        raise DataError(f"{name}, {item.filename}: {explain(error)}") from error
    return Labels(checked.captions, checked.person)


class _Pictures:
    """Finds items by name without going through their namesakes: every folder may have its own 0001.jpg."""

    def __init__(self, items: Sequence[Row]) -> None:
        self.by_id = {str(item.id): item for item in items}
        self._by_path: dict[PathParts, list[Row]] = defaultdict(list)
        self._by_end: dict[PathParts, list[Row]] = defaultdict(list)
        for item in items:
            path = _parts(item.filename)
            self._by_path[path].append(item)
            for start in range(1, len(path)):
                self._by_end[path[start:]].append(item)
        self._deepest = max(map(len, self._by_path), default=0)

    def called(self, typed: str) -> list[Row]:
        """Those of the same path, or else those where one path is the end of the other, or else the one of this id."""
        path = _parts(typed)
        if same := self._by_path.get(path):
            return same
        ends = (path[-length:] for length in range(1, min(len(path), self._deepest + 1)))
        found = [*self._by_end.get(path, ()), *(item for end in ends for item in self._by_path.get(end, ()))]
        return found or ([self.by_id[typed]] if typed in self.by_id else [])


def _parts(path: str) -> PathParts:
    return tuple(file_key(path).replace("\\", "/").split("/"))
