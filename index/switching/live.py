"""This process's copy of the active model and its index, which follows the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from index.store.database import Database, Row
from index.vectors.local import Follower
from models.encoder import Encoder


@dataclass(frozen=True)
class View:
    """An encoder with the index of its own vectors. A search holds one throughout, so it cannot mix models."""

    state: Row
    encoder: Encoder
    index: Follower


class Live:
    """`load` and `open_index` take a model's fingerprint."""

    def __init__(
        self, database: Database, load: Callable[[str], Encoder], open_index: Callable[[str], Follower]
    ) -> None:
        self._database, self.load, self.open_index = database, load, open_index
        self._encoders: dict[str, Encoder] = {}
        self._view: View | None = None
        self._loading, self._following = threading.Lock(), threading.Lock()

    def encoder(self, fingerprint: str) -> Encoder:
        if not (encoder := self._encoders.get(fingerprint)):
            with self._loading:
                encoder = self._encoders[fingerprint] = self._encoders.get(fingerprint) or self.load(fingerprint)
        return encoder

    def view(self) -> View:
        """Up to date with every change committed before this call, by any process."""
        if (view := self._view) and view.state == self._database.state():
            return view
        with self._following:
            state, view = self._database.state(), self._view
            same = view and view.state.fingerprint == state.fingerprint
            index = view.index if view and same else self.open_index(state.fingerprint)
            index.catch_up(state)
            self._view = view = View(state, self.encoder(state.fingerprint), index)
            return view

    def look_ahead(self) -> None:
        """Load the model that is being activated, so that the switch stalls no search, and drop unused ones."""
        state = self.view().state
        self.drop_unused(state)
        if state.next_fingerprint:
            self.encoder(state.next_fingerprint).warm_up()

    def drop_unused(self, state: Row) -> None:
        for fingerprint in set(self._encoders) - {state.fingerprint, state.next_fingerprint}:
            self._encoders.pop(fingerprint, None)

    def maintain(self) -> None:
        # Not `view()`: this thread runs at a low priority, and must hold no lock that a search waits for.
        if view := self._view:
            view.index.maintain(view.state)
