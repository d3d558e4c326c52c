"""Stands before a real OpenSearch node, and lets a test change what passes."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Exchange:
    """`lines` is the request's body: one JSON value, or several in a bulk request."""

    method: str
    path: str
    lines: list
    _relay: "Relay"

    def is_to(self, endpoint):
        return endpoint in self.path.partition("?")[0].split("/")

    def forward(self):
        """The status and body that the node answers with."""
        content = "".join(f"{json.dumps(line)}\n" for line in self.lines)
        headers = {"content-type": "application/json"}
        reply = self._relay.node.request(self.method, self.path, content=content, headers=headers)
        return reply.status_code, reply.json()


class Relay(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, node_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.node = httpx.Client(base_url=node_url, trust_env=False, timeout=120)
        self.answer = Exchange.forward
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """A replica that was killed leaves its connections broken."""

    @contextmanager
    def answering(self, answer):
        """For the block, `answer(exchange)` gives each request's status and body."""
        self.answer = answer
        try:
            yield
        finally:
            self.answer = Exchange.forward


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        lines = [json.loads(line) for line in body.splitlines()]
        status, answer = self.server.answer(Exchange(self.command, self.path, lines, self.server))
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = _relay

    def log_message(self, *arguments):
        pass
