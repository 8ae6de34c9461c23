"""The chores that a running server does by itself."""

import threading
from contextlib import AbstractContextManager, suppress
from datetime import timedelta

from app.background import repeating
from app.failures import EXPECTED
from app.service import Service
from app.watching import watch_chores
from models.runtime.memory import release_freed_memory
from models.runtime.priority import yield_to_searches

AUDIT_SECONDS, PRELOAD_SECONDS, INDEX_SECONDS, MEMORY_SECONDS, TIDY_SECONDS = 0.1, 0.5, 5, 10, 60.0


def upkeep(service: Service) -> AbstractContextManager[None]:
    chores, days = service.gallery.upkeep, service.settings.retention_days
    retention = timedelta(days=days) if days else None

    # A full disk or a storage that is out of reach must not keep searches from being served.
    with suppress(*EXPECTED):
        chores.recover()

    def maintain() -> None:
        yield_to_searches()
        chores.maintain_index()

    # A short retention period is checked more often.
    tidy_seconds = max(1.0, min(TIDY_SECONDS, retention.total_seconds() / 10)) if retention else TIDY_SECONDS
    schedule = (
        (chores.write_audit, AUDIT_SECONDS),
        (chores.preload_model, PRELOAD_SECONDS),
        (maintain, INDEX_SECONDS),
        (lambda: chores.tidy(retention), tidy_seconds),
        (lambda: service.gallery.cameras.tidy(retention), tidy_seconds),
        (release_freed_memory, MEMORY_SECONDS),
        *watch_chores(service),
    )
    return repeating(schedule, threading.Event())
