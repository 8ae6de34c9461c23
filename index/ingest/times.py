"""Finds when a picture or a video was taken, in its name and its metadata. docs/footage.md gives the order."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo

from PIL import ExifTags

from models.pictures import exif_tags

_DAY = r"(?<!\d)(?P<year>199\d|20\d\d)[-_./]?(?P<month>\d\d)[-_./]?(?P<day>\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d|\d(?=[.:]))[-_.:h]?(?P<minute>\d\d)(?:[-_.:m]?(?P<second>\d\d)(?:\.?\d{3})?)?(?!\d)"
    r"(?:\s?(?P<half>[AP]M)(?![a-z]))?"
    # A minus sign may as well start the time at which the recording ends, so it needs the colon or the T of ISO 8601.
    r"(?P<offset>Z(?![a-z])|(?:\+|(?<=T\d{6})-|(?<=T\d\d.\d\d.\d\d)-)\d\d:?\d\d(?!\d))?"
)
_IN_NAME = re.compile(rf"{_DAY}(?:[-_T ]| at | - |__)?{_CLOCK}", re.IGNORECASE)
# Some recorders make a folder for each day, and name a file by the clock alone.
_IN_PATH = re.compile(rf"{_DAY}/(?:.*/)?(?=\d\d[-_.:]\d\d[-_.:]\d\d[^/]*$){_CLOCK}", re.IGNORECASE)
_ORIGINAL = ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal
_DIGITIZED = ExifTags.Base.DateTimeDigitized, ExifTags.Base.OffsetTimeDigitized
_MODIFIED = ExifTags.Base.DateTime, ExifTags.Base.OffsetTime
# A clock that was never set starts in 1904, 1970 or 1980, or on this day.
_FIRST_YEAR, _LAST_YEAR, _RESET_DAY = 1991, 8999, date(2000, 1, 1)


def picture_time(content: bytes, filename: str, zone: tzinfo | None) -> datetime | None:
    """A time without an offset is in `zone`, or else in this machine's."""
    tags = exif_tags(content)
    original, digitized, modified = (_exif_time(tags, *pair) for pair in (_ORIGINAL, _DIGITIZED, _MODIFIED))
    return _first((original, digitized, time_in_name(filename), modified), zone)


def video_time(
    metadata: Mapping[str, str], clock: datetime | None, filename: str, zone: tzinfo | None
) -> datetime | None:
    """`clock` is what a recorder stamped on the first frame. The creation time comes last: exporting resets it."""
    tags = {name.lower(): value for name, value in metadata.items()}
    apple, created = (_iso(tags.get(name, "")) for name in ("com.apple.quicktime.creationdate", "creation_time"))
    return _first((apple, clock, time_in_name(filename), created), zone)


def time_in_name(path: str) -> datetime | None:
    """The first date with a clock time. Only year, month, day is read, since other orders are ambiguous."""
    name = path.rpartition("/")[2]
    for found in (*_IN_NAME.finditer(name), *_IN_PATH.finditer(path)):
        if not (found["second"] or re.search(r"\d[-.:h]\d\d$", found.string[: found.end("minute")])):
            continue  # four digits after a date are as likely to be a counter
        hour = int(found["hour"])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"].upper() == "PM")
        # Google's phones name their files in UTC.
        offset = "Z" if name.startswith("PXL_") else (found["offset"] or "").upper()
        day, clock = "-".join(found.group("year", "month", "day")), f"{hour:02}:{found['minute']}"
        if moment := _iso(f"{day}T{clock}:{found['second'] or '00'}{offset}"):
            return moment
    return None


def _exif_time(tags: Mapping[int, object], time_tag: int, offset_tag: int) -> datetime | None:
    day, _, clock = str(tags.get(time_tag, "")).strip(" \0").replace("T", " ").partition(" ")
    written, offset = f"{re.sub('[:/.]', '-', day)}T{clock}", str(tags.get(offset_tag, "")).strip(" :\0")
    return _iso(written + offset) or _iso(written)


def _iso(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def _first(candidates: Iterable[datetime | None], zone: tzinfo | None) -> datetime | None:
    for moment in candidates:
        if moment and _FIRST_YEAR <= moment.year <= _LAST_YEAR and moment.date() != _RESET_DAY:
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    return None
