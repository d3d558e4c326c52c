"""`Client`, the way into the feedback API and search."""

from collections.abc import Mapping
from typing import Any, Self

from rankloop.admin import Accounts, Datasets, Keys, Models, Projects
from rankloop.collection import Collection, Hits
from rankloop.connection import Connection
from rankloop.credentials import find_credentials
from rankloop.events import Events
from rankloop.hybrid import BLEND_RANKER
from rankloop.pairs import Pairs
from rankloop.reporter import MAX_QUEUE_BYTES, Reporter
from rankloop.scope import Scope

_MAX_COLLECTIONS = 1000


class Client:
    """One project and dataset of a rankloop server. Make one, and share it between threads.

    `url` and `api_key` default to RANKLOOP_URL and RANKLOOP_API_KEY, and then to the stack that
    `rankloop up` runs. `project` defaults to the key's own, or `default`; `dataset`, an id or a
    name, to the project's first. Nothing is asked of the server until the first call.

    `timeout` is in seconds. The reporter sends the share `sample_rate` of the searches, and drops
    new ones while `max_queue_bytes` of them wait.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        project: str | None = None,
        dataset: int | str | None = None,
        timeout: float = 60.0,
        sample_rate: float = 1.0,
        max_queue_bytes: int = MAX_QUEUE_BYTES,
    ) -> None:
        self.scope = Scope(Connection(find_credentials(url, api_key), timeout), project, dataset)
        self.events = Events(self.scope)
        self.pairs = Pairs(self.scope)
        self.accounts = Accounts(self.scope)
        self.keys = Keys(self.scope)
        self.projects = Projects(self.scope)
        self.datasets = Datasets(self.scope)
        self.models = Models(self.scope)
        self.reporter = Reporter(self.scope, sample_rate, max_queue_bytes)
        self.report = self.reporter.report
        self.flush = self.reporter.flush
        self._collections: dict[str, Collection] = {}

    def collection(self, name: str) -> Collection:
        if len(self._collections) > _MAX_COLLECTIONS:
            self._collections.clear()
        return self._collections.setdefault(name, Collection(self.scope, name))

    def search(
        self,
        collection: str,
        query: str,
        *,
        top_k: int = 10,
        filter: Mapping[str, Any] | None = None,
        ranker: str | None = BLEND_RANKER,
        report: bool = False,
    ) -> Hits:
        """Text and semantic search, fused, and reranked unless `ranker` is None."""
        hits = self.collection(collection).search(query, top_k=top_k, filter=filter, ranker=ranker)
        if report:
            hits.event_id = self.report_hits(collection, query, hits)
        return hits

    def report_hits(
        self, collection: str, query: str, hits: Hits, event_id: str | None = None
    ) -> str | None:
        """As `report`, for results of `search`: with their ids, scores and titles."""
        layout = self.collection(collection).layout()
        shown, model = hits.as_shown(layout), layout.reported_model
        return self.report(query, shown, model=model, event_id=event_id, search_target=collection)

    def close(self, timeout: float | None = None) -> None:
        """Sends what is queued, as `Reporter.close` does, and ends the connections."""
        self.reporter.close(timeout)
        self.scope.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
