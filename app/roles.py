"""What a key may do."""

from enum import StrEnum


class Role(StrEnum):
    """Each may do all that those before it may."""

    viewer = "viewer"
    editor = "editor"
    admin = "admin"

    def covers(self, needed: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(needed)
