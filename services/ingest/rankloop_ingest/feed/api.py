"""The RPCs through which review follows, reads and erases events."""

from datetime import UTC

from rankloop.ingest.v1 import feed_pb2 as pb
from rankloop_common.calls import Call
from rankloop_ingest.backend import Backend
from rankloop_ingest.feed import changes, erasure
from rankloop_ingest.feed.changes import PAGE


class FeedService(Backend):
    def ListHeads(self, request: pb.ListHeadsRequest, call: Call) -> pb.ListHeadsResponse:
        since = request.changed_since.ToDatetime(UTC)
        with self.db.autocommit() as tx:
            rows, as_of = changes.changed_datasets(tx, since, request.after_dataset_uid)
        answer = pb.ListHeadsResponse(more=len(rows) > PAGE)
        answer.as_of.FromDatetime(as_of)
        for row in rows[:PAGE]:
            position = pb.Position(sequence=row.sequence, uid=row.head_uid)
            answer.heads.add(dataset_uid=row.uid, project_uid=row.project_uid, position=position)
        return answer

    def ListChanges(self, request: pb.ListChangesRequest, call: Call) -> pb.ListChangesResponse:
        uid, after = request.dataset_uid, request.after
        with self.db.snapshot() as tx:
            pruned = changes.pruned_through(tx, uid)
            missed_some = pruned > max(after.sequence, request.pruned_through)
            if after.sequence and (
                missed_some or not changes.in_history(tx, uid, after.sequence, after.uid)
            ):
                return pb.ListChangesResponse(start_again=True)
            rows = changes.changes_after(tx, uid, after.sequence)
        answer = pb.ListChangesResponse(more=len(rows) > PAGE, pruned_through=pruned)
        for sequence, change_uid, erased_uid, *outline in rows[:PAGE]:
            change = answer.changes.add(erased_uid=erased_uid)
            change.position.sequence, change.position.uid = sequence, change_uid
            if erased_uid is None:
                event = change.reported
                event.event_id, event.model, event.query, event.received_at.seconds = outline[:4]
                event.result_count, event.text_bytes = outline[4:]
        return answer

    def GetEvents(self, request: pb.GetEventsRequest, call: Call) -> pb.GetEventsResponse:
        wanted = {position.uid: position.sequence for position in request.positions}
        with self.db.autocommit() as tx:
            rows = changes.bodies(tx, request.dataset_uid, list(wanted.values()))
        answer = pb.GetEventsResponse()
        for row in rows:
            if row.uid in wanted:
                event = answer.events[row.uid]
                event.ParseFromString(row.body)
                event.metadata.model_revision = row.model_revision
        return answer

    def EraseEvents(self, request: pb.EraseEventsRequest, call: Call) -> pb.EraseEventsResponse:
        if request.HasField("received_before"):
            before = request.received_before.ToDatetime(UTC)
            erased = erasure.erase_before(self.db, request.dataset_uid, before)
        else:
            erased = erasure.erase_one(self.db, request.dataset_uid, request.event_id)
        head = pb.Position(sequence=erased.sequence, uid=erased.head_uid or "")
        return pb.EraseEventsResponse(erased_events=erased.events, head=head)
