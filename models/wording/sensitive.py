"""Finds words for ethnicity, religion and health, which Passerby neither learns from nor searches by.

Skin colour goes too, as it stands in for ethnicity. What a person wears or uses stays: a hijab, a wheelchair.
"""

from collections.abc import Sequence

from models.wording.tokens import LOOSE, Token, close_gap, leave_out, rewritten, skip, tokenise
from models.wording.vocabulary import vocabulary

KINDS = ("ethnicity", "religion", "health")
_ANY = frozenset({*KINDS, "nationality", "race_colour", "skin"})


def without_sensitive(text: str) -> str:
    """The caption without such words: "a black man in a black coat" becomes "a man in a black coat"."""
    tokens = tokenise(text, vocabulary("en"))
    mark_sensitive(tokens)
    return rewritten(text, tokens)


def mark_sensitive(tokens: Sequence[Token]) -> None:
    end = 0
    for at, token in enumerate(tokens):
        if at < end or token.fate or token.tags.isdisjoint(_ANY) or not (found := _phrase_at(tokens, at)):
            continue
        start, end, kind = found
        leave_out(tokens, start, end, kind)
        _mend(tokens, start, end)


def _phrase_at(tokens: Sequence[Token], at: int) -> tuple[int, int, str] | None:
    token = tokens[at]
    if token.is_a("skin"):
        return _skin(tokens, at)
    kind = next((kind for kind in KINDS if kind in token.tags), None)
    if not (kind or (_names_a_people(tokens, at) if token.is_a("nationality") else _colours_a_person(tokens, at))):
        return None
    start, end = skip(tokens, at - 1, -1, "region", "hedge") + 1, at + 1
    while True:
        end = skip(tokens, end, 1, kind or "ethnicity", "nationality", "descent", "looks")
        if not (tokens[end].is_a("and") and tokens[end + 1].is_a(kind or "ethnicity", "nationality")):
            break
        end += 1
    if tokens[end - 1].is_a("descent", "looks") and tokens[start - 1].is_a("of"):
        start -= 1
    return start, end, kind or "ethnicity"


def _skin(tokens: Sequence[Token], at: int) -> tuple[int, int, str] | None:
    """As in "a light brown skin tone" and "his skin is pale", but not "snake skin boots"."""
    start, end = skip(tokens, at - 1, -1, "tone", "or") + 1, skip(tokens, at, 1, "skin")
    start += tokens[start].is_a("or")
    if start == at and tokens[skip(tokens, end, 1, "be", "hedge", "pause")].is_a("tone"):
        start = skip(tokens, at - 1, -1, "article") + 1
        end = skip(tokens, skip(tokens, end, 1, "be", "hedge", "pause"), 1, "tone", "skin")
    return (start, end, "ethnicity") if end - start > 1 else None


def _names_a_people(tokens: Sequence[Token], at: int) -> bool:
    """Not in "a Chinese silk dress"."""
    return not tokens[skip(tokens, at + 1, 1, "colour", "style")].is_a("thing")


def _colours_a_person(tokens: Sequence[Token], at: int) -> bool:
    """As in "a black man" and "he is white, tall", but not "a man in black" or "her bag is black"."""
    before, after = tokens[at - 1], tokens[at + 1]
    if after.is_a("descent", "ethnicity"):
        return True
    noun = skip(tokens, at + 1, 1, "build", "pause") if not before.is_a("with", "and") else at + 1
    if tokens[noun].is_a("person") and not tokens[noun + 1].is_a("thing"):
        return noun == at + 1 or before.is_a("article", "stop", "build")
    follows = tokens[skip(tokens, at + 1, 1, "and", "pause")]
    if not after.is_a("stop", "pause", "and", "with", "doing") or follows.is_a("colour"):
        return False
    subject = skip(tokens, at - 1, -1, "be", "hedge", "build", "pause", "and")
    return tokens[subject].is_a("person", "pronoun") and subject < at - 1


def _mend(tokens: Sequence[Token], start: int, end: int) -> None:
    noun = skip(tokens, end, 1, "build", "pause", "and", "colour")
    lead = skip(tokens, start - 1, -1, "build", "pause", "and")
    if tokens[noun].is_a("person", "thing") and not tokens[lead].is_a("be", "have", "with", "person", "thing"):
        # An adjective goes with the comma on either side of it.
        first = skip(tokens, start - 1, -1, "pause", "and") + 1 if tokens[lead].is_a("article", "stop") else start
        leave_out(tokens, first, skip(tokens, end, 1, "pause", "and"), LOOSE)
    elif tokens[lead].is_a("article") and tokens[lead - 1].is_a("stop") and not tokens[end - 1].is_a("skin", "tone"):
        # It was the sentence's subject, unless the noun is one that the lists do not have.
        if tokens[end].is_a("be", "have", "with", "doing", "stop", "pause"):
            tokens[start].instead = "\0person"
    elif tokens[end].is_a("stop", "pause", "and", "be", "have", "with", "doing", "pronoun"):
        close_gap(tokens, start, end)
