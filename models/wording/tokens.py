"""Cuts a text into tagged words and marks, and writes it again without those that were left out."""

import re
from dataclasses import dataclass

from models.wording.vocabulary import NO_TAGS, WORD, Tags, any_number, fold, language_of, vocabulary

# No rule looks further than this many tokens, which keeps the time linear whatever the text.
REACH = 12
# The fate of a word such as "and" or "is" that goes only because its neighbour went.
LOOSE = "loose"

_HALF_DAY = r"\ ?[ap]\.?m\b"
_TOKEN = re.compile(
    rf"""(?=[\d+(])(?:
        (?P<date>\d{{4}}-\d\d-\d\d(?!\d) | \d\d?(?P<by>[./-])\d\d?(?P=by)(?:\d{{4}}|\d\d)(?![./-]?\d))
      | (?P<clock>(?:[01]?\d|2[0-4])
            (?: (?:[.:][0-5]\d)?{_HALF_DAY} | (?::[0-5]\d){{1,2}}h?\b | h[0-5]\d\b | (?<=\d\d)\.[0-5]\d\b ))
      | (?P<phone>(?!\d{{3}}-\d{{3}}(?![ -]?\d))\+?\(?\d(?:[ ().-]{{0,2}}\d){{6,15}}(?![\d:]))
      | \d+[.,]\d\d?(?!\d)[a-z]*
    )
    | (?P<address>(?:https?://|www\.|[@\#](?=[a-z]))[^\s,;]*[^\s,;.] | [\w.+-]{{1,40}}+@[\w-]+(?:\.[\w-]+)+)
    | {WORD}
    | [.!?;,:/()&|\u2013\u2014\u2022\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f] | (?<=\ )-(?=\ )
    | \n(?-i:(?![a-z]))  # A line that starts in lower case was only wrapped.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SHAPES = {"date": "day", "clock": "clock", "phone": "contact", "address": "contact"}
_MARKS = {
    mark: frozenset({tag, "mark"})
    for tag, marks in {"stop": ".!?;\n|\u2022\u3002", "pause": ",:()-\u2013\u2014\u3001", "and": "&"}.items()
    for mark in marks
} | {"/": frozenset({"and", "or", "mark"}), "0": frozenset({"number"})}


@dataclass(slots=True)
class Token:
    """A word, a punctuation mark, or several words that the vocabulary knows as one phrase."""

    start: int
    end: int
    key: str  # its words, folded and run together
    tags: Tags
    fate: str | None = None  # why it is left out
    instead: str | None = None  # what is written in its place

    def is_a(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


class Text:
    """A text as tokens. A stop stands at either end, so that every word has two neighbours."""

    def __init__(self, text: str, language: str | None = None) -> None:
        """The language is told from the words unless it is given."""
        found = list(_TOKEN.finditer(text))
        keys = [fold(match[0]) for match in found]
        self.text, self.language = text, language or language_of(keys)
        self.vocabulary = known = vocabulary(self.language)
        self.tokens = [Token(0, 0, "", _MARKS["."])]
        words, at = list(map(any_number, keys)), 0
        while at < len(words):
            word, length = words[at], 1
            phrase: tuple[str, ...] = (word,)
            if shape := found[at].lastgroup:
                tags = frozenset({_SHAPES[shape]})
            else:
                tags = known.phrases.get(phrase) or _MARKS.get(word) or known.by_stem(word) or NO_TAGS
            # The longest known phrase wins.
            while phrase in known.beginnings and at + len(phrase) < len(words):
                phrase += (words[at + len(phrase)],)
                if phrase in known.phrases:
                    tags, length = known.phrases[phrase], len(phrase)
            key = keys[at] if length == 1 else "".join(keys[at : at + length])
            self.tokens.append(Token(found[at].start(), found[at + length - 1].end(), key, tags))
            at += length
        self.tokens.append(Token(len(text), len(text), "", _MARKS["."]))

    def __getitem__(self, at: int) -> Token:
        """Beyond either end there are only stops."""
        return self.tokens[at] if 0 <= at < len(self.tokens) else self.tokens[0]

    def having(self, *tags: str) -> list[int]:
        """The places of the tokens with one of the tags."""
        wanted = frozenset(tags)
        return [at for at, token in enumerate(self.tokens) if not wanted.isdisjoint(token.tags)]

    def wording(self, start: int, end: int) -> str:
        return " ".join(self.text[self[start].start : self[end - 1].end].split())

    def next(self, at: int, *tags: str) -> int:
        """The first place from `at` on whose token is still there and has none of the tags."""
        last = min(at + REACH, len(self.tokens) - 1)
        while at < last and ((token := self.tokens[at]).fate or not token.tags.isdisjoint(tags)):
            at += 1
        return at

    def back(self, at: int, *tags: str) -> int:
        """Where the tokens begin that come just before `at`, and have one of the tags or are left out."""
        first = max(at - REACH, 1)
        while at > first and ((token := self.tokens[at - 1]).fate or not token.tags.isdisjoint(tags)):
            at -= 1
        return at

    def leave_out(self, start: int, end: int, fate: str) -> None:
        for token in self.tokens[max(start, 1) : min(end, len(self.tokens) - 1)]:
            token.fate = token.fate or fate

    def close_gap(self, start: int, end: int) -> None:
        """Leaves out the words that only led to those from `start` to `end`, so that the rest still reads."""
        lead = self.back(start, "be", "have", "wearing", "with", "article", "hedge")
        after = self.next(end, "and", "pause")
        follows, is_verb = self[after], self[after].is_a("be", "have", "with", "doing")
        if self[lead].is_a("be") and follows.is_a("with", "doing"):
            # "he is [Asian and] wearing a cap"
            self.leave_out(self.next(lead, "be"), after, LOOSE)
        elif lead < start and after > end and not (is_verb or follows.is_a("stop", "pronoun")):
            # "he has [fair skin and] dark hair": the next thing in the list takes its place.
            self.leave_out(end, after, LOOSE)
        elif is_verb and self[lead - 1].is_a("pronoun", "person"):
            # "he [is Asian and] has a bag"
            self.leave_out(lead, after, LOOSE)
        else:
            # "a red coat, and [she is Asian]."
            self.leave_out(self.back(lead, "pronoun"), end, LOOSE)

    def rewritten(self) -> str:
        """The text without what was left out. If nothing was, it is the same to the letter."""
        if not any(token.fate or token.instead for token in self.tokens):
            return self.text
        pieces: list[str] = []
        previous = self.tokens[0]
        for token, after_gap in self._kept():
            word = token.instead or self.text[token.start : token.end].replace("\n", ". ")
            if after_gap and pieces and pieces[-1].lower() in ("a", "an") and self.language == "en":
                pieces[-1] = pieces[-1][0] + "n" * (word[0].lower() in "aeiou")
            space = " " * (word[0] not in ".,;:!?)") if after_gap else self.text[previous.end : token.start]
            pieces += [space, word]
            previous = token
        return " ".join("".join(pieces).split())

    def _kept(self) -> list[tuple[Token, bool]]:
        """Each token that stays, and whether a gap is before it. No "and" or comma is left with nothing to join."""
        kept: list[tuple[Token, bool]] = []
        after_gap = True
        for token in self.tokens[1:]:
            if token.fate:
                after_gap = True
                continue
            if token.is_a("stop", "pause", "and") and (after_gap or not token.key):
                while kept and kept[-1][0].is_a("pause", "and"):
                    kept.pop()
                if not kept or kept[-1][0].is_a("stop") or not token.key:
                    continue
            kept.append((token, after_gap))
            after_gap = False
        return kept
