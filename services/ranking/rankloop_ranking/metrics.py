"""The ranking service's own metrics. No label holds a project or a user's text."""

from prometheus_client import Counter, Gauge, Histogram

from rankloop_common.telemetry import SECONDS

STAGE_SECONDS = Histogram(
    "rankloop_search_stage_seconds", "Time in each stage of a search.", ["stage"], buckets=SECONDS
)
FALLBACKS = Counter(
    "rankloop_rerank_fallbacks", "Searches that returned the fused list, by warning.", ["status"]
)
UNITS = Counter("rankloop_ranking_units", "Ranking units that were charged.")
MODEL_QUEUE = Gauge("rankloop_model_queue_depth", "Texts that wait for this machine's cores.")
INDEX_BYTES = Gauge("rankloop_index_bytes", "Memory that the loaded collections take.")
CLUSTER_LAG = Gauge(
    "rankloop_opensearch_lag", "Changed objects that the furthest behind index has yet to take."
)
