"""What a key may do."""

from index.caller import Role

__all__ = ["Role"]
