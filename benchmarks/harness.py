"""A real `passerby` on a data folder of its own, for the benchmarks and the tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
from passerby import Client, PasserbyError
from passerby.files import File
from passerby.replies import Reply

PASSERBY = str(Path(sys.executable).with_name("passerby"))
KEY = "key-for-a-throwaway-gallery"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Site:
    """Keyword arguments are `PASSERBY_*` settings, in lower case."""

    def __init__(self, folder: Path, **settings: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log = folder / "data", folder / "server.log"
        self.settings: dict[str, object] = {"data_dir": self.data, "admin_key": KEY} | settings
        # Commands run in `folder`.
        if Path(model := str(settings.get("model")), "config.json").is_file():
            self.settings["model"] = Path(model).resolve()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api, self.http = self.connect(), self.client()
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def environment(self) -> dict[str, str]:
        # The user's own settings could point at a real gallery.
        kept = {k: v for k, v in os.environ.items() if not k.startswith("PASSERBY_") or k == "PASSERBY_CACHE_DIR"}
        return kept | {f"PASSERBY_{name.upper()}": str(value) for name, value in self.settings.items() if value}

    def connect(self, key: str = KEY) -> Client:
        """It does not retry, which would hide a 503 from a test or a measurement."""
        return Client(self.url, key, retry_seconds=0, trust_env=False)

    def client(self, key: str | None = KEY) -> httpx.Client:
        """For tests of HTTP itself: statuses, headers, and requests that the client would never send."""
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    def run(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [PASSERBY, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, cwd=self.log.parent, capture_output=True, text=True)
        if check and done.returncode:
            raise RuntimeError(f"passerby {arguments[0]} failed: {done.stdout}{done.stderr}")
        return done

    def spawn(self, *arguments: object, wrapper: Sequence[str] = ()) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            command = [*wrapper, PASSERBY, *map(str, arguments)]
            return subprocess.Popen(command, env=self.environment, cwd=self.log.parent, stdout=log, stderr=log)

    def start(self, wrapper: Sequence[str] = ()) -> Self:
        self.process = self.spawn("serve", "--port", self.port, wrapper=wrapper)
        while self.process.poll() is None:
            with suppress(PasserbyError):
                self.api.health()
                return self
            time.sleep(0.05)
        raise RuntimeError(f"The server did not start: {self.log.read_text()[-3000:]}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        assert self.process
        self.process.send_signal(how)
        return self.process.wait(60)

    # The rest give the client's replies as the JSON that was sent, which tests compare with other JSON.

    def upload(self, files: Iterable[File], **form: Any) -> list[dict[str, Any]]:
        return [*map(as_json, self.api.add(files, **form))]

    def add_video(self, path: Path, **form: Any) -> dict[str, Any]:
        """Gives the finished job, however it ended."""
        return as_json(self.api.jobs.wait(self.api.add_video(path, wait=False, **form), check=False))

    def search(self, description: str | None, **options: Any) -> dict[str, Any]:
        return as_json(self.api.search(description, **options))

    def items(self, **filters: Any) -> list[dict[str, Any]]:
        return [*map(as_json, self.api.items.all(**filters))]

    def job(self, job_id: str) -> dict[str, Any]:
        return as_json(self.api.jobs.get(job_id))

    def finish(self, accepted: httpx.Response, seconds: float = 3600) -> dict[str, Any]:
        """Wait for the job that a request started."""
        return as_json(self.api.jobs.wait(accepted.raise_for_status().json()["id"], timeout=seconds, check=False))


def as_json(reply: Reply) -> dict[str, Any]:
    return reply.model_dump(mode="json", exclude_unset=True)
