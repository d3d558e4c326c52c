"""The handlers of the routes for events, their erasure and a dataset's settings."""

from google.protobuf.empty_pb2 import Empty

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.ingest.v1.event_pb2 import Event
from rankloop.ingest.v1.feed_pb2 import EraseEventsResponse
from rankloop.review.v1 import event_pb2 as pb
from rankloop.review.v1.erasure_pb2 import EraseEventRequest, EraseOldEventsRequest, Erasure
from rankloop.review.v1.settings_pb2 import GetSettingsRequest, Settings
from rankloop.review.v1.state_pb2 import GetStatesRequest, GetStatesResponse
from rankloop_common.calls import Call
from rankloop_common.errors import EventNotFound
from rankloop_review import datasets
from rankloop_review.backend import Backend
from rankloop_review.events import decisions, messages, rules, store
from rankloop_review.events.shapes import Cutoff, EventFilters, Selection, StateChange


class ReviewService(Backend):
    def ListEvents(
        self, _: pb.ListEventsRequest, call: Call, filters: EventFilters
    ) -> pb.EventList:
        self.follower.catch_up(call.access)
        with self.db.snapshot() as tx:
            rows, cursor, total = store.page(tx, call, filters)
        return messages.event_list(rows, cursor, total)

    def GetEvent(self, request: pb.GetEventRequest, call: Call) -> pb.ReviewedEvent:
        return messages.reviewed_event(*self._read(call.access, request.event_id))

    def SetEventState(
        self, request: pb.SetEventStateRequest, call: Call, change: StateChange
    ) -> pb.ReviewedEvent:
        event, review = self._read(call.access, request.event_id)
        with datasets.locked(self.db, call.access) as (tx, dataset):
            review = decisions.set_state(tx, dataset, review.uid, change)
        return messages.reviewed_event(event, review)

    def PromoteEvent(
        self, request: pb.PromoteEventRequest, call: Call, selection: Selection
    ) -> pb.Promotion:
        access = call.access
        event, review = self._read(access, request.event_id)
        drafts = rules.choose_labels(access.dataset_uid, event, selection)
        with datasets.locked(self.db, access) as (tx, dataset):
            review = decisions.promote(tx, dataset, access.limits, review.uid, selection, drafts)
        return messages.promotion(review)

    def _read(self, access: Access, event_id: str) -> tuple[Event, store.Review]:
        self.follower.catch_up(access)
        with self.db.autocommit() as connection:
            review = store.find(connection, access.dataset_uid, event_id)
        event = self.feed.events(access.dataset_uid, [review.position]).get(review.uid)
        if event is None:
            raise EventNotFound
        return event, review


class SettingsService(Backend):
    def GetSettings(self, _: GetSettingsRequest, call: Call) -> Settings:
        return messages.settings(self.follower.catch_up(call.access), call.access)


class ErasureService(Backend):
    def EraseEvent(self, request: EraseEventRequest, call: Call) -> Empty:
        if not self._forget(call, self.feed.erase(call.access.dataset_uid, request.event_id)):
            raise EventNotFound
        return Empty()

    def EraseOldEvents(self, _: EraseOldEventsRequest, call: Call, cutoff: Cutoff) -> Erasure:
        erased = self.feed.erase_before(call.access.dataset_uid, cutoff.received_before)
        return Erasure(erased_events=self._forget(call, erased))

    def _forget(self, call: Call, erased: EraseEventsResponse) -> int:
        """Review holds the queries too, so it applies the erasure before it answers."""
        call.access.head.CopyFrom(erased.head)
        self.follower.catch_up(call.access)
        return erased.erased_events


class StateService(Backend):
    def GetStates(self, request: GetStatesRequest, call: Call) -> GetStatesResponse:
        with self.db.autocommit() as connection:
            rows = store.states(connection, list(request.event_uids))
        states = {
            uid: GetStatesResponse.State(state=state, revision=revision)
            for uid, state, revision in rows
        }
        return GetStatesResponse(states=states)
