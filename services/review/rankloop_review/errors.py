"""The refusals that only review answers with."""

from dataclasses import dataclass

from rankloop_common.errors import Aborted, Conflict, NotFound


class PairNotFound(NotFound):
    """The dataset has no such training pair."""

    code = "training_pair_not_found"


@dataclass
class RevisionConflict(Aborted):
    """This changed since you read it. Read it again and retry."""

    code = "revision_conflict"
    expected_revision: int
    actual_revision: int

    @classmethod
    def check(cls, expected: int, actual: int) -> None:
        if expected != actual:
            raise cls(expected, actual)


class NotPromotable(Conflict):
    """Only an unreviewed event can be promoted, and a promotion can't be taken back."""

    code = "retrieval_event_not_promotable"


@dataclass
class LabelConflict(Conflict):
    """The negative is a positive for this query."""

    code = "retrieval_feedback_label_conflict"
    rank: int | None


@dataclass
class PositiveConflict(Conflict):
    """A positive is already a negative for this query."""

    code = "retrieval_feedback_positive_conflict"
    rank: int | None


class ExampleConflict(Conflict):
    """The negative is the query's own text."""

    code = "embedding_example_conflict"


class CapacityExceeded(Conflict):
    """The dataset has no room for more pairs. Delete some, or raise `max_training_examples`."""

    code = "embedding_dataset_capacity_exceeded"


class TagLimitReached(Conflict):
    """The pair has no room for another tag."""

    code = "tag_limit_reached"
