"""One call, as its handler sees it."""

import time
from collections.abc import Callable

import grpc

from rankloop.ingest.v1.access_pb2 import Access, Credential
from rankloop_common.contracts import Rpc
from rankloop_common.wire import Metadata


class Call:
    """Who is calling and until when, and what is to go back beside the answer."""

    access: Access
    """The caller, and the project and dataset that it owns. Not set on public or internal calls."""

    def __init__(self, rpc: Rpc, package: str, context: grpc.ServicerContext) -> None:
        self.rpc = rpc
        self.package = package
        """The proto package that the caller used: ours, or one of the service's aliases."""
        self.deadline = time.monotonic() + min(context.time_remaining(), rpc.rule.timeout_seconds)
        """When the caller stops waiting, on the clock of `time.monotonic`."""
        self._context = context
        self.headers = dict(context.invocation_metadata())
        self._to_send: Metadata = ()
        self.end_turn: Callable[[], None] = lambda: None
        """Lets the project's next call run: for a call that goes on to wait in another queue."""
        self.rest = "x-gw-rest" in self.headers

    def header(self, name: str) -> str:
        value = self.headers.get(name, "")
        return value if isinstance(value, str) else ""

    @property
    def query_string(self) -> bytes:
        value = self.headers.get("x-gw-query-bin", b"")
        return value if isinstance(value, bytes) else b""

    @property
    def credential(self) -> Credential:
        secret = self.header("x-session-secret")
        return Credential(
            authorization=self.header("authorization"),
            # Without the secret a cookie proves nothing, and it may be another program's.
            cookie=self.header("cookie") if secret else "",
            session_secret=secret,
        )

    def gone(self) -> bool:
        """Whether the caller has hung up or timed out."""
        return not self._context.is_active()

    def set_status(self, status: int) -> None:
        """Picks one of the HTTP statuses that the RPC declares. The first is the default."""
        if self.rest and status != self.rpc.rule.statuses[0]:
            self.set_header("x-gw-status", str(status))

    def set_header(self, name: str, value: str) -> None:
        """Adds a header, in lower case, to a successful answer."""
        self._to_send += ((name, value),)

    def send_headers(self) -> None:
        """Called once no refusal can follow: the gateway can't turn a started answer into one."""
        if self._to_send:
            self._context.send_initial_metadata(self._to_send)
            self._to_send = ()
