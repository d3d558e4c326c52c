"""The demo: the help centre of Fernway, a garden watering kit that doesn't exist."""

from pathlib import Path

from rankloop import indexing, terminal
from rankloop.client import Client
from rankloop.errors import EventNotFound
from rankloop.indexing.target import served_models

COLLECTION = "fernway"
SAMPLE = Path(__file__).with_name("help_centre.jsonl")
SHOWN_QUERY = "does watering still work if my wifi goes down?"
# Some have one plain answer, some several, and some a near miss at the top.
INBOX_QUERIES = (
    "can I get my money back",
    "red light flashing",
    "probe says dry but the soil is wet",
    "my tomatoes are cracking",
    "does it survive freezing weather",
    "new router",
    "water won't stop running",
    "let my neighbour look after the garden",
    "leaves turning yellow",
    "signal doesn't reach the greenhouse",
    "it watered during a storm",
    SHOWN_QUERY,
)

_RESULTS = 5
_FLUSH_SECONDS = 10


def run(url: str, api_key: str) -> None:
    """Indexes the sample, prints a search, and fills the inbox. A second run adds nothing."""
    terminal.notice("Indexing a sample help centre. The first run downloads two small models.")
    with Client(url, api_key) as client:
        with terminal.progress() as tell:
            options = indexing.Options(text_fields=("title", "text"), language="en")
            outcome = indexing.index(client, SAMPLE, COLLECTION, options, tell)
        # Until the reranker has loaded, a search would fall back to the fused order.
        served_models(client.scope, "en")
        hits = client.search(COLLECTION, SHOWN_QUERY, top_k=_RESULTS)
        for number, query in enumerate(INBOX_QUERIES, 1):
            _report_once(client, f"demo-{number}", query)
        client.flush(_FLUSH_SECONDS)
        print(f'\n$ rankloop search {COLLECTION} "{SHOWN_QUERY}"\n')
        terminal.print_hits(hits, client.collection(COLLECTION).layout())
        waiting = client.datasets.settings().workflow["waiting_events"]
    for warning in hits.warnings:
        terminal.notice(f"Warning: {warning}")
    print(f"\n{outcome.records} passages are indexed, and {waiting} searches wait in the inbox.\n")


def _report_once(client: Client, event_id: str, query: str) -> None:
    try:
        client.events.get(event_id)
    except EventNotFound:
        hits = client.search(COLLECTION, query, top_k=_RESULTS)
        client.report_hits(COLLECTION, query, hits, event_id)
