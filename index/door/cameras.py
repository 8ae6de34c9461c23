"""The cameras that a caller may see."""

from dataclasses import dataclass

from index.caller import Caller, Role
from index.parts import Parts
from index.store.filters import Filter
from index.store.items import list_cameras


@dataclass(frozen=True)
class Cameras:
    _parts: Parts

    def names(self, caller: Caller) -> list[str]:
        caller.require(Role.viewer)
        return [name for name in list_cameras(self._parts.database) if caller.sees(name)]

    def unknown(self, caller: Caller, where: Filter) -> list[str]:
        """The names in a filter that are no camera, so that a misspelling does not pass for "nobody was there"."""
        known = self.names(caller) if where.cameras else ()
        return [name for name in where.cameras or () if name not in known]
