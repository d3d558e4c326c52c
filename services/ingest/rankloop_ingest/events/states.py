"""What ingest asks of review: where the events stand that were reported again."""

from collections.abc import Mapping, Sequence

from rankloop.review.v1.state_pb2 import GetStatesRequest, GetStatesResponse
from rankloop.review.v1.state_pb2_grpc import StateServiceStub
from rankloop_common.peers import Peer
from rankloop_common.settings import ServiceSettings


class ReviewPeer(Peer):
    def __init__(self, address: str, settings: ServiceSettings) -> None:
        super().__init__("review", address, settings)
        self._states = StateServiceStub(self.channel)

    def states(
        self, dataset_uid: str, event_uids: Sequence[str]
    ) -> Mapping[str, GetStatesResponse.State]:
        request = GetStatesRequest(dataset_uid=dataset_uid, event_uids=event_uids)
        return dict(self.call(self._states.GetStates, request, timeout=5).states)
