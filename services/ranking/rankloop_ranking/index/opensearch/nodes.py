"""Which of the cluster's nodes a request goes to."""

from typing import Any

import opensearchpy

PROBE_SECONDS = 2


class Nodes(opensearchpy.ConnectionPool):
    """Those that answer take turns.

    The client's own pool notices only a node that refuses connections. One that is frozen or cut
    off would go on getting its share, and hold each request until its deadline.
    """

    def __init__(self, connections: Any, **options: Any) -> None:
        super().__init__(connections, **options)
        self._silent: set[opensearchpy.Connection] = set()

    def get_connection(self) -> Any:
        answering = [node for node in self.connections if node not in self._silent]
        return self.selector.select(answering or self.connections)

    def mark_dead(self, connection: Any, now: float | None = None) -> None:
        self._silent.add(connection)

    def mark_live(self, connection: Any) -> None:
        self._silent.discard(connection)

    def probe(self) -> None:
        for node in self.connections:
            try:
                # A user who may not read this is refused, which is an answer too.
                node.perform_request("HEAD", "/", timeout=PROBE_SECONDS, ignore=(401, 403))
                self.mark_live(node)
            except opensearchpy.TransportError:
                self.mark_dead(node)
