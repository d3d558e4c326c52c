"""The RPCs that take reports."""

from collections.abc import Sequence

from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest
from rankloop.ingest.v1.event_pb2 import (
    Receipt,
    ReceiptList,
    ReportEventRequest,
    ReportEventsRequest,
)
from rankloop.review.v1.state_pb2 import GetStatesResponse
from rankloop_common.calls import Call
from rankloop_ingest.backend import Backend
from rankloop_ingest.events.rules import prepare
from rankloop_ingest.events.shapes import Batch, Event
from rankloop_ingest.events.store import Reporter

_UNREVIEWED = GetStatesResponse.State(state="unreviewed", revision=1)


class EventService(Backend):
    def presume(self, question: AuthorizeRequest) -> Access:
        """`report.sql` confirms the caller, which saves a round trip."""
        return self.gatekeeper.recall(question)

    def ReportEvent(self, request: ReportEventRequest, call: Call, event: Event) -> Receipt:
        return self._report(call, [event]).data[0]

    def ReportEvents(self, request: ReportEventsRequest, call: Call, batch: Batch) -> ReceiptList:
        return self._report(call, batch.events)

    def _report(self, call: Call, events: Sequence[Event]) -> ReceiptList:
        credential = self.gatekeeper.hash_of(call.credential)
        reporter = Reporter(credential, call.access.project_uid, call.access.dataset_uid)
        outcomes = self.events.store(reporter, [prepare(event) for event in events])
        # Only a repeat needs review, so new events are taken while it is down.
        repeats = [each.stored_uid for each in outcomes if each.stored_uid]
        states = self.review.states(reporter.dataset, repeats) if repeats else {}
        receipts = ReceiptList(object="list")
        for event, outcome in zip(events, outcomes, strict=True):
            present = states.get(outcome.stored_uid or "", _UNREVIEWED)
            receipt = receipts.data.add(
                object="retrieval_event",
                event_id=event.event_id,
                state=present.state,
                revision=present.revision,
                created=outcome.created,
            )
            receipt.received_at.seconds = outcome.received_at
        call.set_status(201 if any(each.created for each in outcomes) else 200)
        return receipts
