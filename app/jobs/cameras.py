"""Reads a worker's live cameras: `python -m app.jobs.cameras DESCRIPTOR`.

A line on its input asks it to stop, and it writes a byte to the descriptor once it has. It ends when its input does.
"""

import os
import sys
import threading
from collections.abc import Iterator

from app.jobs.process import orders

TEND_SECONDS, MEMORY_SECONDS = 1.0, 10
# Below searches, and above jobs, which can wait.
NICENESS = 5


def serve(done: int, incoming: Iterator[list[str]]) -> None:
    # Imported here, since the threads that libraries start on import must inherit the priority.
    from app.background import repeating
    from app.logs import start_logging
    from app.service import Service
    from app.settings import read_settings
    from models.runtime.memory import release_freed_memory

    start_logging(structured=True)
    settings = read_settings()
    gallery = Service.open(settings).gallery
    intake = gallery.cameras.intake(settings.recorder_dir, settings.keep_free_gb)
    chores = (
        (intake.tend, TEND_SECONDS),
        (gallery.upkeep.drop_unused_models, MEMORY_SECONDS),
        (release_freed_memory, MEMORY_SECONDS),
    )
    with repeating(chores, threading.Event()):
        next(incoming)
    intake.close()
    os.write(done, b".")


if __name__ == "__main__":
    os.nice(NICENESS)
    serve(int(sys.argv[1]), orders())
