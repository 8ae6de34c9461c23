"""Claims jobs and runs each in a process of its own, which can be killed and gives its memory back."""

import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import AbstractContextManager, suppress
from functools import partial

from app.background import Chore, repeating
from app.service import Service
from index.store.jobs import KINDS, Claim, ClaimLostError

POLL_SECONDS, RENEW_SECONDS = 0.25, 1.0
log = logging.getLogger(__name__)


def working(service: Service) -> AbstractContextManager[None]:
    """A thread for each kind, so that none waits for a training run. On leaving, running jobs go back to the queue."""
    stop = threading.Event()
    here: dict[str, str] = {}
    taking: list[Chore] = [(partial(_take_one, service, kind, stop, here), POLL_SECONDS) for kind in KINDS]

    def needed() -> bool:
        return not stop.is_set() and service.gallery.queue.running_elsewhere(
            ("activate", "retrain"), list(here.values())
        )

    # A job that was killed here may have been finished on another machine, hence the sweep.
    chores: list[Chore] = [
        (partial(service.gallery.upkeep.help_activation, needed), 1),
        (service.gallery.upkeep.tidy, 60),
    ]
    return repeating([*taking, *chores], stop)


def _take_one(service: Service, kind: str, stop: threading.Event, here: dict[str, str]) -> None:
    """`here` has the job of each kind that this worker runs."""
    here.pop(kind, None)
    if not (claim := service.gallery.queue.claim(kind)):
        return
    here[kind] = claim.job_id
    log.info("job started", extra={"fields": {"job": claim.job_id, "kind": kind}})
    with suppress(ClaimLostError):
        status = _supervise(service, claim, stop)
        # A job that ended properly has given up its claim, so neither of these touches it.
        if status is None:
            service.gallery.queue.release(claim)
        else:
            service.gallery.queue.crashed(claim, status)
    service.gallery.upkeep.tidy()
    log.info(
        "job stopped", extra={"fields": {"job": claim.job_id, "state": service.gallery.queue.get(claim.job_id).state}}
    )


def _supervise(service: Service, claim: Claim, stop: threading.Event) -> int | None:
    """The process's exit status, or None if it was stopped from here."""
    command = [sys.executable, "-P", "-m", "app.jobs.process", claim.job_id, claim.token]
    # Its input is a pipe that closes when this process dies, which is how it knows to end.
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as process:
        try:
            while not stop.is_set():
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(RENEW_SECONDS)
                service.gallery.queue.renew(claim)
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
