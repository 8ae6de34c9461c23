"""Sends a message through Apprise. Nothing that Apprise says is passed on, since it may quote the URL."""

import logging
import re
from typing import TYPE_CHECKING

from models.support.errors import ConflictError, PasserbyError

if TYPE_CHECKING:
    from apprise import NotifyBase

TITLE, TIMEOUT_SECONDS = "Passerby", 12
_HTTP_STATUS = re.compile(r"error=([45]\d\d)\b")

logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())
# Its warnings about an odd reply quote the path, which is often the token.
logging.getLogger("urllib3.connection").setLevel(logging.ERROR)


def service_of(url: str) -> str:
    """Such as "Telegram"."""
    return str(_service(url).service_name)


def send(url: str, body: str) -> None:
    import apprise

    sender = apprise.Apprise(_service(url))
    with sender.notify(body, TITLE, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS) as result:
        if result:
            return
        if status := _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs())):
            raise ConflictError(f"The service refused the message with HTTP status {status[1]}.")
    raise ConflictError("The service could not be reached in time, or refused the message.")


def _service(url: str) -> "NotifyBase":
    # It takes a second to load all its services.
    import apprise

    try:
        service = apprise.Apprise.instantiate(url)
    except Exception:
        # Each service parses its own URLs, and its error may quote them.
        service = None
    if service is None:
        raise PasserbyError(
            "Apprise cannot use this URL. It takes ones such as jsons://host/path for a webhook, "
            "mailtos://user:password@host or ntfys://host/topic."
        )
    return service
