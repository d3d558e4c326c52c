"""Cuts records into passages that the embedder reads whole."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from rankloop.delivery import batches
from rankloop.hybrid import text_at
from rankloop.ids import PARENT_ID, object_id, passage_id
from rankloop.indexing.documents import strip_markup
from rankloop.indexing.spool import Entry
from rankloop.indexing.target import Target
from rankloop.indexing.values import value_at

_TEXTS_A_CALL = 500
_BYTES_A_CALL = 1 << 20
_SHORT_CHARACTERS = 200
_LONG_CHARACTERS = 1000
_PARAGRAPH_GAP = re.compile(r"\n[ \t]*\n")

Passage = tuple[str, dict[str, Any]]
"""A data object's id and data."""


def split_records(
    records: Iterable[Entry], target: Target, has_markup: bool
) -> Iterator[tuple[Entry, list[Passage]]]:
    """Each passage has one piece of one long text field, and all of the record's short fields."""
    fields = target.layout.text_fields
    for batch in batches(records, lambda record: len(record.data), _TEXTS_A_CALL, _BYTES_A_CALL):
        parted = [_part(record.fields(), target, has_markup) for record in batch]
        wanted = [
            (block, " ".join(text_at(shared, path) for path in fields)[:_LONG_CHARACTERS])
            for shared, blocks in parted
            for _, block in blocks
        ]
        calls = batches(wanted, lambda pair: len(pair[0]), _TEXTS_A_CALL, _BYTES_A_CALL)
        pieces = chain.from_iterable(target.split(*zip(*call, strict=True)) for call in calls)
        for record, (shared, blocks) in zip(batch, parted, strict=True):
            cut = [(path, piece) for path, _ in blocks for piece in next(pieces)]
            yield record, _passages(record.id, shared, cut)


def _part(
    data: dict[str, Any], target: Target, has_markup: bool
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """The data that every passage shares, and the texts to split, each with its path."""
    texts = {
        path: text
        for path in target.layout.content_fields
        if isinstance(text := value_at(data, path), str)
    }
    longest = max(texts, key=lambda path: len(texts[path]), default=None)
    blocks = []
    for path, text in texts.items():
        plain = strip_markup(text)[1] if has_markup else text
        if path == longest or len(plain) > _SHORT_CHARACTERS:
            blocks += [(path, block) for block in _blocks(plain)]
            plain = ""
        data = _with(data, path, plain)
    return data, blocks


def _blocks(text: str) -> Iterator[str]:
    """A long text's paragraphs, each short one joined to the next.

    A passage that is packed to the embedder's limit blurs the one paragraph that answers, and its
    bounds would move with every edit above it.
    """
    start = 0
    for gap in _PARAGRAPH_GAP.finditer(text) if len(text) > _LONG_CHARACTERS else ():
        if gap.start() - start > _SHORT_CHARACTERS:
            yield text[start : gap.start()]
            start = gap.end()
    yield text[start:]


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
