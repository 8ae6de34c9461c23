"""Turns a witness's words into what to search for, what to rule out, and what was left out and why."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from models.wording.appeals import STORY, is_appeal, tag_names, take_story
from models.wording.circumstances import Details, take_cameras, take_times
from models.wording.negation import take_negations
from models.wording.sensitive import mark_sensitive
from models.wording.tokens import Text

REASONS = {
    "time": "A time says nothing of how someone looks. Use the time filter.",
    "camera": "A camera says nothing of how someone looks. Use the camera filter.",
    "ethnicity": "Passerby does not search by ethnicity or skin colour.",
    "religion": "Passerby does not search by religion.",
    "health": "Passerby does not search by health.",
    "contact": "Contact details say nothing of how someone looks.",
    STORY: "Names, places, events and pleas say nothing of how someone looks.",
}
# SigLIP 2 knows "high visibility" well, and hardly knows its short forms.
_HI_VIS = re.compile(r"\b(?:hi|high)[- ]?vi[sz]\b", re.IGNORECASE)
_LITTLE_WORDS = ("mark", "article", "and", "of", "with", "be", "have", "pronoun", "link", "owns")


@dataclass(frozen=True)
class Ignored:
    phrase: str
    kind: str
    # What a filter could use: `camera`, or any of `date`, `since`, `until` and `at`.
    details: Details = field(default_factory=dict)

    @property
    def reason(self) -> str:
        return REASONS[self.kind]


@dataclass(frozen=True)
class Understood:
    description: str = ""  # empty if no word is left
    excluded: tuple[str, ...] = ()
    ignored: tuple[Ignored, ...] = ()


def understand(description: str, exclude: Sequence[str] = (), cameras: Sequence[str] = ()) -> Understood:
    """`exclude` holds more things to rule out, and `cameras` the names that the gallery has."""
    text = Text(description)
    details = take_cameras(text, tuple(cameras)) | take_times(text)
    for at in text.having("contact"):
        text.leave_out(at, at + 1, "contact")
    if appeal := is_appeal(text):
        tag_names(text)
    mark_sensitive(text)
    if appeal:
        take_story(text)
    excluded, ignored = take_negations(text), list(_ignored(text, details))
    for phrase in exclude:
        mark_sensitive(thing := Text(phrase))
        # All of it goes, since "black men" without its first word would rule out all men.
        if sensitive := next(_ignored(thing, {}), None):
            ignored.append(Ignored(phrase, sensitive.kind))
        else:
            # Someone who types "no hat" there means "hat".
            excluded += (thing[1].is_a("not", "lack") and take_negations(thing)) or [phrase]
    has_words = any(not token.fate and not token.is_a(*_LITTLE_WORDS) for token in text.tokens)
    left = text.rewritten() if has_words or not any(token.fate for token in text.tokens) else ""
    left, *excluded = (_HI_VIS.sub("high visibility", phrase) for phrase in (left, *excluded))
    return Understood(left, tuple({thing.casefold(): thing for thing in excluded}.values()), tuple(ignored))


def _ignored(text: Text, details: dict[int, Details]) -> Iterator[Ignored]:
    start = 0
    for fate, group in groupby(text.tokens, lambda token: token.fate):
        tokens = list(group)
        end = start + len(tokens)
        if fate in REASONS and not all(token.is_a(*_LITTLE_WORDS) for token in tokens):
            # Two cameras in a row are two phrases.
            cuts = [start, *(at for at in range(start + 1, end) if at in details), end]
            for first, last in pairwise(cuts):
                yield Ignored(text.wording(first, last).strip(" ,:"), fate, details.get(first, {}))
        start = end
