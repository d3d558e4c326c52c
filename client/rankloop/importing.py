"""Sends files of events and of pairs. A row that is refused costs no other row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any

import msgspec

from rankloop import errors
from rankloop.client import Client
from rankloop.delivery import Delivery, Parcel, batches
from rankloop.retrying import OUTAGE_SECONDS, log, patiently
from rankloop.terminal import Tell
from rankloop_common.tabular import Format, Row, UnreadableFile, read_rows

Refuse = Callable[[int, str], None]
"""Is told the line of a refused row, and the reason."""

_PAIR_COLUMNS = ("anchor", "positive", "negative")
_PAIRS_A_CALL = 2000
_BYTES_A_CALL = 4 << 20


def import_events(client: Client, path: Path, refuse: Refuse, tell: Tell) -> dict[str, int]:
    """Counts the events that were `created`, `repeated` and `refused`."""
    counts = Counter(created=0, repeated=0, refused=0)
    refuse = partial(_count_refusal, counts, refuse)
    patience = _Patience()
    client.scope.look_up()
    with _reading(path, "jsonl", tell) as (_, rows):
        parcels = (_parcel(row) for row in _readable(rows, refuse))
        for parcel, outcome in Delivery(client.scope, patience.wait).send(parcels):
            patience.renew()
            if isinstance(outcome, errors.ApiError):
                refuse(parcel.line, f"{outcome} ({outcome.code})")
            else:
                counts["created" if outcome.created else "repeated"] += 1
    return dict(counts)


def import_pairs(
    client: Client, path: Path, tag: str | None, refuse: Refuse, tell: Tell
) -> dict[str, int]:
    """Counts the pairs that were `created`, `reused` and `refused`."""
    counts = Counter(created=0, reused=0, refused=0)
    refuse = partial(_count_refusal, counts, refuse)
    client.scope.look_up()
    with _reading(path, None, tell, _PAIR_COLUMNS[:2], _PAIR_COLUMNS[2:]) as (format, rows):
        pairs = _pairs(_readable(rows, refuse), refuse)
        for batch in batches(pairs, _json_size, _PAIRS_A_CALL, _BYTES_A_CALL):
            report = patiently(partial(client.pairs.import_rows, batch, tag=tag, format=format))
            counts.update(created=report.created, reused=report.reused)
            for row in report.refused_rows:
                refuse(row.line, f"{row.message} ({row.code})")
    return dict(counts)


class _Patience:
    """Waits out any rate limit, but only a short outage. A full dataset doesn't empty itself."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._left = OUTAGE_SECONDS

    def wait(self, error: errors.ApiError, seconds: float) -> None:
        if isinstance(error, errors.RateLimited):
            log.warning("Waiting %.0f s for the rate limit. `rankloop limits` raises it.", seconds)
        elif isinstance(error, errors.QuotaExceeded):
            raise errors.BadInput(f"{error} Raise it with `rankloop limits`, and run this again.")
        elif self._left < 0:
            raise error
        else:
            self._left -= seconds
        sleep(seconds)


@contextmanager
def _reading(
    path: Path,
    format: Format | None,
    tell: Tell,
    required: tuple[str, ...] = (),
    optional: tuple[str, ...] = (),
) -> Iterator[tuple[Format, Iterator[Row]]]:
    def told(rows: Iterator[Row]) -> Iterator[Row]:
        size = path.stat().st_size
        for done, row in enumerate(rows):
            if done % 50 == 0:
                tell("Importing", file.tell() if size else done, size or None)
            yield row

    with path.open("rb") as file:
        try:
            if file.seekable():
                # A file that breaks halfway is refused before any of it is sent.
                for _ in read_rows(file, format, required=required, optional=optional)[1]:
                    pass
                file.seek(0)
            format, rows = read_rows(file, format, required=required, optional=optional)
            yield format, told(rows)
        except UnreadableFile as error:
            raise errors.BadInput(f"{path}: {error}") from error


def _readable(rows: Iterable[Row], refuse: Refuse) -> Iterator[Row]:
    for row in rows:
        if row.problem:
            refuse(row.line, row.problem)
        else:
            yield row


def _parcel(row: Row) -> Parcel:
    metadata = row.fields.get("metadata")
    revision = metadata.get("model_revision") if isinstance(metadata, dict) else None
    return Parcel(msgspec.json.encode(row.fields), (row.fields.get("model"), revision), row.line)


def _pairs(rows: Iterable[Row], refuse: Refuse) -> Iterator[dict[str, Any]]:
    for row in rows:
        texts = {name: text for name in _PAIR_COLUMNS if (text := row.fields.get(name)) is not None}
        if wrong := [name for name, text in texts.items() if not isinstance(text, str)]:
            refuse(row.line, f"{wrong[0]}: must be text.")
        elif _json_size(texts) > _BYTES_A_CALL:
            refuse(row.line, "The row is far longer than a pair may be.")
        else:
            yield {"line": row.line, **texts}


def _json_size(value: object) -> int:
    return len(msgspec.json.encode(value))


def _count_refusal(counts: Counter[str], refuse: Refuse, line: int, reason: str) -> None:
    counts["refused"] += 1
    refuse(line, reason)
