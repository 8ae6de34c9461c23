"""Loads the word lists in `words/`, one file for each language.

A file's keys are tags and its values are phrases between commas. `(a|b)` stands for either spelling, so that
`hat(|s)` is two phrases. Letter case, accents, hyphens and apostrophes make no difference.
"""

import itertools
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("words")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
WORD = rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]+[\u0300-\u036f\u00ad]*)+"

Phrase = tuple[str, ...]


def fold(word: str) -> str:
    """The word in lower case and without accents, as people often type it."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f\u00ad]", "", letters))


def phrase_of(text: str) -> Phrase:
    return tuple(map(fold, re.findall(WORD, text)))


def spellings(entry: str) -> Iterator[str]:
    parts = [part.split("|") for part in re.split(r"[()]", entry)]
    return map("".join, itertools.product(*parts))


class Vocabulary:
    """The tags of each phrase of one language."""

    def __init__(self, lists: dict[str, str]) -> None:
        tags: dict[Phrase, set[str]] = defaultdict(set)
        for tag, entries in lists.items():
            for entry in entries.split(","):
                for phrase in filter(None, map(phrase_of, spellings(entry))):
                    tags[phrase].add(tag)
        self.tags = {phrase: frozenset(found) for phrase, found in tags.items()}
        self.beginnings = {phrase[:length] for phrase in tags for length in range(1, len(phrase))}


@cache
def vocabulary(language: str) -> Vocabulary:
    return Vocabulary(tomllib.loads((FOLDER / f"{language}.toml").read_text(encoding="utf-8")))
