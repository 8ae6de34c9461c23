"""A camera's URL in its two forms: the one that is opened, and the one that may be shown. No message quotes either."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from models.support.errors import PasserbyError

MASK = "***"
_SCHEME = re.compile(r"(rtsps?)://(.+)", re.IGNORECASE)
_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?"
_PLACE = re.compile(rf"(?P<host>{_HOST})(?P<rest>[/?].*)?", re.ASCII)
_ADDRESS = re.compile(r"\d+(\.\d+){3}(:|$)|\[")
# Cameras take a password under many names, in the query or the path. So all is hidden from the first value that is
# not plainly a choice of stream.
_HARMLESS = r"(?:channel|chn?|subtype|stream|streamtype|profile|camera|track|trackid|unicast|proto|transportmode|"
_HARMLESS += r"resolution|fps|videocodec|codec|video|audio)=[\w.-]{1,16}(?:[&;]|$)"
_SHOWN = re.compile(rf"[^?=]*?(?:\?|(?=[^?=/]*=)|$)(?:{_HARMLESS})*(?:(?P<name>[\w.-]+=))?", re.IGNORECASE)
# FFmpeg has room for this many characters of user name and password, and of URL.
_MOST_LOGIN, MOST_URL = 127, 1000


class StreamUrl(NamedTuple):
    whole: str
    shown: str


def parse(typed: str) -> StreamUrl:
    """A password may be percent-encoded, or typed as it is."""
    if not (url := _SCHEME.fullmatch(typed.strip())) or not url[2].isprintable():
        raise PasserbyError("A camera's URL must start with rtsp:// or rtsps://, and be on one line.")
    login, place = _split(url[2])
    if place["port"] and not 0 < int(place["port"]) < 65_536:
        raise PasserbyError("The URL's port must be between 1 and 65535.")
    user, colon, password = login.partition(":")
    user, password = (quote(unquote(part), safe="!$&'()*,;=") for part in (user, password))
    if len(user + colon + password) > _MOST_LOGIN:
        raise PasserbyError(f"The URL's user name and password must fit in {_MOST_LOGIN} characters, encoded.")
    start, rest = f"{url[1].lower()}://", (place["rest"] or "").replace(" ", "%20")
    # A name without a password may be a token.
    logins = (f"{user}{colon}{password}@", f"{user}:{MASK}@" if colon else f"{MASK}@") if login else ("", "")
    return StreamUrl(start + logins[0] + place["host"] + rest, start + logins[1] + place["host"] + _masked(rest))


def _split(text: str) -> tuple[str, re.Match[str]]:
    """The login and what follows it. Each @ might end the login, and a wrong guess would send it to another host."""
    starts = [0, *(found.end() for found in re.finditer("@", text))]
    readings = [(text[: max(start - 1, 0)], place) for start in starts if (place := _PLACE.fullmatch(text[start:]))]
    # No user's name holds a path, so the @ in rtsp://host/path?password=a@b ends no login.
    readings = [(login, place) for login, place in readings if not re.search("[/?]", login.partition(":")[0])]
    if readings and _ADDRESS.match(readings[-1][1]["host"]) and not any("." in p["host"] for _, p in readings[:-1]):
        # The others take a word inside the password for the host.
        readings = readings[-1:]
    if not readings:
        raise PasserbyError("The URL must look like rtsp://user:password@host:554/path.")
    if len(readings) > 1:
        raise PasserbyError(
            "It is not clear where the URL's password ends. Write an @ that is not before the host as %40."
        )
    return readings[0]


def _masked(rest: str) -> str:
    shown = _SHOWN.match(rest)
    assert shown
    if "@" in shown[0]:
        return rest[0] + MASK
    return rest if shown.end() == len(rest) else shown[0] + MASK
