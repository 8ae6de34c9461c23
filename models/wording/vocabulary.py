"""Loads the word lists in `words/`, one file for each language, and tells which language a text is in.

A file's `[tags]` are lists of phrases between commas; `en.toml` says what each tag means. `(a|b)` stands for either
spelling, so that `hat(|s)` is two phrases. A final `*` stands for up to three more letters, and `0` for any number.
Letter case, accents, hyphens and apostrophes make no difference.
"""

import itertools
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("words")
# English is first, since it wins a tie.
LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt", "ru", "zh")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
WORD = rf"(?:[^\W_{UNSPACED}]++[\u0300-\u036f\u00ad]*+)++|[{UNSPACED}]"
LONGEST_ENDING = 3
# Every language takes these from English, where it has no meaning of its own for the word.
BORROWED = frozenset({"thing", "ethnicity", "religion", "camera", "clock"})
# A language is told from this many words, of which its lists must have this share.
SAMPLE, LEAST_KNOWN = 60, 0.3
# In a few words, that share can be chance: Swedish has "en" and "sin" too, and its "sin" is not Spanish "without".
FEW_WORDS, LEAST_KNOWN_OF_FEW = 12, 0.5

Phrase = tuple[str, ...]
Tags = frozenset[str]
NO_TAGS: Tags = frozenset()
_ACCENTS, _NUMBER, _WORD_OR_MARK = (
    re.compile(r"[\u0300-\u036f\u00ad]"),
    re.compile(r"\d+"),
    re.compile(rf"{WORD}|[./:]"),
)


def fold(word: str) -> str:
    """The word in lower case and without accents, as people often type it."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold()))


def any_number(word: str) -> str:
    return word if word.isalpha() else _NUMBER.sub("0", word)


def _spellings(entries: str) -> Iterator[tuple[Phrase, bool]]:
    """Each phrase, and whether it is a stem."""
    for entry in entries.split(","):
        for parts in itertools.product(*(part.split("|") for part in re.split(r"[()]", entry))):
            spelling = "".join(parts)
            if phrase := tuple(_WORD_OR_MARK.findall(fold(spelling))):
                yield phrase, spelling.rstrip().endswith("*")


class Vocabulary:
    """The tags of each phrase of one language."""

    def __init__(self, file: dict[str, Any], english: "Vocabulary | None" = None) -> None:
        self.adjectives_follow: bool = file.get("adjectives_follow", False)
        self.capital_nouns: bool = file.get("capital_nouns", False)
        self.aged: str = file.get("aged", "{}")
        lacking = file.get("lacking", {})
        self.lacking = {"".join(phrase): thing for thing in lacking for phrase, _ in _spellings(lacking[thing])}
        phrases: dict[Phrase, Tags] = defaultdict(frozenset)
        stems: dict[str, Tags] = defaultdict(frozenset)
        for tag, entries in (file.get("tags", {}) | {"lacking": ",".join(lacking.values())}).items():
            for phrase, is_stem in _spellings(entries):
                phrases[phrase] |= {tag}
                if is_stem and len(phrase) == 1:
                    stems[phrase[0]] |= {tag}
        self._stems = dict(stems)
        self._own_words = {word for phrase in phrases for word in phrase}
        lent = {phrase: tags & BORROWED for phrase, tags in english.phrases.items()} if english else {}
        self.phrases: dict[Phrase, Tags] = {p: tags for p, tags in lent.items() if tags and not self.knows(p[0])}
        self.phrases |= phrases
        self.beginnings = {phrase[:length] for phrase in self.phrases for length in range(1, len(phrase))}

    def by_stem(self, word: str) -> Tags:
        if self._stems:
            for cut in range(1, LONGEST_ENDING + 1):
                if tags := self._stems.get(word[:-cut]):
                    return tags
        return NO_TAGS

    def knows(self, word: str) -> bool:
        return word in self._own_words or bool(self.by_stem(word))


@cache
def vocabulary(language: str | None) -> Vocabulary:
    """For None, a language without lists, it has only what all borrow from English."""
    file = tomllib.loads((FOLDER / f"{language}.toml").read_text(encoding="utf-8")) if language else {}
    return Vocabulary(file, None if language == "en" else vocabulary("en"))


def language_of(words: Sequence[str]) -> str | None:
    """The language whose lists have most of these folded words, unless that is too few to go by."""
    sample = [word for word in words if word.isalpha()][:SAMPLE]
    known = {language: sum(map(vocabulary(language).knows, sample)) for language in LANGUAGES}
    best = max(known, key=known.__getitem__)
    least = LEAST_KNOWN_OF_FEW if best != "en" and len(sample) < FEW_WORDS else LEAST_KNOWN
    return best if known[best] >= least * len(sample) else None
