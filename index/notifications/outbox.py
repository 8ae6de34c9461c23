"""Delivers to each address what it has not been told, at least once.

There is no queue: an address holds the number of the last hit that reached it. So a kill loses nothing, a hit that is
erased in time is never sent, and all that piles up during an outage goes in one message.
"""

import logging
import threading
from datetime import timedelta

import sqlalchemy as sa

from index.notifications.messages import compose
from index.notifications.sending import TIMEOUT_SECONDS, send
from index.parts import Parts
from index.store import audit
from index.store.database import Row
from index.store.schema import address_urls, addresses, now, state
from models.support.errors import PasserbyError

ACTOR = "passerby"
# A process has an address to itself for this long. If it is killed, another then tries again.
LEASE = timedelta(seconds=TIMEOUT_SECONDS + 3)
# Between two messages to one address.
PAUSE = timedelta(seconds=5)
# The wait after a failure doubles from the first of these up to the second.
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=2), timedelta(minutes=2)
_MOST_DOUBLINGS = 10
_DUE = (
    sa.select(addresses, address_urls.c.url, state.c.last_event.label("newest"))
    .join(address_urls)
    .join(state, addresses.c.last_event < state.c.last_event)
    .where(addresses.c.next_try_at <= sa.bindparam("now"))
)
log = logging.getLogger(__name__)


def deliver(parts: Parts, page_url: str | None) -> list[threading.Thread]:
    """Starts a thread for each address that is due, so that a slow one holds up no other."""
    threads = []
    for address in parts.database.rows(_DUE, now=now()):
        with parts.database.write() as (connection, _):
            unclaimed = addresses.update().filter_by(folded=address.folded, next_try_at=address.next_try_at)
            claimed = connection.execute(unclaimed.values(next_try_at=now() + LEASE)).rowcount
        if claimed:
            threads.append(threading.Thread(target=_tell, args=(parts, address, page_url), daemon=True))
            threads[-1].start()
    return threads


def _tell(parts: Parts, address: Row, page_url: str | None) -> None:
    try:
        body, hits = compose(parts, address, address.newest, page_url)
        try:
            if body:
                send(address.url, body)
        except PasserbyError as error:
            _failed(parts, address, str(error))
        else:
            _told(parts, address, bool(body), hits)
    except Exception:
        log.exception("A notification could not be recorded, and will be sent again.")


def _told(parts: Parts, address: Row, sent: bool, hits: int) -> None:
    this = addresses.update().filter_by(folded=address.folded).where(addresses.c.last_event < address.newest)
    this = this.values(last_event=address.newest, failures=0)
    with parts.database.write() as (connection, _):
        if sent:
            connection.execute(this.values(next_try_at=now() + PAUSE, last_sent_at=now(), error=None))
            audit.record(connection, ACTOR, "notify", address=address.name, hits=hits)
        else:
            connection.execute(this.values(next_try_at=now()))


def _failed(parts: Parts, address: Row, cause: str) -> None:
    wait = min(FIRST_RETRY * 2 ** min(address.failures, _MOST_DOUBLINGS), LONGEST_RETRY)
    with parts.database.write() as (connection, _):
        this = addresses.update().filter_by(folded=address.folded)
        connection.execute(this.values(failures=address.failures + 1, error=cause, next_try_at=now() + wait))
        if not address.failures:
            audit.record(connection, ACTOR, "notify_failed", address=address.name)
    log.warning(f"A notification will be tried again. {cause}", extra={"fields": {"address": address.name}})
