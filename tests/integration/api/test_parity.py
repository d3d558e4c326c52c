"""REST and gRPC give the same verdict on the same input."""

import pytest
from google.protobuf.json_format import ParseDict

from rankloop_api import QUERY, A, B, changed, event, now, ok, stamp, within_one_minute
from support.rpcs import RPCS, Refused, call, refusal, request_type

PAIR = {"anchor": QUERY, "positive": A}
PROMOTE = "/retrieval-events/e1/promote"
EVENT_VALUES = {
    "event_id": ["e1", "new", "", "-e", "e" * 129],
    "model": ["", "unknown", "Qwen/Qwen3-Embedding-4B"],
    "query": ["", " ", "q" * 8193, "e\u0301" * 4096, "a\0b"],
    "results": [[], event(texts=[A] * 21)["results"]],
    "results.0.rank": [0, 2],
    "results.0.text": ["", "t" * 32_769],
    "results.0.metadata": [{}, {"score": 0}, {"title": "t" * 513}, {"source_uri": "http://a"}],
    "metadata": [
        {},
        {"model_revision": 0},
        {"model_revision": 2},
        {"search_target": ""},
        {"occurred_at": stamp(now(days=2))},
    ],
}
EVENTS = [
    changed(event("new"), path, value) for path, values in EVENT_VALUES.items() for value in values
]
CASES = [
    *(("ReportEvent", "POST", "/retrieval-events", body) for body in EVENTS),
    ("ReportEvent", "POST", "/retrieval-events", event(query="other")),
    *(
        ("ReportEvents", "POST", "/retrieval-events/batch", {"events": events})
        for events in ([], [event("a"), event("b", " ")], [event("a", texts=["x" * 32_768] * 4)])
    ),
    *(
        ("PromoteEvent", "POST", PROMOTE, {"expected_revision": 1, **fields})
        for fields in (
            {},
            {"kept_ranks": [1]},
            {"kept_ranks": [1], "expected_revision": 5},
            {"kept_ranks": [1, 1]},
            {"kept_ranks": [0]},
            {"kept_ranks": [9]},
            {"positive_text": ""},
            {"kept_ranks": [1], "negative_mode": ""},
            {"kept_ranks": [1], "negative_mode": "auto"},
            {"kept_ranks": [1], "negative_mode": "rank", "negative_rank": 0},
            {"kept_ranks": [1], "negative_mode": "custom", "negative_text": QUERY},
        )
    ),
    *(
        ("SetEventState", "PATCH", "/retrieval-events/e1", {"expected_revision": n, "state": state})
        for n, state in [(1, "skipped"), (2, "skipped"), (1, "promoted"), (1, "")]
    ),
    *(
        ("SavePair", "POST", "/training-pairs", PAIR | fields)
        for fields in ({}, {"negative": B}, {"tags": [""]}, {"origin": "x"}, {"anchor": ""})
    ),
    *(
        ("ListEvents", "GET", "/retrieval-events", query)
        for query in ({}, {"limit": 0}, {"limit": 101}, {"view": "all"}, {"cursor": "nonsense"})
    ),
    ("EraseOldEvents", "POST", "/retrieval-erasure", {}),
]


def over_rest(ds, verb, path, fields):
    response = ds.get(path, **fields) if verb == "GET" else ds.request(verb, path, fields)
    if response.ok:
        return "accepted"
    detail = response.json()["detail"]
    if isinstance(detail, list):
        return "invalid_request", {}, [".".join(map(str, each["loc"][1:])) for each in detail]
    extra = {name: str(value) for name, value in detail.items() if name not in ("code", "message")}
    return detail["code"], extra, []


def over_grpc(channel, ds, name, fields):
    request = request_type(RPCS[name])(dataset=ds.name)
    ParseDict(fields, request.event if name == "ReportEvent" else request)
    if name in ("PromoteEvent", "SetEventState"):
        request.event_id = "e1"
    try:
        call(channel, name, request, ds.project.owner.key)
    except Refused as refused:
        return refused.code, refused.fields, refused.violations
    return "accepted"


@pytest.fixture(scope="module")
def project(owner):
    return owner.new_project()


@pytest.mark.parametrize(("name", "verb", "path", "fields"), CASES)
def test_the_verdict_is_the_same(channel, project, name, verb, path, fields):
    first, second = project.new_dataset(), project.new_dataset()
    for ds in (first, second):
        ds.add_event()
        ds.add_pair(B)
    assert over_grpc(channel, first, name, fields) == over_rest(second, verb, path, fields)


def test_an_event_sent_one_way_repeats_the_other(channel, ds):
    body = event(query="cafe\u0301", metadata={"occurred_at": stamp(now())})
    body["results"][0]["metadata"] = {"score": -0.0}
    ok(ds.report(changed(body, "results.0.metadata.score", 0)), 201)
    request = ParseDict({"dataset": ds.name, "event": body}, request_type(RPCS["ReportEvent"])())
    assert not call(channel, "ReportEvent", request, ds.project.owner.key).created


def test_a_rate_limit_carries_its_fields_over_grpc(channel, project):
    def scenario(ds):
        ds.set_limits(requests_per_utc_minute=1)
        ds.add_event()
        request = {"dataset": ds.name, "event": event("e2")}
        refused = refusal(channel, "ReportEvent", request, project.owner.key)
        assert refused.status == "RESOURCE_EXHAUSTED"
        assert 1 <= int(refused.fields.pop("retry_after_seconds")) <= 60
        assert refused.fields == {"limit": "1", "window_seconds": "60"}

    within_one_minute(scenario, project.new_dataset)


@pytest.mark.parametrize("raw", [b"\xff\xff", b"\x0a\x01\xff"])
def test_bytes_that_are_no_message_are_the_callers_fault(channel, owner, raw):
    assert refusal(channel, "ReportEvent", raw, owner.key).status == "INVALID_ARGUMENT"
