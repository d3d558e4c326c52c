"""What a dataset's reviews say is relevant, and which objects that means.

The pairs are the labels, so one that was edited or deleted since its review counts as it is now.
A result that was not picked made no pair, and is no label.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rankloop.answers import Event
from rankloop.client import Client
from rankloop_common.text import nfc


class Label(NamedTuple):
    """A result, by the id that it was reported with, which may be empty, and by its text."""

    external_id: str
    text: str


@dataclass
class Reviews:
    positives: dict[str, list[Label]]
    """By query."""
    seen: dict[str, set[Label]]
    """By query, what a reviewer had before them: the results, and any written negative."""
    events: list[Event]
    """The promoted ones, oldest first."""


def read_reviews(client: Client) -> Reviews:
    events = {each.event_id: each for each in client.events.export() if each.state == "promoted"}
    positives: dict[str, dict[Label, None]] = defaultdict(dict)
    seen: dict[str, set[Label]] = defaultdict(set)
    for event in events.values():
        seen[event.query].update(shown_labels(event))
    for pair in client.pairs.list():
        if pair.negative:
            seen[pair.anchor].add(Label("", pair.negative))
        # An event's id can be used again once it is erased, and a pair's text can be edited.
        picked = [
            result.metadata.external_id
            for source in pair.sources
            if source.event_id in events
            for result in events[source.event_id].results
            if result.rank == source.positive_rank and result.text == pair.positive
        ]
        for external_id in [each for each in picked if each] or [""]:
            positives[pair.anchor][Label(external_id, pair.positive)] = None
    return Reviews(
        {query: [*positives[query]] for query in sorted(positives)},
        {query: seen[query] for query in positives},
        [*events.values()],
    )


def shown_labels(event: Event) -> Iterator[Label]:
    return (Label(result.metadata.external_id or "", result.text) for result in event.results)


class Entry(NamedTuple):
    """Something that a label may mean."""

    id: str
    other_ids: Collection[str]
    texts: list[str]
    """The ways in which it may have been shown, the likeliest first."""


def find_labels(labels: Iterable[Label], entries: Iterable[Entry]) -> dict[Label, set[str]]:
    """The ids that each label means: by its `external_id`, else by its text, else none.

    A text means all the entries that have it. Only what a label asks for is kept in memory.
    """
    wanted = set(labels)
    if not wanted:
        return {}
    by_id: dict[str, set[str]] = {label.external_id: set() for label in wanted}
    by_text: dict[str, dict[int, set[str]]] = {_plain(label.text): {} for label in wanted}
    for entry in entries:
        for name in by_id.keys() & {entry.id, *entry.other_ids}:
            by_id[name].add(entry.id)
        for likelihood, text in enumerate(map(_plain, entry.texts)):
            if text in by_text:
                by_text[text].setdefault(likelihood, set()).add(entry.id)

    def find(label: Label) -> set[str]:
        matches = by_text[_plain(label.text)]
        return by_id[label.external_id] or (matches[min(matches)] if matches else set())

    return {label: find(label) for label in wanted}


def _plain(text: str) -> str:
    return " ".join(nfc(text).split())
