"""Setting up the addresses that hits are sent to. No operation gives a URL back."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Thread
from typing import NamedTuple

import sqlalchemy as sa

from index.caller import Caller, fold
from index.door.cameras import Cameras
from index.notifications.messages import hits_for
from index.notifications.outbox import deliver
from index.notifications.sending import send, service_of
from index.parts import Parts
from index.store import audit
from index.store.database import Row
from index.store.filters import Filter
from index.store.schema import address_urls, addresses, now
from models.support.errors import ConflictError, NotFoundError, PasserbyError

NO_URL = "It has no URL, since backups hold none. Set it again."
_LISTED = sa.select(addresses, address_urls.c.url.is_not(None).label("has_url")).outerjoin(address_urls)


class Address(NamedTuple):
    row: Row
    waiting: int
    error: str | None
    unknown_cameras: Sequence[str]


@dataclass(frozen=True)
class Addresses:
    _parts: Parts

    def all(self, caller: Caller) -> list[Address]:
        caller.require_site()
        return [self._described(caller, row) for row in self._parts.database.rows(_LISTED.order_by(addresses.c.folded))]

    def set_up(self, caller: Caller, name: str, url: str | None, cameras: Sequence[str] | None) -> Address:
        """A new one is told of hits from now on. Without `url`, it keeps the one that it has."""
        caller.require_site()
        folded, settings = fold(name), {"cameras": cameras, "next_try_at": now(), "failures": 0, "error": None}
        if url:
            settings["service"] = service_of(url)
        with self._parts.database.write() as (connection, current):
            if not connection.execute(addresses.update().filter_by(folded=folded).values(settings)).rowcount:
                if not url:
                    raise PasserbyError(f"There is no address '{name}' yet, so it needs a url.")
                new = {"folded": folded, "name": name, "last_event": current.last_event}
                connection.execute(addresses.insert(), new | settings)
            if url:
                connection.execute(address_urls.delete().filter_by(folded=folded))
                connection.execute(address_urls.insert(), {"folded": folded, "url": url})
            audit.record(connection, caller.name, "set_address", address=name, cameras=cameras, new_url=bool(url))
        self._parts.database.empty_log()
        return self._described(caller, self._get(name))

    def remove(self, caller: Caller, name: str) -> None:
        caller.require_site()
        address = self._get(name)
        with self._parts.database.write() as (connection, _):
            connection.execute(addresses.delete().filter_by(folded=address.folded))
            audit.record(connection, caller.name, "remove_address", address=address.name)
        self._parts.database.empty_log()

    def test(self, caller: Caller, name: str) -> None:
        """Send a message now, and raise if it does not arrive."""
        caller.require_site()
        address = self._get(name)
        if not (stored := self._parts.database.rows(sa.select(address_urls.c.url).filter_by(folded=address.folded))):
            raise ConflictError(NO_URL)
        with self._parts.database.write() as (connection, _):
            audit.record(connection, caller.name, "test_address", address=address.name)
        send(stored[0].url, "This is a test. Hits will be announced here.")

    def deliver(self, page_url: str | None) -> list[Thread]:
        """For the service itself."""
        return deliver(self._parts, page_url)

    def _get(self, name: str) -> Row:
        for address in self._parts.database.rows(_LISTED.where(addresses.c.folded == fold(name))):
            return address
        raise NotFoundError(f"There is no address '{name}'.")

    def _described(self, caller: Caller, row: Row) -> Address:
        waiting = sum(group.hits for group in hits_for(self._parts, row, self._parts.database.state().last_event))
        unknown = Cameras(self._parts).unknown(caller, Filter(row.cameras))
        return Address(row, waiting, row.error if row.has_url else NO_URL, unknown)
