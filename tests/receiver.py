"""A webhook on loopback, which keeps what it is sent."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "t0ken-of-the-hook"


class Receiver(ThreadingHTTPServer):
    """It answers with `status`, and not before `answering` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://user:{TOKEN}@127.0.0.1:{self.server_port}/{TOKEN}"
        self.status, self.answering = 200, threading.Event()
        self.tried, self.messages = [], []
        self.answering.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent, status = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server.status
        self.server.tried.append(sent)
        self.server.answering.wait()
        if status == 200:
            self.server.messages.append(sent["message"])
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.answering.set()
            receiver.shutdown()
