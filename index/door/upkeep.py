"""Backup, restore and the check, and the chores that a running service does by itself."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from index.caller import Caller, Role
from index.parts import Parts
from index.switching.reembedding import lend_a_hand
from index.upkeep.backup import backup, restore
from index.upkeep.check import check
from index.upkeep.erasure import erase_expired
from index.upkeep.sweep import sweep
from models.progress import Report, silent


@dataclass(frozen=True)
class Upkeep:
    _parts: Parts

    def backup(self, caller: Caller, target: Path, report: Report = silent) -> int:
        caller.require(Role.admin)
        return backup(self._parts, target, report)

    def restore(self, caller: Caller, source: Path, report: Report = silent) -> int:
        caller.require(Role.admin)
        return restore(source, self._parts, report)

    def check(self, caller: Caller, report: Report = silent) -> list[str]:
        caller.require(Role.admin)
        return check(self._parts, report)

    def tidy(self, retention: timedelta | None = None) -> None:
        """Erase what has expired, and finish the erasures that a kill or a long reader cut short."""
        if retention:
            erase_expired(self._parts, retention)
        sweep(self._parts)
        self._parts.database.empty_log()

    def write_audit(self) -> None:
        self._parts.audit.flush()

    def preload_model(self) -> None:
        self._parts.live.look_ahead()

    def maintain_index(self) -> None:
        self._parts.live.maintain()

    def help_activation(self, needed: Callable[[], bool]) -> None:
        lend_a_hand(self._parts, needed)
