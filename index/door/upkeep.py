"""Backup, restore and the check, and the chores that a running service does by itself."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from index.caller import Caller
from index.parts import Parts
from index.store.jobs import KINDS
from index.store.loose import PATIENCE
from index.store.schema import now
from index.store.space import keep_reserve, release_if_full
from index.switching.activation import forget_activation
from index.switching.reembedding import lend_a_hand
from index.upkeep.backup import backup, discard_killed_restore, restore
from index.upkeep.check import check
from index.upkeep.erasure import erase_expired
from index.upkeep.sweep import sweep
from models.support.progress import Report, silent

# Who the audit record says did what nobody asked for.
SERVICE = "passerby"


def clear_up_after(parts: Parts, kind: str, actor: str) -> None:
    """A job has stopped, perhaps by being killed."""
    if KINDS[kind].switches:
        forget_activation(parts)
        parts.registry.remove_cancelled(actor)
    sweep(parts)


@dataclass(frozen=True)
class Upkeep:
    _parts: Parts

    def backup(self, caller: Caller, target: Path, report: Report = silent) -> int:
        caller.require_site()
        return backup(self._parts, target, report)

    def restore(self, caller: Caller, source: Path, report: Report = silent) -> int:
        caller.require_site()
        return restore(source, self._parts, report)

    def check(self, caller: Caller, report: Report = silent) -> list[str]:
        caller.require_site()
        return check(self._parts, report)

    def tidy(self, retention: timedelta | None = None) -> None:
        """Erase what has expired, and finish the erasures that a kill or a long reader cut short."""
        if retention:
            erase_expired(self._parts, retention)
        sweep(self._parts, claims_before=now())
        self._parts.database.empty_log()
        keep_reserve(self._parts.root)

    def recover(self) -> None:
        """Clear up after a kill, as a server starts. Work that is still under way elsewhere is at worst repeated."""
        forget_activation(self._parts)
        self._parts.registry.remove_cancelled(SERVICE)
        self._parts.storage.close_to_others()
        discard_killed_restore(self._parts)
        sweep(self._parts, claims_before=now() + PATIENCE)

    def make_room(self) -> None:
        """For a small write that must succeed on a full disk."""
        release_if_full(self._parts.root)

    def after_job(self, kind: str) -> None:
        clear_up_after(self._parts, kind, SERVICE)

    def load_video_models(self) -> None:
        """So that the next video does not wait for them."""
        self._parts.live.encoder(self._parts.database.state().fingerprint).warm_up_images()
        self._parts.detector()
        self._parts.light_detector()

    def drop_unused_models(self) -> None:
        self._parts.live.drop_unused(self._parts.database.state())

    def write_audit(self) -> None:
        self._parts.audit.flush()

    def preload_model(self) -> None:
        self._parts.live.look_ahead()

    def maintain_index(self) -> None:
        self._parts.live.maintain()

    def help_activation(self, needed: Callable[[], bool]) -> None:
        lend_a_hand(self._parts, needed)
