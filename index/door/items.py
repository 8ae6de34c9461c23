"""Listing, showing, labelling, correcting and erasing items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO

import sqlalchemy as sa

from index.caller import Caller, Role
from index.door.scope import require_items, require_whole_files, scoped, scoped_change
from index.ingest.renditions import full_view
from index.parts import Parts
from index.search.export import Export, write_export
from index.store import labels
from index.store.database import Page, Row
from index.store.filters import Filter, Selection
from index.store.items import list_items, missing, visible_items
from index.store.schema import items
from index.upkeep.correction import Corrected, Correction, correct, detect_again
from index.upkeep.erasure import erase_item, erase_matching
from models.support.errors import NotFoundError
from models.support.progress import Report, silent


@dataclass(frozen=True)
class Items:
    _parts: Parts

    def get(self, caller: Caller, item_id: int) -> Row:
        caller.require(Role.viewer)
        if item := visible_items(self._parts.database, caller, [item_id]).get(item_id):
            return item
        raise missing(item_id)

    def page(self, caller: Caller, where: Filter, limit: int, cursor: int | None) -> tuple[Page, int]:
        """Newest first, with how many items pass the filter in all."""
        caller.require(Role.viewer)
        return list_items(self._parts.database, scoped(self._parts, caller, where), limit, cursor)

    def undated(self, caller: Caller, where: Filter) -> int:
        """How many items a filter leaves out only because they have no time."""
        caller.require(Role.viewer)
        if not (where.since or where.until):
            return 0
        otherwise = scoped(self._parts, caller, replace(where, since=None, until=None)).condition()
        return self._parts.database.rows(sa.select(sa.func.count()).where(items.c.captured_at.is_(None), otherwise))[0][
            0
        ]

    def names(self, caller: Caller) -> Sequence[Row]:
        """What a labels file is matched against: each item's id, file name, digest and present labels."""
        caller.require(Role.editor)
        columns = items.c.id, items.c.filename, items.c.digest, items.c.captions, items.c.person
        return self._parts.database.rows(sa.select(*columns).where(scoped(self._parts, caller, Filter()).condition()))

    def image(self, caller: Caller, item_id: int) -> bytes:
        return self._view(
            caller, item_id, "image", lambda item: full_view(self._parts.storage.picture(item.digest).read_bytes())
        )

    def thumbnail(self, caller: Caller, item_id: int) -> bytes:
        return self._read(caller, item_id, lambda item: self._parts.storage.read_thumbnail(item.digest))

    def scene(self, caller: Caller, item_id: int) -> bytes:
        def read(item: Row) -> bytes:
            if not item.scene:
                raise NotFoundError(f"Picture {item_id} was taken whole, so it has no scene.")
            return self._parts.storage.scene(item.scene).read_bytes()

        return self._view(caller, item_id, "scene", read)

    def clip(self, caller: Caller, item_id: int) -> bytes:
        def read(item: Row) -> bytes:
            if not item.clip:
                raise NotFoundError(f"Picture {item_id} has no clip.")
            return self._parts.storage.clip(item.clip).read_bytes()

        return self._view(caller, item_id, "clip", read)

    def export(self, caller: Caller, export: Export, out: IO[bytes], report: Report = silent) -> list[int]:
        """Write a ZIP, and give the ids that are no longer there."""
        caller.require(Role.viewer)
        found = visible_items(self._parts.database, caller, list(export.scores))
        return write_export(self._parts, found, export, out, caller.name, report)

    def label(self, caller: Caller, new: Mapping[int, labels.Labels]) -> None:
        """Replace the labels of all these items, or of none."""
        caller.require(Role.editor)
        require_items(self._parts, caller, list(new))
        labels.set_labels(self._parts.database, new, caller.name)

    def mark(self, caller: Caller, item_id: int, description: str, relevant: bool | None) -> None:
        """Say whether an item fits a description. None takes the mark back."""
        caller.require(Role.editor)
        require_items(self._parts, caller, [item_id])
        labels.give_feedback(self._parts.database, item_id, description, relevant, caller.name)

    def marks(self, caller: Caller, description: str) -> Sequence[Row]:
        caller.require(Role.editor)
        return labels.marks_for(self._parts.database, description, scoped(self._parts, caller, Filter()))

    def correct(self, caller: Caller, where: Selection, change: Correction, expected: int | None = None) -> Corrected:
        caller.require(Role.editor)
        where = scoped_change(self._parts, caller, where)
        if change.detect:
            require_whole_files(self._parts, caller, where)
            return detect_again(self._parts, where, change.detect, caller.name, expected)
        if change.camera:
            caller.require_camera(change.camera)
        return correct(self._parts, where, change, caller.name, expected)

    def erase(self, caller: Caller, item_id: int) -> None:
        caller.require(Role.editor)
        require_items(self._parts, caller, [item_id])
        erase_item(self._parts, item_id, caller.name)

    def erase_matching(self, caller: Caller, where: Filter, expected: int | None = None) -> int:
        """With `expected`, nothing is erased unless exactly that many pass."""
        caller.require(Role.editor)
        return erase_matching(self._parts, scoped(self._parts, caller, where), caller.name, expected)

    def _view(self, caller: Caller, item_id: int, part: str, read: Callable[[Row], bytes]) -> bytes:
        """Unlike a thumbnail, which every listing shows, this goes on record."""
        content = self._read(caller, item_id, read)
        self._parts.audit.note_viewing(caller.name, item_id, part)
        return content

    def _read(self, caller: Caller, item_id: int, read: Callable[[Row], bytes]) -> bytes:
        try:
            return read(self.get(caller, item_id))
        except FileNotFoundError:
            raise NotFoundError(f"The file of picture {item_id} is gone.") from None
