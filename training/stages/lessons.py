"""Makes up texts on which a text tower learns to answer as its teacher does, far beyond what the captions say."""

import random
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from models.text import TextReader
from training.batching.augment_texts import COMMON_TOKENS, excerpt, swap_tokens

WARDROBE = Path(__file__).with_name("wardrobe.toml")
ENGLISH_SHARE = 0.7
# The published tower finds a garment best by the mean of such wordings, so a bare one is taught as any of them.
WORDINGS = ("{}", "a person with {}", "a person wearing {}", "a photo of a person wearing a {}.")


class Lesson(NamedTuple):
    """Token ids."""

    student_reads: list[int]
    teacher_reads: list[int]


@dataclass(frozen=True)
class Language:
    people: list[str]
    colours: list[str]
    things: list[str]
    links: list[str]
    conjunction: str
    colour_last: bool
    space: str

    def thing(self, rng: random.Random) -> str:
        parts = [*rng.sample(self.colours, rng.choice((0, 0, 1, 1, 1, 2))), rng.choice(self.things)]
        return self.space.join(parts[::-1] if self.colour_last else parts)

    def description(self, rng: random.Random) -> str:
        parts = [rng.choice(self.people)]
        for index in range(rng.choice((0, 1, 1, 1, 2, 2, 3, 4))):
            parts += [self.conjunction if index and rng.random() < 0.6 else rng.choice(self.links), self.thing(rng)]
        return self.space.join(parts)


def read_languages() -> dict[str, Language]:
    def language(table: dict) -> Language:
        lists = ([entry.strip() for entry in table[key].split(",")] for key in ("people", "colours", "things", "links"))
        people, colours, things, links = lists
        return Language(people, colours, things, links, table["and"], "colour_last" in table, table.get("space", " "))

    return {code: language(table) for code, table in tomllib.loads(WARDROBE.read_text(encoding="utf-8")).items()}


def draw_language(languages: dict[str, Language], rng: random.Random) -> Language:
    others = [code for code in languages if code != "en"]
    return languages["en" if rng.random() < ENGLISH_SHARE else rng.choice(others)]


def garment_texts(count: int) -> list[str]:
    rng, english = random.Random(0), read_languages()["en"]
    return [rng.choice(WORDINGS).format(english.thing(rng)) for _ in range(count)]


def garment_lessons(reader: TextReader) -> list[Lesson]:
    """Every English garment as a bare word, once for each of its better wordings."""
    things = read_languages()["en"].things
    return [
        Lesson(reader.tokens(thing), reader.tokens(wording.format(thing))) for thing in things for wording in WORDINGS
    ]


def make_lessons(count: int, captions: Sequence[str], reader: TextReader) -> list[Lesson]:
    rng, languages = random.Random(0), read_languages()
    vocabulary = reader.vocabulary_size

    def plain(ids: list[int]) -> Lesson:
        return Lesson(ids, ids)

    def garment() -> Lesson:
        thing = draw_language(languages, rng).thing(rng)
        return Lesson(reader.tokens(thing), reader.tokens(rng.choice(WORDINGS).format(thing)))

    def description() -> Lesson:
        text = draw_language(languages, rng).description(rng)
        return plain(reader.tokens(text.split(" ", 1)[-1] if rng.random() < 0.25 else text))

    def caption() -> Lesson:
        text = rng.choice(captions)
        return plain(reader.tokens(excerpt(text, rng) if rng.random() < 0.5 else text))

    def with_any_words() -> Lesson:
        return plain(swap_tokens(rng.choice((garment, description))().student_reads, rng, vocabulary, least=1))

    def any_words() -> Lesson:
        tokens = [rng.randrange(min(vocabulary, COMMON_TOKENS)) for _ in range(rng.choice((1, 1, 2, 3, 5)))]
        return plain(tokens + reader.tokens("")[-1:])

    shares = {garment: 0.2, description: 0.25, caption: 0.15, with_any_words: 0.3, any_words: 0.1}
    return [make() for make in rng.choices(list(shares), list(shares.values()), k=count)]
