"""A scripted server on loopback, for answers that a healthy stack doesn't give on demand."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rankloop import Client

RECEIPT = {"state": "unreviewed", "revision": 1, "received_at": "2026-01-01T00:00:00Z"}


class Scripted(ThreadingHTTPServer):
    """`answer(path, body)` may give a status, headers and a body. Otherwise events are stored."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda path, body: None
        self.posts = []
        self.stored = []

    def client(self, **options):
        return Client(self.url, "fnf_test", dataset=1, **options)

    def reply(self, path, raw):
        body = json.loads(raw) if raw else None
        if raw:
            self.posts.append((time.monotonic(), len(raw), body))
        if path == "/api/v1/account":
            return 200, {}, {"slug": "owner"}
        if scripted := self.answer(path, body):
            return scripted
        self.stored += body["events"]
        receipts = [{**RECEIPT, "event_id": e["event_id"], "created": True} for e in body["events"]]
        return 201, {}, {"data": receipts}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, headers, body = self.server.reply(self.path, raw)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Scripted() as scripted:
        threading.Thread(target=scripted.serve_forever, args=(0.01,), daemon=True).start()
        yield scripted
        scripted.shutdown()
