"""The RPCs that take reports."""

from collections.abc import Mapping, Sequence

from rankloop.ingest.v1.event_pb2 import (
    Receipt,
    ReceiptList,
    ReportEventRequest,
    ReportEventsRequest,
)
from rankloop.review.v1.state_pb2 import GetStatesRequest, GetStatesResponse
from rankloop.review.v1.state_pb2_grpc import StateServiceStub
from rankloop_common.calls import Call
from rankloop_common.database import Database
from rankloop_common.peers import Peer
from rankloop_ingest.events.rules import prepare
from rankloop_ingest.events.shapes import Batch, Event
from rankloop_ingest.events.store import store

_UNREVIEWED = GetStatesResponse.State(state="unreviewed", revision=1)


class EventService:
    def __init__(self, db: Database, review: Peer) -> None:
        self._db, self._review = db, review
        self._states = StateServiceStub(review.channel)

    def ReportEvent(self, request: ReportEventRequest, call: Call, event: Event) -> Receipt:
        return self._report(call, [event]).data[0]

    def ReportEvents(self, request: ReportEventsRequest, call: Call, batch: Batch) -> ReceiptList:
        return self._report(call, batch.events)

    def _report(self, call: Call, events: Sequence[Event]) -> ReceiptList:
        rows = store(self._db, call.access, [prepare(event) for event in events])
        states = self._present_states(call, [row.stored_uid for row in rows if row.stored_uid])
        receipts = ReceiptList(object="list")
        for event, row in zip(events, rows, strict=True):
            present = states.get(row.stored_uid, _UNREVIEWED)
            receipt = receipts.data.add(
                object="retrieval_event",
                event_id=event.event_id,
                state=present.state,
                revision=present.revision,
                created=row.created,
            )
            receipt.received_at.seconds = row.received_at
        call.set_status(201 if any(row.created for row in rows) else 200)
        return receipts

    def _present_states(self, call: Call, uids: list[str]) -> Mapping[str, GetStatesResponse.State]:
        """Only a repeat needs review, so new events are taken while it is down."""
        if not uids:
            return {}
        request = GetStatesRequest(dataset_uid=call.access.dataset_uid, event_uids=uids)
        return dict(self._review.call(self._states.GetStates, request, timeout=5).states)
