"""Slow, stalled and too many clients."""

import asyncio
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from fastapi import FastAPI, Request, Response

from app.http import admission, connection
from app.http.admission import LANES, Lane
from app.http.api import handle_errors
from benchmarks.harness import KEY
from tests.helpers import eventually

HEAD = "POST {} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n"


@pytest.fixture
def echo(monkeypatch):
    """A server with one turn and one place to wait, which answers with the body while `open` is set."""
    monkeypatch.setattr(connection, "STALL_SECONDS", 1)
    app, lane, listener = FastAPI(), Lane(1, 1), socket.create_server(("127.0.0.1", 0))
    app.state.address, app.state.lane, app.state.open = listener.getsockname(), lane, threading.Event()
    app.state.url = "http://{}:{}".format(*app.state.address)
    app.state.open.set()
    handle_errors(app)

    @app.post("/")
    async def answer(request: Request):
        async with lane.turn(request) as received:
            await asyncio.to_thread(app.state.open.wait)
            return Response(await received.body())

    server = uvicorn.Server(uvicorn.Config(app, http=connection.Connection, log_config=None, lifespan="off"))
    (thread := threading.Thread(target=server.run, args=([listener],))).start()
    yield app.state
    app.state.open.set()
    server.should_exit = True
    thread.join()


def post(echo, content):
    return httpx.post(echo.url, content=content, trust_env=False, timeout=30)


def test_a_stalled_client_is_cut_off_wherever_it_stops(echo):
    head = HEAD.format("/", KEY, "text/plain", 10)
    stops = {"": b"", head[:20]: b"408", f"{head}half": b"408", f"{HEAD.format('/none', KEY, 'a/b', 10)}half": b"404"}
    with ExitStack() as opened:
        clients = [opened.enter_context(socket.create_connection(echo.address, timeout=20)) for _ in stops]
        for client, sent in zip(clients, stops, strict=True):
            client.sendall(sent.encode())
        for client, status in zip(clients, stops.values(), strict=True):
            reply = opened.enter_context(client.makefile("rb")).read()
            assert reply[9:12] == status and reply.count(b"HTTP/1.1") == bool(status)


def test_a_slow_upload_and_a_slow_answer_may_outlast_the_limit(echo, monkeypatch):
    monkeypatch.setattr(admission, "FILE_BYTES", 200_000)
    pieces = [os.urandom(150_000) for _ in range(6)]
    echo.open.clear()
    threading.Timer(3, echo.open.set).start()
    assert post(echo, (time.sleep(0.25) or piece for piece in pieces)).content == b"".join(pieces)


def test_overload_is_refused_with_retry_after(echo):
    echo.open.clear()
    with ThreadPoolExecutor() as pool:
        admitted = [pool.submit(post, echo, b"body") for _ in range(2)]
        eventually(lambda: not echo.lane._room)
        refusal = post(echo, b"body")
        echo.open.set()
    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
    assert [reply.result().content for reply in admitted] == [b"body"] * 2 and post(echo, b"").is_success


def test_half_sent_bodies_hold_up_nobody(site, pictures):
    form = "multipart/form-data; boundary=b"
    with ExitStack() as opened:
        for path, kind, lane in (
            ("/search", "application/json", "search"),
            ("/gallery", form, "upload"),
            ("/search/image", form, "picture"),
        ):
            for _ in range(sum(LANES[lane]) + 1):
                client = opened.enter_context(socket.create_connection(("127.0.0.1", site.port)))
                client.sendall(f"{HEAD.format(path, KEY, kind, 99)}--b".encode())
        site.http.timeout = connection.STALL_SECONDS - 10
        (added,) = site.upload(pictures[:1])
        assert [result["id"] for result in site.search("a red coat")["results"]] == added["ids"]
        assert site.http.get(f"/gallery/{added['ids'][0]}/image").is_success
    eventually(lambda: site.log.read_text().count('"status": 408') > sum(LANES["search"]))
    assert "Traceback" not in site.log.read_text()
