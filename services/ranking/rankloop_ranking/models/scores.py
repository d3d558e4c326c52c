"""A bounded memory of reranker scores, kept apart for each tenant and model."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence

from cachetools import LRUCache

Remember = Callable[[str, float], None]


class ScoreCache:
    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        # Keys hold hashes: every entry is small, and none keeps a user's text.
        self._scores = LRUCache[tuple[Hashable, bytes], float](size)

    def scores(
        self,
        tenant: Hashable,
        digest: str,
        query: str,
        records: Sequence[str],
        compute: Callable[[list[str], Remember], object],
    ) -> list[float]:
        """Each record's score. `compute` gets the distinct records that aren't known, and reports
        each score as it has it, so a retry after a missed deadline goes on from there."""
        found: dict[str, float] = {}
        keys = {}
        if self._scores.maxsize:
            asked = hashlib.sha256((digest + query).encode()).digest()
            keys = {it: (tenant, hashlib.sha256(asked + it.encode()).digest()) for it in records}
            with self._lock:
                found = {it: self._scores[key] for it, key in keys.items() if key in self._scores}

        def remember(record: str, score: float) -> None:
            found[record] = score
            if keys:
                with self._lock:
                    self._scores[keys[record]] = score

        if missing := [record for record in dict.fromkeys(records) if record not in found]:
            compute(missing, remember)
        return [found[record] for record in records]
