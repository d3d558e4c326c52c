"""One reranking, however it was asked for: the time allowed, the model, and the cost."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from rankloop.ingest.v1.access_pb2 import Access
from rankloop_common import errors
from rankloop_common.errors import InvalidArgument, ResourceExhausted
from rankloop_common.turns import Turns
from rankloop_ranking.models import Caller, Catalog, RerankingUnavailable
from rankloop_ranking.projects import units

MAX_RECORDS = 1000
MAX_CHARACTERS = 65_536

FAILURES = (
    errors.Cancelled,
    errors.DeadlineExceeded,
    errors.FailedPrecondition,
    errors.ResourceExhausted,
    errors.Unavailable,
)
"""All that `Scorer.score` raises."""

_log = logging.getLogger(__name__)


class Record(NamedTuple):
    title: str
    content: str


class Scored(NamedTuple):
    logits: list[float]
    reranker_digest: str
    units: int


def switched_off(access: Access) -> str:
    """The message for a project that may not rerank. Programs know Google's first sentences."""
    return (
        f"Discovery Engine API is not enabled for the consumer project {access.project_slug}. "
        'Please enable the API and try again. Here, send {"enabled": true} with PATCH to '
        f"/api/v1/projects/{access.account_slug}/{access.project_slug}/ranking-settings."
    )


class Scorer:
    def __init__(self, catalog: Catalog, max_calls: int) -> None:
        self._catalog = catalog
        self._calls = Turns(max_calls, max_calls, ResourceExhausted)

    def check_model(self, model: str, where: str) -> None:
        try:
            self._catalog.check_reranker(model)
        except InvalidArgument as error:
            raise InvalidArgument(f"{where}: {error}") from None

    def score(
        self,
        model: str,
        language: str,
        query: str,
        records: Iterable[Record],
        caller: Caller,
        end_turn: Callable[[], None],
        seconds: float = math.inf,
    ) -> Scored:
        """`records` may be lazy. Making them counts towards `seconds`, and waiting for the model to
        load doesn't. The caller charges the units.

        From `end_turn` on, the call only waits, and the model's queue bounds what it holds.
        """
        try:
            with self._calls.take(str(caller.tenant), caller.deadline):
                texts, sizes, hurried = [], [], _within(seconds, caller)
                for title, content in records:
                    hurried.check()
                    text = f"{title}\n{content}" if title and content else title or content
                    texts.append(text[:MAX_CHARACTERS])
                    sizes.append(len(title.encode()) + len(content.encode()))
                end_turn()
                seconds = hurried.seconds_left
                reranker = self._catalog.reranker(model, language, caller)
                logits = reranker.score(query[:MAX_CHARACTERS], texts, _within(seconds, caller))
                return Scored(logits, reranker.digest, units.cost(sizes))
        except FAILURES:
            raise
        except Exception:
            _log.exception("Reranking failed")
            raise RerankingUnavailable from None


def _within(seconds: float, caller: Caller) -> Caller:
    return replace(caller, deadline=min(caller.deadline, time.monotonic() + seconds))
