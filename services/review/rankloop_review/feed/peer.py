"""What review asks of ingest about events."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from google.protobuf.timestamp_pb2 import Timestamp

from rankloop.ingest.v1.event_pb2 import Event
from rankloop.ingest.v1.feed_pb2 import (
    EraseEventsRequest,
    EraseEventsResponse,
    GetEventsRequest,
    ListChangesRequest,
    ListChangesResponse,
    ListHeadsRequest,
    ListHeadsResponse,
    Position,
)
from rankloop.ingest.v1.feed_pb2_grpc import FeedServiceStub
from rankloop_common.ingest_peer import IngestPeer
from rankloop_common.settings import ServiceSettings

EVENTS_A_CALL = 200


class Feed(IngestPeer):
    def __init__(self, address: str, settings: ServiceSettings) -> None:
        super().__init__(address, settings)
        self._feed = FeedServiceStub(self.channel)

    def heads(self, changed_since: Timestamp | None, after_dataset_uid: str) -> ListHeadsResponse:
        request = ListHeadsRequest(changed_since=changed_since, after_dataset_uid=after_dataset_uid)
        return self.call(self._feed.ListHeads, request)

    def changes(
        self, dataset_uid: str, after: Position, pruned_through: int
    ) -> ListChangesResponse:
        request = ListChangesRequest(
            dataset_uid=dataset_uid, after=after, pruned_through=pruned_through
        )
        return self.call(self._feed.ListChanges, request)

    def events(self, dataset_uid: str, positions: Iterable[Position]) -> Mapping[str, Event]:
        """By their random ids. Erased ones are left out."""
        request = GetEventsRequest(dataset_uid=dataset_uid, positions=positions)
        return self.call(self._feed.GetEvents, request, timeout=30).events

    def erase(self, dataset_uid: str, event_id: str) -> EraseEventsResponse:
        request = EraseEventsRequest(dataset_uid=dataset_uid, event_id=event_id)
        return self.call(self._feed.EraseEvents, request)

    def erase_before(self, dataset_uid: str, moment: datetime) -> EraseEventsResponse:
        request = EraseEventsRequest(dataset_uid=dataset_uid)
        request.received_before.FromDatetime(moment)
        return self.call(self._feed.EraseEvents, request, timeout=600)
