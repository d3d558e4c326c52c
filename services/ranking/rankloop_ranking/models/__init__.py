"""The model engine: embedders and rerankers, on this machine's cores or behind a remote endpoint.

    catalog = Catalog(ModelSettings.load())
    catalog.warm()
    caller = Caller(tenant=project_id, deadline=time.monotonic() + 10, gone=call_has_ended)

    embedder = catalog.embedder(catalog.serving_embedder("gemini-embedding-001", "en"), caller)
    stored = embedder.pin  # Later, and after a restart: catalog.pinned_embedder(stored, caller)
    vectors = embedder.embed(texts, "document", caller).vectors

    logits = catalog.reranker(DEFAULT_RANKER, "en", caller).score(query, records, caller)

Every call blocks, is safe from any thread, and returns by its caller's deadline. Look a model up
for each request and don't keep it: a lookup is cheap, and an idle model may be unloaded. Failures
are the refusals of `rankloop_common.errors`, with messages that are fit to show to the caller:

    InvalidArgument      no model has that name
    FailedPrecondition   the model can't be loaded, isn't allowed, or no longer matches its pin
    Unavailable          it is still loading, or its endpoint can't be reached or answers nonsense
    ResourceExhausted    the queue is full, or the endpoint says 429
    DeadlineExceeded     the deadline passed, and the work has stopped
    Cancelled            the caller has gone, and the work has stopped
"""

from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.catalog import Catalog, pull
from rankloop_ranking.models.interface import (
    Embedder,
    Embeddings,
    Pin,
    Purpose,
    Reranker,
    RerankingUnavailable,
)
from rankloop_ranking.models.names import BLEND_RANKER, DEFAULT_RANKER, is_google_embedder
from rankloop_ranking.models.settings import ModelSettings

__all__ = [
    "BLEND_RANKER",
    "DEFAULT_RANKER",
    "Caller",
    "Catalog",
    "Embedder",
    "Embeddings",
    "ModelSettings",
    "Pin",
    "Purpose",
    "Reranker",
    "RerankingUnavailable",
    "is_google_embedder",
    "pull",
]
