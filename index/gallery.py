"""The one door to a gallery. Routes, commands and jobs come through it, and say who is asking.

Each operation checks the caller's role and cameras, and what it does goes on the audit record under their name.
Adding and searching are methods of `Gallery` itself. The rest is grouped by what it acts on, in `index/door/`.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from index.caller import Caller
from index.door.adding import Adding
from index.door.addresses import Addresses
from index.door.cameras import Cameras
from index.door.items import Items
from index.door.jobs import Jobs
from index.door.models import Models
from index.door.recordings import Recordings
from index.door.scope import in_zone
from index.door.searching import Searching
from index.door.trails import Trails
from index.door.upkeep import Upkeep
from index.door.watches import Watches
from index.store.audit import AuditFilter
from index.store.database import Page
from index.store.items import count_in


class Status(NamedTuple):
    model: str
    reranker: bool
    items: int


class Gallery(Adding, Searching):
    """Opening one loads no model."""

    @cached_property
    def items(self) -> Items:
        return Items(self)

    @cached_property
    def recordings(self) -> Recordings:
        return Recordings(self)

    @cached_property
    def cameras(self) -> Cameras:
        return Cameras(self)

    @cached_property
    def models(self) -> Models:
        return Models(self)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self)

    @cached_property
    def trails(self) -> Trails:
        return Trails(self)

    @cached_property
    def watches(self) -> Watches:
        return Watches(self)

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses(self)

    @cached_property
    def upkeep(self) -> Upkeep:
        return Upkeep(self)

    def audit_record(self, caller: Caller, wanted: AuditFilter, limit: int, cursor: int | None) -> Page:
        caller.require_site()
        since, until = in_zone(wanted.since, wanted.until, self.zone)
        return self.audit.entries(replace(wanted, since=since, until=until), limit, cursor)

    def status(self) -> Status:
        """For the service itself. It loads the active model and its index, so it raises if no search could be run."""
        view = self.live.view()
        return Status(view.state.model, bool(view.encoder.reranker), count_in(view.state))

    def warm_up(self) -> None:
        """The first run of a model is slow, and should not be a user's."""
        self.live.view().encoder.warm_up()
