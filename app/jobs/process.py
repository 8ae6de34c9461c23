"""Runs one claimed job: `python -m app.jobs.process ID TOKEN`. The worker starts it."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module

log = logging.getLogger("app.jobs")


def end_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def run(job_id: str, token: str) -> None:
    # Imported here, since the threads that libraries start on import must inherit the low priority.
    from app.failures import EXPECTED, describe, is_transient
    from app.jobs.context import Context
    from app.logs import start_logging
    from app.service import Service
    from app.settings import read_settings
    from index.store.jobs import Claim, ClaimLostError, rules_of

    start_logging(structured=True)
    context = Context(Service.open(read_settings()), Claim(job_id, token))
    with suppress(ClaimLostError):
        try:
            rules_of(context.job.kind)
            import_module(f"app.jobs.{context.job.kind}").run(context)
        except EXPECTED as error:
            if is_transient(error):
                # The worker puts the job back in the queue.
                sys.exit(describe(error)[1])
            context.finish("failed", error=describe(error)[1])
        except Exception as error:
            context.finish("failed", error=f"{type(error).__name__}: {error}")
            log.exception("job failed", extra={"fields": {"job": job_id}})


if __name__ == "__main__":
    os.nice(19)
    threading.Thread(target=end_with_the_worker, daemon=True).start()
    run(*sys.argv[1:])
