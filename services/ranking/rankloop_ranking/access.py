"""Remembers what ingest said of each caller, so that search is fast and outlives an outage."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache

from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest
from rankloop_common.errors import Refusal, Unavailable
from rankloop_common.ingest_peer import IngestPeer

FRESH_SECONDS = 4.5
REVIEW_SECONDS = 3
OUTAGE_SECONDS = 300
IDLE_SECONDS = 300
PAUSE_SECONDS = 3
MAX_GRANTS = 2048


@dataclass
class _Grant:
    question: AuthorizeRequest
    access: Access
    asked: float
    used: float


class AccessCache:
    """Only grants are kept, and `review` keeps asking about them while they lie unused. Else a key
    that was revoked well before an outage would work again during it."""

    def __init__(self, ingest: IngestPeer) -> None:
        self._ingest = ingest
        self._lock = threading.Lock()
        self._grants = LRUCache[bytes, _Grant](MAX_GRANTS)
        self._paused_until = 0.0

    def authorize(self, question: AuthorizeRequest) -> Access:
        key = hashlib.sha256(question.SerializeToString()).digest()
        now = time.monotonic()
        with self._lock:
            grant = self._grants.get(key)
        if grant is None or now - grant.asked >= OUTAGE_SECONDS:
            grant = _Grant(question, self._ingest.authorize(question), asked=now, used=now)
            with self._lock:
                self._grants[key] = grant
        elif now - grant.asked >= FRESH_SECONDS and now >= self._paused_until:
            with suppress(Unavailable):
                self._renew(key, grant)
        grant.used = now
        return grant.access

    def review(self) -> None:
        """Renews the grants that are about to go stale, and forgets idle ones."""
        with self._lock:
            grants = list(self._grants.items())
        for key, grant in grants:
            now = time.monotonic()
            if now - grant.used >= IDLE_SECONDS:
                self._forget(key)
            elif now - grant.asked >= REVIEW_SECONDS:
                try:
                    self._renew(key, grant)
                except Unavailable:
                    return
                except Refusal:
                    continue

    def _renew(self, key: bytes, grant: _Grant) -> None:
        asked = time.monotonic()
        try:
            grant.access = self._ingest.authorize(grant.question, timeout=1.5)
        except Unavailable:
            # While ingest hangs, calls that have a grant don't each wait for it.
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise
        except Refusal:
            self._forget(key)
            raise
        grant.asked, self._paused_until = asked, 0.0

    def _forget(self, key: bytes) -> None:
        with self._lock:
            self._grants.pop(key, None)
