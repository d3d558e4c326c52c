"""Reported searches: sending, reading, reviewing and erasing them."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec

from rankloop.answers import Event, EventSummary, Promotion, Receipt
from rankloop.connection import SLOW_CALL_SECONDS, given, segment
from rankloop.downloads import download
from rankloop.scope import Scope


class _Receipts(msgspec.Struct):
    data: list[Receipt]


class Events:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def send(self, event: Mapping[str, Any]) -> Receipt:
        """Reports one event, written as the API has it, and waits until it is durable."""
        return self._api.call("POST", self._path(), Receipt, event)

    def send_batch(self, events: Sequence[Mapping[str, Any] | msgspec.Raw]) -> list[Receipt]:
        """Reports 1 to 50 events, all or nothing."""
        return self._api.call("POST", self._path("batch"), _Receipts, {"events": events}).data

    def list(
        self,
        view: Literal["inbox", "history"] = "inbox",
        *,
        q: str | None = None,
        model: str | None = None,
        received_after: datetime | None = None,
        received_before: datetime | None = None,
    ) -> Iterator[EventSummary]:
        """The events that match, newest first."""
        return self._api.pages(
            self._path(),
            EventSummary,
            view=view,
            q=q,
            model=model,
            received_after=received_after,
            received_before=received_before,
        )

    def get(self, event_id: str) -> Event:
        return self._api.call("GET", self._path(event_id), Event)

    def export(self) -> Iterator[Event]:
        """Every event in full, oldest first. None comes before the download is known whole."""
        with tempfile.TemporaryFile() as file:
            download(self._api, f"{self._scope.dataset_path}/retrieval-export", {}, file)
            yield from map(msgspec.json.Decoder(Event, strict=False).decode, file)

    def skip(self, event_id: str, expected_revision: int) -> Event:
        return self._set_state(event_id, expected_revision, "skipped")

    def unskip(self, event_id: str, expected_revision: int) -> Event:
        return self._set_state(event_id, expected_revision, "unreviewed")

    def promote(
        self,
        event_id: str,
        expected_revision: int,
        *,
        kept_ranks: Sequence[int] = (),
        positive_text: str | None = None,
        negative_mode: Literal["auto", "rank", "custom", "none"] = "none",
        negative_rank: int | None = None,
        negative_text: str | None = None,
    ) -> Promotion:
        """Makes a training pair of each kept result, and of `positive_text`."""
        body = given(
            expected_revision=expected_revision,
            kept_ranks=tuple(kept_ranks),
            positive_text=positive_text,
            negative_mode=negative_mode,
            negative_rank=negative_rank,
            negative_text=negative_text,
        )
        return self._api.call("POST", self._path(event_id, "promote"), Promotion, body)

    def erase(self, event_id: str) -> None:
        self._api.call("DELETE", self._path(event_id), object)

    def erase_before(self, received_before: datetime) -> int:
        """Erases the events that were received before a time, and says how many."""
        path = f"{self._scope.dataset_path}/retrieval-erasure"
        body = {"received_before": received_before}
        erasure = self._api.call("POST", path, dict[str, int], body, timeout=SLOW_CALL_SECONDS)
        return erasure["erased_events"]

    def _set_state(self, event_id: str, expected_revision: int, state: str) -> Event:
        body = {"expected_revision": expected_revision, "state": state}
        return self._api.call("PATCH", self._path(event_id), Event, body)

    def _path(self, *steps: str) -> str:
        return "/".join([self._scope.dataset_path, "retrieval-events", *map(segment, steps)])
