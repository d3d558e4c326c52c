"""Cuts records into passages that the embedder reads whole."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rankloop.delivery import batches
from rankloop.hybrid import text_at
from rankloop.ids import PARENT_ID, object_id, passage_id
from rankloop.indexing.documents import strip_markup
from rankloop.indexing.spool import Entry
from rankloop.indexing.target import Target
from rankloop.indexing.values import value_at

_RECORDS_A_CALL = 50
_BYTES_A_CALL = 1 << 20
_SHORT_CHARACTERS = 200

Passage = tuple[str, dict[str, Any]]
"""A data object's id and data."""


def split_records(
    records: Iterable[Entry], target: Target, has_markup: bool
) -> Iterator[tuple[Entry, list[Passage]]]:
    """Each passage has one piece of one long text field, and all of the record's short fields."""
    fields = target.layout.text_fields
    most = max(1, min(_RECORDS_A_CALL, 1000 // len(fields)))
    for batch in batches(records, lambda record: len(record.data), most, _BYTES_A_CALL):
        parted = [_part(record.fields(), target, has_markup) for record in batch]
        texts = [text for _, long in parted for text in long.values()]
        beside = [
            " ".join(text_at(shared, path) for path in fields)
            for shared, long in parted
            for _ in long
        ]
        pieces = iter(target.split(texts, beside) if texts else ())
        for record, (shared, long) in zip(batch, parted, strict=True):
            cut = [(path, piece) for path in long for piece in next(pieces)]
            yield record, _passages(record.id, shared, cut)


def _part(
    data: dict[str, Any], target: Target, has_markup: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """The data that every passage shares, and the texts to split, by path."""
    texts = {
        path: text
        for path in target.layout.content_fields
        if isinstance(text := value_at(data, path), str)
    }
    longest = max(texts, key=lambda path: len(texts[path]), default=None)
    long = {}
    for path, text in texts.items():
        plain = strip_markup(text)[1] if has_markup else text
        if path == longest or len(plain) > _SHORT_CHARACTERS:
            long[path], plain = plain, ""
        data = _with(data, path, plain)
    return data, long


def _passages(parent: str, shared: dict[str, Any], cut: Sequence[tuple[str, str]]) -> list[Passage]:
    shared = {**shared, PARENT_ID: parent}
    return [
        (
            passage_id(parent, path + piece) if place else object_id(parent),
            _with(shared, path, piece),
        )
        for place, (path, piece) in enumerate(cut)
    ] or [(object_id(parent), shared)]


def _with(data: dict[str, Any], path: str, text: str) -> dict[str, Any]:
    name, _, rest = path.partition(".")
    return {**data, name: _with(data[name], rest, text) if rest else text}
