"""Finds when and where someone was seen. Those are for a search's filters, and say nothing of looks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from functools import lru_cache

from models.wording.tokens import REACH, Text, Token
from models.wording.vocabulary import WORD, fold

_CLOCK = re.compile(r"(\d\d?)(?:[:.h](\d\d))?(?::\d\d)?\s?(?:([ap])\.?m)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A camera may be called "Front" or "Red". Such a name counts only after the word "camera".
_EVERYDAY = ("thing", "detail", "colour", "shade", "style", "build", "person", "article", "number", "mark", "with")
EARLIEST_MORNING = 7
_TIME_LEADS = ("time_lead", "since", "until", "definite")
Details = dict[str, str]


def take_cameras(text: Text, cameras: tuple[str, ...]) -> dict[int, Details]:
    """Leaves out the gallery's cameras and what looks like one. Gives each one's details, by where it begins."""
    found = {}
    for start, end, name in [*_known_cameras(text, cameras), *_likely_cameras(text)]:
        if not text[start].fate:
            start = _lead(text, start, "place_lead", "camera_word", "definite")
            end += text[end].is_a("camera_word")
            text.leave_out(start, end, "camera")
            found[start] = {"camera": name} if name else {}
    return found


def take_times(text: Text) -> dict[int, Details]:
    """Leaves out times and dates. Gives what a filter could use of each, by where it begins."""
    found = {}
    for at in text.having("clock", "day"):
        if text[at].fate:
            continue
        # The first number of "between 2 and 3 pm" is a time only because the second is.
        is_range = text[at - 2].is_a("number") and text[at - 1].is_a("and", "until") and text[at].is_a("clock")
        # Likewise the number of "at 5 this afternoon".
        is_hour = text[at - 1].is_a("number") and text[at - 2].is_a(*_TIME_LEADS)
        start, end = _lead(text, at - (2 if is_range else is_hour), *_TIME_LEADS), text.next(at + 1, "clock_unit")
        while text[more := text.next(end, *_TIME_LEADS, "and", "pause")].is_a("clock", "day"):
            end = text.next(more + 1, "clock_unit")
        found[start] = _hours(text.tokens[start:end]) | _date(text.wording(start, end))
        text.leave_out(start, end, "time")
    return found


def _lead(text: Text, at: int, *tags: str) -> int:
    first = max(at - REACH, 0)
    while at > first and text[at - 1].is_a(*tags) and not text[at - 1].fate:
        at -= 1
    return at


@lru_cache(maxsize=8)
def _spellings(cameras: tuple[str, ...]) -> tuple[dict[str, str], set[str]]:
    """Each name by its letters and digits, so that "platform 2" finds "Platform-2", and how those keys begin."""
    names = {"".join(re.findall(WORD, fold(name))): name for name in cameras}
    return names, {key[:length] for key in names for length in range(1, len(key) + 1)}


def _known_cameras(text: Text, cameras: tuple[str, ...]) -> Iterator[tuple[int, int, str]]:
    names, beginnings = _spellings(cameras)
    for start in [at for at, token in enumerate(text.tokens) if token.key in beginnings]:
        key, found = "", None
        for end in range(start + 1, start + REACH):
            token = text[end - 1]
            key += "" if token.is_a("mark") else token.key
            if key not in beginnings:
                break
            if key in names and not token.is_a("mark"):
                found = end, names[key]
        if not found:
            continue
        is_everyday = all(token.is_a(*_EVERYDAY) for token in text.tokens[start : found[0]])
        called_camera = text[start - 1].is_a("camera_word") or text[found[0]].is_a("camera_word")
        if called_camera or not (is_everyday or text[found[0]].is_a("thing")):
            yield start, *found


def _likely_cameras(text: Text) -> Iterator[tuple[int, int, str]]:
    """As in "gate 4" and "on Dock-7"."""
    for at in text.having("camera"):
        yield at, at + 1, ""
    for at in text.having("number"):
        is_coded = re.fullmatch(r"[^\W\d]{3,}[-_]\d+", text.wording(at - 1, at + 1))
        is_placed = text[at - 2].is_a("place_lead", "camera_word") and not text[at - 1].is_a(*_EVERYDAY, "region")
        if is_coded and is_placed and not text[text.next(at + 1, "colour", "style")].is_a("thing"):
            yield at - 1, at + 1, ""


def _hours(tokens: list[Token]) -> Details:
    found = [
        (at, match) for at, t in enumerate(tokens) if t.is_a("clock", "number") and (match := _CLOCK.search(t.key))
    ]
    if not found:
        return {}
    half_day = found[-1][1][3] or ("p" if any(token.is_a("late") for token in tokens) else None)
    times = []
    for _, match in found:
        hour, half = int(match[1]), match[3] or half_day
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half == "p")
        # "At 2:30" may be day or night.
        is_ambiguous = not half and len(match[1]) == 1 and hour < EARLIEST_MORNING
        if is_ambiguous or hour > 24 or int(match[2] or 0) > 59:
            return {}
        times.append(time(hour % 24, int(match[2] or 0)))
    if len(times) > 1:
        # "From 11 to 1 pm" begins in the morning.
        if times[0] > times[-1] and half_day == "p" and not found[0][1][3]:
            times[0] = times[0].replace(hour=times[0].hour % 12)
        return {"since": f"{times[0]:%H:%M}", "until": f"{times[-1]:%H:%M}"}
    leads = tokens[max(found[0][0] - 2, 0) : found[0][0]]
    name = next((tag for tag in ("since", "until") if any(token.is_a(tag) for token in leads)), "at")
    return {name: f"{times[0]:%H:%M}"}


def _date(wording: str) -> Details:
    """Only a date that cannot be misread: 01/02/2027 can, and "3 March" has no year."""
    wording = wording.lower()
    with suppress(ValueError):
        if len(written := re.findall(r"\d{4}-\d\d-\d\d", wording)) == 1:
            return {"date": date.fromisoformat(written[0]).isoformat()}
        months = [number for number, month in enumerate(_MONTHS, 1) if re.search(rf"\b{month}", wording)]
        days = re.findall(r"(?<![\d:.])(\d\d?)(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]\.?m\b)", wording)
        if len(months) == len(days) == len(years := re.findall(r"\b20\d\d\b", wording)) == 1:
            return {"date": date(int(years[0]), months[0], int(days[0])).isoformat()}
    return {}
