"""Short queries cut from captions, such as "red coat" or "a woman with a backpack", and whom each of them fits."""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from models.text import words
from training.batching.augment_texts import CLAUSE

_WHO = re.compile(r"\b(?:(?:little|small|young|old|older|elderly) )?(?:man|woman|boy|girl|lady|child|kid|baby)\b")
# Words that say nothing at either end of a phrase.
_FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "this",
        "that",
        "he",
        "she",
        "it",
        "they",
        "his",
        "her",
        "their",
        "is",
        "are",
        "was",
        "also",
        "as",
        "well",
        "of",
        "on",
        "over",
        "at",
        "to",
        "one",
        "pair",
        "some",
        "s",
    ]
)
_LINKS = ("with", "with a", "wearing", "wearing a", "in", "in a", "carrying a")
_ANYONE = ("a person", "person", "someone")
_WHO_ALONE, _LAST_WORDS, _BARE, _NAMES_WHO = 0.1, 0.5, 0.35, 0.5


class Phrase(NamedTuple):
    text: str
    # Runs of words. The phrase fits a person whose captions have them all.
    needs: tuple[str, ...]

    def fits(self, told: str) -> bool:
        """`told` comes from `all_told`."""
        return all(f" {need} " in told for need in self.needs)


def all_told(captions: Sequence[str]) -> str:
    return f" {' | '.join(' '.join(words(caption)) for caption in captions)} "


def phrase_of(caption: str, rng: random.Random) -> Phrase:
    """The phrase fits the caption's own person."""
    who = _WHO.search(" ".join(words(caption)))
    if who and rng.random() < _WHO_ALONE:
        return Phrase(rng.choice(("", "a ")) + who[0], (who[0],))
    clauses = [
        clause for clause in map(_trimmed, CLAUSE.split(caption)) if clause and not _WHO.search(" ".join(clause))
    ]
    if not clauses:
        return Phrase(caption, (" ".join(words(caption)),))
    clause = rng.choice(clauses)
    core = " ".join(clause[-rng.choice((1, 2)) :] if rng.random() < _LAST_WORDS else clause)
    if rng.random() < _BARE:
        return Phrase(core, (core,))
    if who and rng.random() < _NAMES_WHO:
        return Phrase(f"a {who[0]} {rng.choice(_LINKS)} {core}", (who[0], core))
    return Phrase(f"{rng.choice(_ANYONE)} {rng.choice(_LINKS)} {core}", (core,))


def _trimmed(clause: str) -> list[str]:
    found = words(clause)
    kept = [index for index, word in enumerate(found) if word not in _FILLERS]
    return found[kept[0] : kept[-1] + 1] if kept else []
