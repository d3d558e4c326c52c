"""Queries with the ids that are relevant to them, from the reviews or from a BEIR folder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Generic, Self, TypeVar

from rankloop.collection import Collection
from rankloop.evaluation.labels import Entry, Label, Reviews, find_labels
from rankloop.evaluation.metrics import Gains
from rankloop.evaluation.searches import ID_FIELDS
from rankloop.hybrid import text_at
from rankloop.ids import digest, object_id, own_id
from rankloop_common.text import is_blank


@dataclass(frozen=True)
class Judged:
    query: str
    gains: Gains
    seen: frozenset[str] = frozenset()
    """What a reviewer had to pick from, where that is known."""


J = TypeVar("J", bound=Judged)


@dataclass(frozen=True)
class Coverage:
    """How much of the judgments could be used."""

    labels: int
    labels_not_found: int
    queries_left_out: int
    """Those with nothing relevant, for which no metric is defined."""


@dataclass(frozen=True)
class Judgments(Generic[J]):
    queries: list[J]
    """Each has something relevant."""
    coverage: Coverage

    @classmethod
    def of(cls, queries: list[J], labels: int, not_found: int) -> Self:
        kept = [each for each in queries if _has_relevant(each.gains) and not is_blank(each.query)]
        return cls(kept, Coverage(labels, not_found, len(queries) - len(kept)))

    def sample(self, most: int | None) -> list[J]:
        """At most that many queries, picked by their hash, so the same ones each time."""
        return sorted(self.queries, key=lambda each: digest(each.query))[:most]


def _has_relevant(gains: Gains) -> bool:
    return any(gain > 0 for gain in gains.values())


def from_reviews(reviews: Reviews, collection: Collection) -> Judgments[Judged]:
    """A positive has the gain 1. One that the collection doesn't hold is dropped, and counted."""
    labels = [*chain.from_iterable(reviews.positives.values())]
    found = find_labels(chain(labels, *reviews.seen.values()), _entries(collection))

    def ids(some: Iterable[Label]) -> frozenset[str]:
        return frozenset(each for label in some for each in found[label])

    queries = [
        Judged(query, dict.fromkeys(ids(positives), 1), ids(reviews.seen[query]))
        for query, positives in reviews.positives.items()
    ]
    return Judgments.of(queries, len(labels), sum(not found[label] for label in labels))


def from_beir(queries: list[Judged], collection: Collection) -> Judgments[Judged]:
    """A relevant document that the collection doesn't hold is counted, and stays a miss."""
    labels = [each for judged in queries for each, gain in judged.gains.items() if gain > 0]
    missing = set(labels)
    missing.difference_update(own_id(*each) for each in collection.objects(ID_FIELDS))
    return Judgments.of(queries, len(labels), sum(each in missing for each in labels))


def _entries(collection: Collection) -> Iterator[Entry]:
    layout = collection.layout()
    for name, data in collection.objects([*layout.text_fields, *ID_FIELDS]):
        own = own_id(name, data)
        content = " ".join(text_at(data, path) for path in layout.content_fields)
        whole = [layout.text(data), f"{layout.title(data)} {content}", content]
        parts = [text_at(data, path) for path in layout.text_fields]
        yield Entry(own, (name, object_id(own)), whole + parts)
