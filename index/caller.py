"""Who is asking, and what they may do."""

import unicodedata
from dataclasses import dataclass
from enum import StrEnum

from models.support.errors import ForbiddenError


class Role(StrEnum):
    """Each may do all that those before it may."""

    viewer = "viewer"
    editor = "editor"
    admin = "admin"

    def covers(self, needed: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(needed)


def fold(name: str) -> str:
    """Names that differ only by letter case or outer spaces are one camera."""
    return unicodedata.normalize("NFC", name.strip().casefold())


@dataclass(frozen=True)
class Caller:
    name: str  # as the audit record gives it
    role: Role
    # The cameras that they may see. None is all of them, and what has no camera too.
    cameras: frozenset[str] | None = None
    key_id: str | None = None

    def require(self, role: Role) -> None:
        if not self.role.covers(role):
            raise ForbiddenError(f"This needs the role '{role}', and the key has '{self.role}'.")

    def sees(self, camera: str | None) -> bool:
        return self.cameras is None or (camera is not None and fold(camera) in map(fold, self.cameras))

    def require_camera(self, camera: str | None) -> None:
        if not self.sees(camera):
            raise ForbiddenError("This key is limited to other cameras.")
