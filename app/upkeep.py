"""The chores that a running server does by itself."""

import threading
from contextlib import AbstractContextManager
from datetime import timedelta

from app.background import repeating
from app.service import Service
from index.upkeep.erasure import erase_expired
from index.upkeep.sweep import sweep
from models.runtime.memory import release_freed_memory
from models.runtime.priority import yield_to_searches


def upkeep(service: Service) -> AbstractContextManager[None]:
    gallery, days = service.gallery, service.settings.retention_days

    def tidy() -> None:
        if days:
            erase_expired(gallery, timedelta(days=days))
        # Finishes the erasures that a kill or a long reader cut short.
        sweep(gallery)
        gallery.database.empty_log()

    def maintain() -> None:
        yield_to_searches()
        gallery.live.maintain()

    # A short retention period is checked more often than once a minute.
    tidy_seconds = max(1.0, min(60.0, (days or 1) * 86_400 / 10))
    chores = (
        (gallery.audit.flush, 0.1),
        (gallery.live.look_ahead, 0.5),
        (maintain, 5),
        (tidy, tidy_seconds),
        (release_freed_memory, 10),
    )
    return repeating(chores, threading.Event())
