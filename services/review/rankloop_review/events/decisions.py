"""Skips and promotions. Each is one transaction, under the dataset's lock."""

from sqlalchemy import Connection

from rankloop.ingest.v1.dataset_pb2 import Limits
from rankloop_review.datasets import Dataset
from rankloop_review.errors import NotPromotable, RevisionConflict
from rankloop_review.events import rules, store
from rankloop_review.events.shapes import Selection, StateChange
from rankloop_review.events.store import Review
from rankloop_review.pairs.rules import FEEDBACK, Draft
from rankloop_review.pairs.store import add_sources
from rankloop_review.pairs.writing import Batch


def set_state(tx: Connection, dataset: Dataset, event_uid: str, change: StateChange) -> Review:
    review = store.get(tx, event_uid)
    RevisionConflict.check(change.expected_revision, review.revision)
    if review.state == "promoted":
        raise NotPromotable
    if review.state == change.state:
        return review
    return store.decide(tx, dataset, review, change.state)


def promote(
    tx: Connection,
    dataset: Dataset,
    limits: Limits,
    event_uid: str,
    selection: Selection,
    drafts: list[Draft],
) -> Review:
    review = store.get(tx, event_uid)
    request_hash = rules.request_hash(event_uid, selection)
    if review.request_hash == request_hash:
        return review
    RevisionConflict.check(selection.expected_revision, review.revision)
    if review.state != "unreviewed":
        raise NotPromotable

    batch = Batch(tx, dataset, limits, drafts, [FEEDBACK])
    batch.offer(drafts)
    ids = batch.write(FEEDBACK)
    examples = {ids[each.key]: each for each in drafts}
    add_sources(tx, review.event_id, examples)
    dataset.changes.update(pairs_added=batch.created)
    return store.decide(
        tx,
        dataset,
        review,
        "promoted",
        request_hash=request_hash,
        positive_ranks=selection.kept_ranks,
        negative_rank=drafts[0].negative_rank,
        has_negative=drafts[0].negative is not None,
        example_ids=list(examples),
    )
