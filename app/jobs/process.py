"""Runs jobs of one kind for a worker: `python -m app.jobs.process KIND DESCRIPTOR`.

Each line of its input is a job's id and claim, or is empty to ask it to warm up. When a job is over, it writes a byte
to the descriptor. It ends when its input does, which is when the worker dies.
"""

import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.jobs.context import Context

# The exit status for a passing fault that could not even be recorded (EX_TEMPFAIL).
TRY_AGAIN = 75
log = logging.getLogger("app.jobs")


def orders() -> Iterator[list[str]]:
    lines = queue.SimpleQueue[bytes]()

    def listen() -> None:
        # Not through `sys.stdin`, whose lock would stay held in any process that a job forks.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
            for line in pipe:
                lines.put(line)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    return (line.decode().split() for line in iter(lines.get, None))


def serve(kind: str, done: int, incoming: Iterator[list[str]]) -> None:
    # Imported here, since the threads that libraries start on import must inherit the low priority.
    from app.failures import EXPECTED, describe, is_transient
    from app.jobs.context import Context
    from app.logs import start_logging
    from app.service import Service
    from app.settings import read_settings
    from index.store.jobs import Claim, ClaimLostError, rules_of
    from models.runtime.memory import release_freed_memory

    start_logging(structured=True)
    rules_of(kind)
    try:
        service, module = Service.open(read_settings()), import_module(f"app.jobs.{kind}")
        for order in incoming:
            if order:
                with suppress(ClaimLostError):
                    _run(module.run, Context(service, Claim(*order)))
                os.write(done, b".")
                release_freed_memory()
            else:
                # A job that meets the same fault will say so.
                with suppress(*EXPECTED):
                    module.warm_up(service.gallery)
    except EXPECTED as error:
        log.error(describe(error)[1])
        os._exit(TRY_AGAIN if is_transient(error) else 1)


def _run(run: Callable[["Context"], None], context: "Context") -> None:
    from app.failures import EXPECTED, code_of, describe, is_transient

    try:
        run(context)
    except EXPECTED as error:
        if is_transient(error):
            context.gallery.queue.postpone(context.claim, describe(error)[1])
        else:
            context.finish("failed", error=describe(error)[1], code=code_of(error))
    except Exception as error:
        context.finish("failed", error=f"{type(error).__name__}: {error}", code="internal")
        log.exception("job failed", extra={"fields": {"job": context.job.id}})


if __name__ == "__main__":
    os.nice(19)
    serve(sys.argv[1], int(sys.argv[2]), orders())
