"""Times near a moment, and as people read them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

_FIRST, _LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


def around(moment: datetime, reach: timedelta) -> tuple[datetime, datetime]:
    """It stops at the ends of the calendar, where a camera with a broken clock can put an item."""
    return moment - min(reach, moment - _FIRST), moment + min(reach, _LAST - moment)


def local_time(moment: datetime, zone: tzinfo) -> str:
    """For people to read, such as "2027-03-01 08:30:00 CET"."""
    with suppress(OverflowError):
        moment = moment.astimezone(zone)
    return f"{moment:%Y-%m-%d %H:%M:%S %Z}"
