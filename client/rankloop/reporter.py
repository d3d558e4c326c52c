"""Reports searches from an application's request path, without making it wait."""

import logging
import multiprocessing.util
import os
import random
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsFloat

import msgspec

from rankloop.delivery import MAX_BATCH_EVENTS, Delivery, Parcel
from rankloop.errors import ApiError, RateLimited
from rankloop.retrying import log
from rankloop.scope import Scope
from rankloop.shown import Search, Shown, event_of

MAX_QUEUE_BYTES = 64 * 2**20
LINGER_SECONDS = 1.0
"""How long an event waits for others to share its request."""
CLOSE_SECONDS = 10.0
_RATE_WINDOW_SECONDS = 60.0
_LOG_SECONDS = 10.0
_ENTRY_OVERHEAD_BYTES = 48


def _plain(value: object) -> object:
    """Texts, scores and ids often come in NumPy's types, and results in a driver's own."""
    if isinstance(value, str):
        return str.__str__(value)
    if to_list := getattr(value, "tolist", None):
        return to_list()
    if isinstance(value, SupportsFloat):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(type(value).__name__)


# MessagePack copies a text whole, where JSON would look at each of its bytes.
_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)
# Not strict, so that a Decimal can be a score, and 7.0 an id.
_DECODER = msgspec.msgpack.Decoder(Search, strict=False)


class _GivenUp(Exception):
    """The reporter was closed while it waited to retry."""


class Reporter:
    """Queues searches, and sends them from one background thread. Safe between threads.

    A forked child starts with an empty queue: what was queued is the parent's to send.
    """

    def __init__(
        self, scope: Scope, sample_rate: float = 1.0, max_queue_bytes: int = MAX_QUEUE_BYTES
    ) -> None:
        if not 0 <= sample_rate <= 1:
            raise ValueError("sample_rate must be from 0 to 1.")
        self._delivery = Delivery(scope, self._wait_to_retry)
        self._sample_rate = sample_rate
        self._max_queue_bytes = max_queue_bytes
        self._closed = False
        self._start_afresh()
        _REPORTERS.add(self)

    def _start_afresh(self) -> None:
        # Its own: an application may seed the global one, and `os.urandom` lets go of the GIL.
        self._random = random.Random()
        self._changed = threading.Condition()
        self._logging = threading.RLock()
        self._queue: deque[bytes] = deque()
        self._bytes = 0
        self._queued = self._settled = self._awaited = self._sent = 0
        self._dropped: Counter[str] = Counter()
        self._unlogged: Counter[str] = Counter()
        self._rate_limited_until = 0.0
        self._at_exit: multiprocessing.util.Finalize | None = None

    @property
    def sent(self) -> int:
        """The events that the server has stored."""
        return self._sent

    @property
    def pending(self) -> int:
        """The events that are neither sent nor dropped yet."""
        return self._queued - self._settled

    @property
    def dropped(self) -> dict[str, int]:
        """The events that were lost, by cause: the API's error code, or `queue_full`,
        `unreadable` or `closed`."""
        with self._changed:
            return dict(self._dropped)

    def report(
        self,
        query: str,
        results: Sequence[Shown | str | Mapping[str, Any]],
        *,
        model: str,
        event_id: str | None = None,
        model_revision: int | None = None,
        search_target: str | None = None,
    ) -> str | None:
        """Queues a search, and gives its event's id; or None if it is not going to be sent.

        A result is a `Shown`, a mapping with its fields, or just a text. This never raises or
        waits, and a search that showed nothing has nothing to review.
        """
        if self._random.random() >= self._sample_rate:
            return None
        # A caller's own id may be reported again, and a new time would make that a conflict.
        now = None if event_id else time.time()
        event_id = event_id or f"{self._random.getrandbits(128):032x}"
        try:
            if len(results) == 0:
                return None
            # Encoding is the cheapest copy, so the caller may go on to change its objects.
            entry = _ENCODER.encode(
                (event_id, model, query, results, now, model_revision, search_target)
            )
        except Exception:  # The arguments' own methods ran, and may raise anything.
            entry = b""  # Which is counted, and logged off this thread, as unreadable.
        queued = self._enqueue(entry)
        if self._closed:
            self._log_drops()
        return event_id if queued and entry else None

    def flush(self, timeout: float | None = None) -> bool:
        """Waits until all that was queued before is sent or dropped. False if time ran out."""
        with self._changed:
            self._awaited = target = self._queued
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._settled >= target, timeout)

    def close(self, timeout: float | None = None) -> None:
        """Flushes, drops what is left, and stops. It is called at exit.

        By default it waits while events get through, for 10 seconds if none does, and for one
        rate limit to end.
        """
        if timeout is None:
            self._flush_while_it_helps()
        else:
            self.flush(timeout)
        with self._changed:
            self._drop("closed", self.pending)
            self._queue.clear()
            self._settled = self._queued
            self._closed = True
            self._changed.notify_all()
            if self._at_exit is not None:
                self._at_exit.cancel()
        self._log_drops()

    def _flush_while_it_helps(self) -> None:
        deadline = time.monotonic() + _RATE_WINDOW_SECONDS + CLOSE_SECONDS
        before = self._settled
        while not self.flush(CLOSE_SECONDS) and time.monotonic() < deadline:
            limited = time.monotonic() < self._rate_limited_until + CLOSE_SECONDS
            if self._settled == before and not limited:
                return
            before = self._settled

    def _enqueue(self, entry: bytes) -> bool:
        with self._changed:
            if self._at_exit is None and not self._closed:
                self._start()
            if self._closed or self._bytes + _cost(entry) > self._max_queue_bytes:
                self._drop("closed" if self._closed else "queue_full", 1)
                return False
            self._queue.append(entry)
            self._bytes += _cost(entry)
            self._queued += 1
            if len(self._queue) in (1, MAX_BATCH_EVENTS):
                self._changed.notify_all()
            return True

    def _start(self) -> None:
        # Unlike `atexit`, this also runs when a child of `multiprocessing` ends.
        self._at_exit = multiprocessing.util.Finalize(None, self.close, exitpriority=0)
        threading.Thread(target=self._run, name="rankloop-reporter", daemon=True).start()

    def _run(self) -> None:
        while not self._closed:
            entries = self._next_entries()
            unsettled = len(entries)
            try:
                for cause in self._deliver(entries):
                    self._settle(cause, 1)
                    unsettled -= 1
            except _GivenUp:
                return
            except Exception as error:  # The thread must outlive any batch.
                cause = error.code if isinstance(error, ApiError) else type(error).__name__
                self._settle(cause, unsettled)
            with self._changed:
                self._bytes -= sum(map(_cost, entries))
            self._log_drops()

    def _next_entries(self) -> list[bytes]:
        def due() -> bool:
            awaited = self._awaited > self._settled
            return self._closed or awaited or len(self._queue) >= MAX_BATCH_EVENTS

        with self._changed:
            if self._changed.wait_for(lambda: self._closed or self._queue, _LOG_SECONDS):
                self._changed.wait_for(due, LINGER_SECONDS)
            return [self._queue.popleft() for _ in range(min(len(self._queue), MAX_BATCH_EVENTS))]

    def _deliver(self, entries: list[bytes]) -> Iterator[str | None]:
        """For each entry, why it was dropped, or None once it is stored."""
        parcels = []
        for entry in entries:
            try:
                search = _DECODER.decode(entry)
            except msgspec.DecodeError:
                yield "unreadable"
            else:
                body = msgspec.json.encode(event_of(search))
                parcels.append(Parcel(body, (search.model, search.model_revision)))
        for _, outcome in self._delivery.send(parcels):
            yield outcome.code if isinstance(outcome, ApiError) else None

    def _wait_to_retry(self, error: ApiError, seconds: float) -> None:
        until = time.monotonic() + seconds
        if isinstance(error, RateLimited):
            self._rate_limited_until = until
        level = logging.WARNING if error.retry_after else logging.INFO
        log.log(level, "%d searches wait %.1f s to be sent: %s", self.pending, seconds, error.code)
        while (left := until - time.monotonic()) > 0:
            with self._changed:
                if self._changed.wait_for(lambda: self._closed, min(left, _LOG_SECONDS)):
                    raise _GivenUp
            self._log_drops()

    def _settle(self, cause: str | None, count: int) -> None:
        with self._changed:
            if self._closed:
                return
            if cause:
                self._drop(cause, count)
            else:
                self._sent += count
            self._settled += count
            if self._settled <= self._awaited or count > 1:
                self._changed.notify_all()

    def _drop(self, cause: str, count: int) -> None:
        if count:
            self._dropped[cause] += count
            self._unlogged[cause] += count

    def _log_drops(self) -> None:
        """Never called under `_changed`, so that a slow log handler holds up no report."""
        with self._logging:  # `close` must not return while another thread is halfway.
            with self._changed:
                unlogged, self._unlogged = self._unlogged, Counter()
            for cause, count in unlogged.items():
                log.warning("Dropped %d reported searches: %s", count, cause)


def _cost(entry: bytes) -> int:
    return len(entry) + _ENTRY_OVERHEAD_BYTES


def _after_fork() -> None:
    for reporter in _REPORTERS:
        reporter._start_afresh()


_REPORTERS: weakref.WeakSet[Reporter] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
