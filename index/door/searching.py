"""Searching, as far as the caller may see."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from index.caller import Caller, Role
from index.door.cameras import Cameras
from index.door.items import Items
from index.door.scope import require_items, scoped
from index.parts import Parts
from index.search.by_picture import Shares, Sought, person_in
from index.search.embedding import Embedded, embed_pictures, embed_texts
from index.search.query import Answer, Query, explain, search
from index.store.items import visible_items
from models.config import Detect
from models.reranker import WordMatch
from models.support.errors import PasserbyError

MOST_OUTAGES = 20


class Searching(Parts):
    def search(self, caller: Caller, query: Query) -> Answer:
        caller.require(Role.viewer)
        hidden: set[int] = set()
        if caller.cameras is not None:
            marked = [*query.like, *query.unlike]
            hidden = set(marked) - set(visible_items(self.database, caller, marked))
        allowed = replace(query, where=scoped(self, caller, query.where), hidden=hidden)
        answer = search(self, allowed, caller.name, Cameras(self).names(caller) if query.description else ())
        unknown, undated = Cameras(self).unknown(caller, query.where), Items(self).undated(caller, query.where)
        outages, more = Cameras(self).outages(caller, query.where, MOST_OUTAGES)
        return replace(answer, unknown_cameras=unknown, undated=undated, outages=outages, more_outages=more)

    def explain(self, caller: Caller, description: str, item_id: int) -> list[WordMatch]:
        caller.require(Role.viewer)
        require_items(self, caller, [item_id])
        return explain(self, description, item_id, caller.name, Cameras(self).names(caller))

    def embed_texts(self, caller: Caller, texts: Sequence[str], model: str | None = None) -> Embedded:
        """With `model`, it is refused if another is active."""
        caller.require(Role.viewer)
        return embed_texts(self, texts, model, caller.name, Cameras(self).names(caller))

    def embed_pictures(
        self, caller: Caller, files: Sequence[tuple[str, Callable[[], bytes]]], detect: Detect, model: str | None = None
    ) -> Embedded:
        """Each file is its name, and what reads it."""
        caller.require(Role.viewer)

        def picture(name: str, read: Callable[[], bytes]) -> Image.Image:
            try:
                return person_in(read(), self.detector, detect).picture
            except PasserbyError as error:
                raise type(error)(f"{name}: {error}", code=error.code) from error

        return embed_pictures(self, (picture(*file) for file in files), model, caller.name)

    def person_in(self, caller: Caller, content: bytes, detect: Detect, box: Shares | None = None) -> Sought:
        caller.require(Role.viewer)
        return person_in(content, self.detector, detect, box)
