"""Searching, as far as the caller may see."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from index.caller import Caller, Role
from index.door.scope import require_items, scoped
from index.parts import Parts
from models.config import Detect
from models.reranker import WordMatch

if TYPE_CHECKING:
    from index.search.query import Answer, Query


class Searching(Parts):
    def search(self, caller: Caller, query: "Query") -> "Answer":
        from index.search.query import search

        caller.require(Role.viewer)
        require_items(self, caller, [*query.like, *query.unlike])
        return search(self, replace(query, where=scoped(self, caller, query.where)), caller.name)  # type: ignore[arg-type]

    def explain(self, caller: Caller, description: str, item_id: int) -> list[WordMatch]:
        from index.search.query import explain

        caller.require(Role.viewer)
        require_items(self, caller, [item_id])
        return explain(self, description, item_id, caller.name)  # type: ignore[arg-type]

    def person_in(self, caller: Caller, content: bytes, detect: Detect) -> Image.Image:
        from index.search.query import person_in

        caller.require(Role.viewer)
        return person_in(self, content, detect)  # type: ignore[arg-type]
