"""Turns what a search showed into an event that fits the API's limits."""

import bisect
import math
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from rankloop.answers import ResultMetadata
from rankloop.connection import given
from rankloop.ids import object_id
from rankloop_common.text import is_blank, nfc

MAX_RESULTS = 20
MAX_QUERY_BYTES = 8192
MAX_RESULT_BYTES = 32_768
MAX_EVENT_TEXT_BYTES = 131_072
MAX_EXTERNAL_ID_BYTES = 128
MAX_TITLE_BYTES = 512


class Shown(msgspec.Struct):
    """One result that a search showed."""

    text: str | None
    id: str | int | None = None
    score: float | None = None
    title: str | None = None
    source_uri: str | None = None
    external_id: str | int | None = None
    """The API's name for `id`."""
    metadata: ResultMetadata | None = None
    """The other fields in the API's own form, which results that are written for it have."""


class Search(msgspec.Struct, array_like=True):
    """A search as the application gave it."""

    event_id: str
    model: str
    query: str
    results: Sequence[Shown | str]
    time: float | None
    model_revision: int | None = None
    search_target: str | None = None


def event_of(search: Search) -> dict[str, Any]:
    """The first 20 results, with the longest texts shortened until all fit."""
    results = [_as_shown(result) for result in search.results[:MAX_RESULTS]]
    query = _cut(search.query, MAX_QUERY_BYTES)
    texts = [_cut(_text_of(result), MAX_RESULT_BYTES) for result in results]
    sizes = [len(text.encode()) for text in texts]
    room = MAX_EVENT_TEXT_BYTES - len(query.encode())
    if sum(sizes) > room:
        caps = range(1, MAX_RESULT_BYTES + 1)
        cap = bisect.bisect(caps, room, key=lambda cap: sum(min(size, cap) for size in sizes))
        texts = [_cut(text, cap) for text in texts]
    return {
        "event_id": search.event_id,
        "model": search.model,
        "query": query,
        "results": [
            {"rank": rank, "text": text, "metadata": _metadata(result)}
            for rank, (text, result) in enumerate(zip(texts, results, strict=True), 1)
        ],
        "metadata": given(
            occurred_at=search.time and datetime.fromtimestamp(search.time, UTC),
            model_revision=search.model_revision,
            search_target=search.search_target,
        ),
    }


def _as_shown(result: Shown | str) -> Shown:
    if isinstance(result, str):
        return Shown(result)
    more = result.metadata or ResultMetadata()
    ids = (result.id, result.external_id, more.external_id)
    return Shown(
        result.text,
        next((each for each in ids if each is not None), None),
        more.score if result.score is None else result.score,
        result.title or more.title,
        result.source_uri or more.source_uri,
    )


def _text_of(result: Shown) -> str:
    """A result with no text keeps its rank, under its title or its id."""
    names = (result.text or "", result.title or "", "" if result.id is None else str(result.id))
    return next((text for text in names if not is_blank(text)), "")


def _metadata(result: Shown) -> dict[str, object]:
    external_id = None if result.id is None else str(result.id)
    # An id that the server would refuse or normalise goes as the id of its data object.
    if external_id and (
        len(external_id.encode()) > MAX_EXTERNAL_ID_BYTES
        or not unicodedata.is_normalized("NFC", external_id)
    ):
        external_id = object_id(external_id)
    title = _cut(result.title or "", MAX_TITLE_BYTES)
    return given(
        score=result.score if math.isfinite(result.score or 0) else None,
        external_id=external_id,
        title=None if is_blank(title) else title,
        source_uri=result.source_uri,
    )


def _cut(text: str, limit: int) -> str:
    # Composing at most thirds a text, so nothing past this could be kept.
    return nfc(text[: limit * 4]).encode()[:limit].decode(errors="ignore")
