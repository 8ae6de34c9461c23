"""Following someone from one item, as far as the caller may see."""

from dataclasses import dataclass, replace

from index.caller import Caller, Role
from index.door.cameras import Cameras
from index.door.items import Items
from index.door.scope import scoped
from index.door.searching import MOST_OUTAGES
from index.parts import Parts
from index.search.trails import Trail, TrailQuery, follow, span_of
from index.store.filters import Filter


@dataclass(frozen=True)
class Trails:
    _parts: Parts

    def follow(self, caller: Caller, item_id: int, query: TrailQuery) -> Trail:
        caller.require(Role.viewer)
        start = Items(self._parts).get(caller, item_id)
        asked = Filter(query.cameras, *span_of(start))
        trail = follow(self._parts, start, query, scoped(self._parts, caller, asked), caller)
        unknown, undated = Cameras(self._parts).unknown(caller, asked), Items(self._parts).undated(caller, asked)
        outages, more = Cameras(self._parts).outages(caller, asked, MOST_OUTAGES)
        return replace(trail, unknown_cameras=unknown, undated=undated, outages=outages, more_outages=more)
