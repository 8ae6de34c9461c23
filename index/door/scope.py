"""Narrows what was asked for to what the caller may see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from index.caller import Caller
from index.parts import Parts
from index.store.database import Row, chunks
from index.store.filters import Filter
from index.store.items import get_items, missing

AnyFilter = TypeVar("AnyFilter", bound=Filter)


def scoped(parts: Parts, caller: Caller, where: AnyFilter) -> AnyFilter:
    """Every filter from outside passes through here before it is applied."""
    if where.cameras is None:
        return replace(where, cameras=None if caller.cameras is None else sorted(caller.cameras))
    return replace(where, cameras=[name for name in where.cameras if caller.sees(name)])


def visible_items(parts: Parts, caller: Caller, ids: Sequence[int]) -> dict[int, Row]:
    """Another camera's item is left out like an erased one, so that nobody can tell the two apart."""
    found = (item for some in chunks(ids) for item in get_items(parts.database, some).values())
    return {item.id: item for item in found if caller.sees(item.camera)}


def require_items(parts: Parts, caller: Caller, ids: Sequence[int]) -> None:
    """It costs a caller who sees every camera nothing: for them, the operation itself finds what is missing."""
    if caller.cameras is not None and (hidden := set(ids) - set(visible_items(parts, caller, ids))):
        raise missing(min(hidden))
