"""This process's copy of the active model and its index, which follows the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import sqlalchemy as sa

from index.database import Database, Row
from index.schema import deletions, items, vectors
from index.vectors.base import Entries, VectorIndex, from_records
from index.vectors.flat import FlatIndex
from models.encoder import Encoder

_ROWS_AT_ONCE = 4096
_ADDED = (
    sa.select(items.c.id, vectors.c.vector, items.c.camera, items.c.captured_at)
    .join(vectors)
    .where(vectors.c.fingerprint == sa.bindparam("fingerprint"))
    .where(items.c.id > sa.bindparam("after"), items.c.id <= sa.bindparam("last"))
    .order_by(items.c.id)
    .limit(_ROWS_AT_ONCE)
)
_DELETED = sa.select(deletions.c.item_id).where(deletions.c.number > sa.bindparam("after"))


@dataclass
class View:
    """An encoder with the index of its own vectors. A search holds one throughout, so it cannot mix models."""

    model: str
    fingerprint: str
    encoder: Encoder
    last_deletion: int
    last_item: int = 0
    index: VectorIndex = field(default_factory=FlatIndex)


class Live:
    def __init__(self, database: Database, load: Callable[[str], Encoder]) -> None:
        self._database, self._load = database, load
        self._encoders: dict[str, Encoder] = {}
        self._view: View | None = None
        self._loading, self._following = threading.Lock(), threading.Lock()

    def encoder(self, fingerprint: str) -> Encoder:
        if not (encoder := self._encoders.get(fingerprint)):
            with self._loading:
                encoder = self._encoders[fingerprint] = self._encoders.get(fingerprint) or self._load(fingerprint)
        return encoder

    def view(self) -> View:
        """Up to date with every change committed before this call, by any process."""
        with self._following:
            state, view = self._database.state(), self._view
            if view is None or view.fingerprint != state.fingerprint:
                view = View(state.model, state.fingerprint, self.encoder(state.fingerprint), state.last_deletion)
            self._catch_up(view, state)
            self._view = view
            return view

    def look_ahead(self) -> None:
        """Load the model that is being activated, so that the switch stalls no search, and drop unused ones."""
        self.view()
        state = self._database.state()
        for fingerprint in set(self._encoders) - {state.fingerprint, state.next_fingerprint}:
            self._encoders.pop(fingerprint, None)
        if state.next_fingerprint:
            self.encoder(state.next_fingerprint)

    def _catch_up(self, view: View, state: Row) -> None:
        view.model = state.model
        while view.last_item < state.last_item:
            rows = self._database.rows(_ADDED, fingerprint=view.fingerprint, after=view.last_item, last=state.last_item)
            if rows:
                ids, records, cameras, times = zip(*rows, strict=True)
                view.index.add(Entries(ids, from_records(records), cameras, times))
            view.last_item = rows[-1].id if len(rows) == _ROWS_AT_ONCE else state.last_item
        if view.last_deletion < state.last_deletion:
            view.index.remove([row.item_id for row in self._database.rows(_DELETED, after=view.last_deletion)])
            view.last_deletion = state.last_deletion
