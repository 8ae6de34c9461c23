"""Real PostgreSQL, S3, Milvus and RTSP servers on loopback, for the tests and the benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psycopg

from benchmarks.harness import free_port

S3_KEY = "throwaway-s3-key"


def program(name: str) -> str | None:
    """Where `./run test` installs it, where Debian does, or on the path."""
    places = [
        Path(sys.prefix, "servers", "bin").resolve(),
        *Path("/usr/lib/postgresql").glob("*/bin"),
        os.environ["PATH"],
    ]
    return shutil.which(name, path=os.pathsep.join(map(str, places)))


class Postgres:
    def __init__(self, folder: Path) -> None:
        self._folder, self._port, self._count = folder, free_port(), 0
        # It refuses to run as root.
        self._user = "nobody" if os.getuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=passerby", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self) -> None:
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--log", str(self._folder / "log"), "-o", options)

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self) -> str:
        self._count += 1
        server = f"postgresql://passerby@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE gallery_{self._count}")
        return f"{server}/gallery_{self._count}"

    def _run(self, name: str, *arguments: str) -> None:
        command = [str(program(name)), "--pgdata", str(self._folder / "data"), *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgres() -> Iterator[Postgres]:
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def _running(command: list[str], port: int, **environment: str) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | environment, stdout=quiet, stderr=quiet) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            process.kill()


@contextmanager
def s3(bucket: str) -> Iterator[dict[str, str]]:
    """MinIO with an empty bucket. Gives the variables that lead a client to it and nowhere else."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    settings = {"MINIO_ROOT_USER": S3_KEY, "MINIO_ROOT_PASSWORD": S3_KEY, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with TemporaryDirectory() as folder:
        Path(folder, "data", bucket).mkdir(parents=True)
        command = [str(program("minio")), "server", f"{folder}/data", "--address", f"127.0.0.1:{port}"]
        with _running(command, port, HOME=folder, MINIO_CI_CD="1", **settings):
            while not httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success:
                time.sleep(0.1)
            keys = {"AWS_ACCESS_KEY_ID": S3_KEY, "AWS_SECRET_ACCESS_KEY": S3_KEY, "AWS_EC2_METADATA_DISABLED": "true"}
            yield keys | {"AWS_ENDPOINT_URL": url, "AWS_DEFAULT_REGION": "us-east-1"}


@contextmanager
def milvus() -> Iterator[str]:
    """Milvus Lite as a server, so that several processes can share it."""
    port = free_port()
    with TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("milvus-lite")), "server", "--data-dir", folder]
        with _running([*command, "--host", "127.0.0.1", "--port", str(port)], port):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def rtsp(port: int, password: str) -> Iterator[None]:
    """MediaMTX, with RTSP over TCP alone. Anyone may publish, and `viewer` may read with this password."""
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"all_others": None},
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            # As a hash, since it takes only some characters otherwise.
            {
                "user": "viewer",
                "pass": f"sha256:{b64encode(sha256(password.encode()).digest()).decode()}",
                "permissions": [{"action": "read"}],
            },
        ],
    }
    with TemporaryDirectory() as folder:
        Path(folder, "mediamtx.yml").write_text(json.dumps(settings))
        with _running([str(program("mediamtx")), f"{folder}/mediamtx.yml"], port):
            yield
