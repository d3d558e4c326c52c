"""How events are stored."""

from psycopg._queries import MAX_CACHED_STATEMENT_LENGTH

from rankloop_common.parsing import from_json
from rankloop_ingest.events.rules import prepare
from rankloop_ingest.events.shapes import Event
from rankloop_ingest.events.store import REPORT

BODY = b"""{
  "event_id": "e1", "model": "m", "query": "q",
  "metadata": {"occurred_at": "2026-05-01T12:00:00.5+02:00", "search_target": "t"},
  "results": [{"rank": 1, "text": "a", "metadata":
    {"score": 0.5, "external_id": "x", "title": "", "source_uri": "https://a.invalid"}}]
}"""


def test_the_digest_is_the_same_in_every_release():
    digest = prepare(from_json(Event, BODY)).digest
    assert digest == "9f7e4403b36a02b6ea825ac7cbd1c1aef1750b25fe3ff419f27ce67fbed0dea3"


def test_the_statement_is_short_enough_for_psycopg_to_parse_it_once():
    assert len(REPORT) <= MAX_CACHED_STATEMENT_LENGTH
