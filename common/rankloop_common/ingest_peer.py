"""What review and ranking both ask of ingest."""

from collections.abc import Iterator, Sequence

from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest, FindDeletedRequest
from rankloop.ingest.v1.access_pb2_grpc import AccessServiceStub
from rankloop_common.peers import Peer
from rankloop_common.settings import ServiceSettings

_UIDS_A_CALL = 10_000


class IngestPeer(Peer):
    def __init__(self, address: str, settings: ServiceSettings) -> None:
        super().__init__("ingest", address, settings)
        self.access = AccessServiceStub(self.channel)

    def authorize(self, question: AuthorizeRequest, timeout: float = 5) -> Access:
        return self.call(self.access.Authorize, question, timeout)

    def find_deleted(self, uids: Sequence[str]) -> Iterator[str]:
        """Those of these projects and datasets that their owners have deleted."""
        for start in range(0, len(uids), _UIDS_A_CALL):
            request = FindDeletedRequest(uids=uids[start : start + _UIDS_A_CALL])
            yield from self.call(self.access.FindDeleted, request).uids
