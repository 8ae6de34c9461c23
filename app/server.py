"""Runs the service until it is told to stop."""

import resource
import signal
import socket
import sys
from contextlib import ExitStack, suppress

import uvicorn

from app.http.api import create_app
from app.http.connection import Connection
from app.jobs.worker import working
from app.service import Service
from app.upkeep import upkeep
from models.support.errors import PasserbyError

GRACE_SECONDS = 20
# Longer than a proxy usually keeps an idle connection, so that it is never the server that closes one in use.
KEEP_ALIVE_SECONDS = 75
# How long a client may leave a reply unread.
UNREAD_SECONDS = 120


def reserve(host: str, port: int) -> socket.socket:
    """Take the address without listening yet, so that a busy port is reported before minutes of embedding."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform == "linux":
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * UNREAD_SECONDS)
        listener.bind(address)
    except OSError as error:
        raise PasserbyError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    return listener


def serve(service: Service, listener: socket.socket, *, link: bool) -> None:
    first_start = not service.keys.admin_key_file.exists()
    key = service.keys.admin_key
    service.gallery.warm_up()
    # Each larger file of an upload is an open temporary file.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        http=Connection,
        # A proxy may be on any address. Only its word for the scheme is used, and a false one harms only the sender.
        forwarded_allow_ips="*",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    listener.listen(config.backlog)
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    print(f"Passerby is at http://{host}:{port}/", flush=True)
    # Output that is not a terminal is likely a log, which should hold no key.
    if not service.settings.admin_key:
        shown = link or first_start or sys.stdout.isatty()
        sign_in = f"Sign in: http://{host}:{port}/#key={key}"
        print(sign_in if shown else f"The admin key is in {service.keys.admin_key_file}", flush=True)
    # Uvicorn raises the signal again once it has drained, which by default would skip the clean-up below.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as running:
        running.enter_context(upkeep(service))
        if service.settings.worker:
            running.enter_context(working(service))
        uvicorn.Server(config).run([listener])
