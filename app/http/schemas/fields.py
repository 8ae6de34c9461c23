"""The kinds of value that requests and commands share, with their limits."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from index.store.cameras import zone_name
from models.config import Detect

MAX_DESCRIPTION = 2000
MAX_NAME = 200
MAX_TOP_K = 1000
MAX_ID = 2**63 - 1


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return unicodedata.normalize("NFC", text)


def _moment(value: Any, time_of_a_bare_date: time) -> datetime:
    """ISO 8601 alone: 01/02/2027 is ambiguous, and a number would be taken for seconds since 1970."""
    try:
        if isinstance(value, datetime):
            moment = value
        else:
            # An unescaped plus sign in a query string arrives as a space.
            text = re.sub(r"(:\d\d(?:\.\d+)?) \+?(\d\d:?\d\d)$", r"\1+\2", value.strip().upper())
            moment = datetime.fromisoformat(text)
            with suppress(ValueError):
                moment = datetime.combine(date.fromisoformat(text), time_of_a_bare_date)
        # One without an offset stays so, until the gallery knows whose zone it is in.
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError, AttributeError):
        raise ValueError("must be an ISO 8601 date or time, such as 2027-03-01 or 2027-03-01T08:30:00+01:00") from None


def _text(most: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=most)


Description = Annotated[str, _text(MAX_DESCRIPTION), AfterValidator(_storable)]
Name = Annotated[str, _text(MAX_NAME), AfterValidator(_storable)]
Cameras = Annotated[list[Name], Field(max_length=1000)]
ItemId = Annotated[int, Field(ge=0, le=MAX_ID)]
Zone = Annotated[str, _text(100), AfterValidator(zone_name)]
any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Detection = Annotated[
    Detect,
    any_case,
    Field(description="Whether to look for people in the picture. `auto` does unless it is shaped like a crop."),
]
Moment = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.min))]
# A bare date means the whole of that day.
LastMoment = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.max))]
