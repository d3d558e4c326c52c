"""The checks that a pair must pass, whether it is promoted, saved, imported or edited."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from rankloop.ingest.v1.dataset_pb2 import Limits
from rankloop_review.errors import (
    CapacityExceeded,
    ExampleConflict,
    LabelConflict,
    PositiveConflict,
    TagLimitReached,
)

FEEDBACK = "retrieval_feedback"
"""The origin of a promotion's pairs, and the tag that they get."""
MAX_TAGS_PER_PROJECT = 200


class Key(NamedTuple):
    """Equal for equal pairs of one dataset. Each half stands for a text under the anchor."""

    positive: bytes
    negative: bytes
    """Empty if there is no negative."""


class Draft(NamedTuple):
    """A pair that is to be stored. The ranks are those of a promotion's results."""

    key: Key
    anchor: str
    positive: str
    negative: str | None
    positive_rank: int | None = None
    negative_rank: int | None = None


def draft(dataset_uid: str, anchor: str, positive: str, negative: str | None) -> Draft:
    under = sha256(f"{dataset_uid}{anchor}".encode()).digest()

    def key(text: str | None) -> bytes:
        return sha256(under + text.encode()).digest()[:16] if text else b""

    return Draft(Key(key(positive), key(negative)), anchor, positive, negative or None)


class Stored(NamedTuple):
    id: int
    tags: frozenset[str]


@dataclass
class Known:
    """What a dataset's pairs already say about the texts of some drafts."""

    positives: set[bytes] = field(default_factory=set)
    negatives: set[bytes] = field(default_factory=set)
    equal: dict[Key, Stored] = field(default_factory=dict)


def check_labels(drafts: Sequence[Draft], known: Known) -> None:
    """`drafts` share their anchor and their negative, and stand in the order of their ranks."""
    first = drafts[0]
    negative = first.key.negative
    if negative in known.positives or any(each.key.positive == negative for each in drafts):
        raise LabelConflict(first.negative_rank)
    for each in drafts:
        if each.key.positive in known.negatives:
            raise PositiveConflict(each.positive_rank)
    if first.negative == first.anchor:
        raise ExampleConflict


def check_room(held: int, new: int, limits: Limits) -> None:
    if new and held + new > limits.max_training_examples:
        raise CapacityExceeded


def check_tags(before: Set[str], after: Set[str], limits: Limits) -> None:
    """A pair that is past a lowered limit may keep its tags, but gains none."""
    if len(after) > min(limits.max_tags_per_pair, MAX_TAGS_PER_PROJECT) and not after <= before:
        raise TagLimitReached
