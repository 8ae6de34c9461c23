"""Says what was made of a description."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.wording.understanding import Understood


def notes_on_words(understood: "Understood", description: str | None) -> Iterator[str]:
    if understood.description != (description or ""):
        yield f"Searched for: {understood.description or 'the pictures alone'}"
    if understood.excluded:
        yield f"Without: {', '.join(understood.excluded)}"
    for reason in dict.fromkeys(one.reason for one in understood.ignored):
        phrases = ", ".join(f"'{one.phrase}'" for one in understood.ignored if one.reason == reason)
        yield f"Left out {phrases}. {reason}"
