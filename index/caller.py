"""Who is asking, and what they may do."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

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
    expires_at: datetime | None = None

    def require(self, role: Role) -> None:
        if not self.role.covers(role):
            raise ForbiddenError(f"This needs the role '{role}', and the key has '{self.role}'.")

    def require_site(self) -> None:
        """For what concerns every camera at once, such as the model or the audit record."""
        self.require(Role.admin)
        if self.cameras is not None:
            raise ForbiddenError("This concerns the whole site, and the key is limited to some cameras.")

    def sees(self, camera: str | None) -> bool:
        return self.cameras is None or (camera is not None and fold(camera) in self._folded)

    def sees_all(self, cameras: Collection[str] | None) -> bool:
        """None stands for every camera, as it does in `cameras`."""
        return self.cameras is None or (cameras is not None and all(map(self.sees, cameras)))

    def lasts_until(self, moment: datetime | None) -> bool:
        """None stands for no end, as it does in `expires_at`."""
        return self.expires_at is None or (moment is not None and moment <= self.expires_at)

    def require_camera(self, camera: str | None) -> None:
        if not self.sees(camera):
            raise ForbiddenError(f"This key is limited to these cameras: {', '.join(sorted(self.cameras or ()))}.")

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(map(fold, self.cameras or ()))
