"""Cuts a text into tagged words and marks, and writes it again without those that were left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from models.wording.vocabulary import WORD, Vocabulary, fold

_TOKEN = re.compile(rf"{WORD}|[.!?;\n,:/()&]")
_NO_TAGS: frozenset[str] = frozenset()
_MARKS = dict.fromkeys(".!?;\n", frozenset({"stop"})) | dict.fromkeys(",:()", frozenset({"pause"}))
_MARKS |= dict.fromkeys("/&", frozenset({"and"}))
# The fate of a word such as "and" or "is" that goes only because its neighbour went.
LOOSE = "loose"
# No rule looks further than this many tokens, which keeps the time linear whatever the text.
REACH = 12


@dataclass(slots=True)
class Token:
    """A word, a punctuation mark, or several words that the vocabulary knows as one phrase."""

    start: int
    end: int
    tags: frozenset[str]
    fate: str | None = None  # why it is left out
    instead: str = ""  # what stands in its place then

    def is_a(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


def tokenise(text: str, known: Vocabulary) -> list[Token]:
    """The longest known phrase wins. A stop stands at either end, so that every word has two neighbours."""
    found = list(_TOKEN.finditer(text))
    words = [fold(match[0]) for match in found]
    tokens, at = [Token(0, 0, _MARKS["."])], 0
    while at < len(words):
        phrase: tuple[str, ...] = (words[at],)
        tags, length = known.tags.get(phrase) or _MARKS.get(words[at], _NO_TAGS), 1
        while phrase in known.beginnings and at + len(phrase) < len(words):
            phrase += (words[at + len(phrase)],)
            if phrase in known.tags:
                tags, length = known.tags[phrase], len(phrase)
        tokens.append(Token(found[at].start(), found[at + length - 1].end(), tags))
        at += length
    return [*tokens, Token(len(text), len(text), _MARKS["."])]


def skip(tokens: Sequence[Token], at: int, step: int, *tags: str) -> int:
    """The first place from `at`, going by `step`, whose token is still there and has none of the tags."""
    for _ in range(REACH):
        token = tokens[at]
        if not 0 < at < len(tokens) - 1 or (not token.fate and token.tags.isdisjoint(tags)):
            break
        at += step
    return at


def leave_out(tokens: Sequence[Token], start: int, end: int, fate: str) -> None:
    for token in tokens[max(start, 1) : min(end, len(tokens) - 1)]:
        token.fate = token.fate or fate


def close_gap(tokens: Sequence[Token], start: int, end: int) -> None:
    """Leaves out the words that only led to `tokens[start:end]`, so that the rest is still a sentence."""
    lead = skip(tokens, start - 1, -1, "be", "have", "with", "article", "hedge") + 1
    after = skip(tokens, end, 1, "and", "pause")
    follows = tokens[after]
    if after > end and not follows.is_a("stop", "be", "have", "with", "pronoun"):
        # "has [fair skin and] dark hair": the next thing in the list takes its place.
        if follows.is_a("doing") and not tokens[lead].is_a("be"):
            leave_out(tokens, skip(tokens, lead - 1, -1, "and", "pause") + 1, start, LOOSE)
        else:
            leave_out(tokens, end, after, LOOSE)
        return
    first = skip(tokens, lead - 1, -1, "and", "pause") + 1
    subject = skip(tokens, first - 1, -1, "pronoun") + 1
    if tokens[subject - 1].is_a("stop") and follows.is_a("stop", "pronoun"):
        # "[She is Asian.]"
        leave_out(tokens, subject, after + follows.is_a("stop"), LOOSE)
    elif subject < first and follows.is_a("stop"):
        # "a red coat[, and she is Asian]."
        leave_out(tokens, skip(tokens, subject - 1, -1, "and", "pause") + 1, after, LOOSE)
    elif first == lead and tokens[lead].is_a("be", "have") and not follows.is_a("stop"):
        # "he [is Asian and] has a bag", but "he is [Asian] with a bag"
        leave_out(tokens, lead if follows.is_a("be", "have") else start, after, LOOSE)
    else:
        leave_out(tokens, first, end, LOOSE)


def rewritten(text: str, tokens: Sequence[Token]) -> str:
    """The text without what was left out. If nothing was, it is the same text to the letter."""
    if not any(token.fate for token in tokens):
        return text
    pieces, at, in_gap = [], 0, False
    for token in tokens:
        if token.fate:
            pieces += [] if in_gap else [text[at : token.start].rstrip("-'\"\u2019\u201c")]
            pieces += [token.instead] if token.instead else []
            at = token.end
        elif in_gap:
            pieces.append("\0")
            at = token.start
        in_gap = bool(token.fate)
    joined = "".join(pieces) + text[at:]
    joined = re.sub(r"\b([Aa])n?\s+\0(?=(\w))", lambda a: a[1] + ("n " if a[2] in "aeiouAEIOU" else " "), joined)
    joined = re.sub(r" ?\0(?=[.,;:!?)]|$)", "", " ".join(joined.split()))
    return " ".join(joined.replace("\0", " ").replace("()", "").split()).strip(" ,;:").lstrip(".!? ")
