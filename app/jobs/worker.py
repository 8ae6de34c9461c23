"""Claims jobs and runs each in a process apart, which can be killed and gives its memory back. So are live cameras."""

import logging
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.background import Chore, repeating
from app.jobs.process import TRY_AGAIN
from app.service import Service
from index.gallery import Gallery
from index.store.jobs import KINDS, Claim, ClaimLostError

POLL_SECONDS, RENEW_SECONDS, HELP_SECONDS, TIDY_SECONDS = 0.1, 1.0, 1, 60
# How often the cameras' process is seen to, and how long it may take to store those who are in view when it stops.
CAMERAS_SECONDS, CAMERAS_STOP_SECONDS = 0.5, 8
log = logging.getLogger(__name__)


@contextmanager
def working(service: Service) -> Iterator[None]:
    """A thread for each kind, so that none waits for a training run. On leaving, running jobs go back to the queue."""
    gallery, stop = service.gallery, threading.Event()
    runners = [_Runner(gallery, kind, stop) for kind in KINDS]
    cameras = _Cameras(gallery)

    def needed() -> bool:
        switching = [kind for kind, rules in KINDS.items() if rules.switches]
        return not stop.is_set() and gallery.queue.running_elsewhere(switching, [runner.job_id for runner in runners])

    chores: list[Chore] = [(runner.take_one, POLL_SECONDS) for runner in runners]
    chores.append((lambda: gallery.upkeep.help_activation(needed), HELP_SECONDS))
    chores.append((cameras.tend, CAMERAS_SECONDS))
    # A job that was killed here may have been finished on another machine, which leaves its folder behind.
    chores.append((gallery.upkeep.tidy, TIDY_SECONDS))
    try:
        # A site that has had no video is spared the memory, and the detector's download.
        for runner in runners if gallery.recordings.has_videos() else ():
            runner.warm_up()
        with repeating(chores, stop):
            yield
    finally:
        for runner in runners:
            runner.end_process()
        cameras.end_process()


class _Process:
    def __init__(self, module: str, *arguments: str) -> None:
        self._done, theirs = os.pipe()
        command = [sys.executable, "-P", "-m", module, *arguments, str(theirs)]
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs], process_group=0)
        finally:
            os.close(theirs)

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def order(self, *words: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), f"{' '.join(words)}\n".encode())

    def finishes_in(self, seconds: float) -> bool:
        """False if it is still at work, or has died."""
        poll = select.poll()
        poll.register(self._done, select.POLLIN)
        if not poll.poll(1000 * seconds):
            return False
        if os.read(self._done, 1):
            return True
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return False

    def kill(self) -> None:
        with self._process, suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        os.close(self._done)


class _Cameras:
    """Keeps a process reading live cameras for as long as the site has any."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._process: _Process | None = None

    def tend(self) -> None:
        if self._process and (status := self._process.status) is not None:
            log.error("The cameras' process died, and will be started again.", extra={"fields": {"status": status}})
            self.end_process()
        elif not self._gallery.cameras.any_live():
            self.end_process()
        elif not self._process:
            self._process = _Process("app.jobs.cameras")

    def end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.order("stop")
            process.finishes_in(CAMERAS_STOP_SECONDS)
            process.kill()


class _Runner:
    """Runs the jobs of one kind, one after another."""

    def __init__(self, gallery: Gallery, kind: str, stop: threading.Event) -> None:
        self._gallery, self._kind, self._stop = gallery, kind, stop
        self._process: _Process | None = None
        self.job_id: str | None = None

    def warm_up(self) -> None:
        if KINDS[self._kind].stays_warm:
            self._running().order()

    def take_one(self) -> None:
        if not (claim := self._gallery.queue.claim(self._kind)):
            return
        self.job_id, finished = claim.job_id, False
        log.info("job started", extra={"fields": {"job": claim.job_id, "kind": self._kind}})
        try:
            with suppress(ClaimLostError):
                finished = self._supervise(claim)
        finally:
            self.job_id = None
            if not (finished and KINDS[self._kind].stays_warm):
                self.end_process()
        self._gallery.upkeep.after_job(self._kind)
        state = self._gallery.queue.get(claim.job_id).state
        log.info("job stopped", extra={"fields": {"job": claim.job_id, "state": state}})

    def end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()

    def _running(self) -> _Process:
        if self._process and self._process.status is not None:
            self.end_process()
        self._process = self._process or _Process("app.jobs.process", self._kind)
        return self._process

    def _supervise(self, claim: Claim) -> bool:
        """Whether the process is done with the job and ready for another."""
        queue, process = self._gallery.queue, self._running()
        process.order(claim.job_id, claim.token)
        while not process.finishes_in(RENEW_SECONDS):
            status = process.status
            if status is not None or self._stop.is_set():
                self.end_process()
                if status is None:
                    queue.release(claim)
                elif status == TRY_AGAIN:
                    queue.postpone(claim, "The database or the storage cannot be used.")
                else:
                    queue.crashed(claim, status)
                return False
            try:
                queue.renew(claim)
            except ClaimLostError:
                # The job has just ended or been cancelled, and a process that notices soon need not be killed.
                return KINDS[self._kind].stays_warm and process.finishes_in(RENEW_SECONDS)
        return True
