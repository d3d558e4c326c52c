"""Far past each stated limit, a request is refused within a second, under a cap on memory."""

import json
import resource
import time

import psutil
import pytest

from rankloop_api import encode, event

HEADROOM = 1 << 30
MANY = 100_000
OBJECTS = "/collections/c/dataObjects"
TEXT = {"searchText": "kettle", "dataFieldNames": ["text"]}


def nested(key, levels, leaf="1"):
    return (f'{{"{key}":' * levels + leaf + "}" * levels).encode()


def one_object(**fields):
    return f"{OBJECTS}?dataObjectId=x", fields


def filtered(condition):
    return f"{OBJECTS}:search", {"textSearch": TEXT | {"filter": condition}}


def schema(**fields):
    return "/collections?collectionId=d", {"dataSchema": fields}


def reranked(**spec):
    ranker = {"model": "semantic-ranker-fast@latest", "topN": 1, "textRecordSpec": spec}
    combine = {"ranker": {"rrf": {}, "vertexRanker": ranker}}
    return f"{OBJECTS}:batchSearch", {"searches": [{"textSearch": TEXT}], "combine": combine}


FEEDBACK = {
    "body": lambda: ("/retrieval-events/batch", b" " * (200 << 20)),
    "nesting": lambda: ("/retrieval-events/batch", nested("events", 90_000)),
    "events": lambda: ("/retrieval-events/batch", {"events": [{}] * 300_000}),
    "results": lambda: ("/retrieval-events", event(results=[{}] * 40_000)),
    "combining marks": lambda: (
        "/retrieval-events/batch",
        {"events": [event(texts=["a" + "\u0301" * 60_000 + "\u0316" * 60_000] * 4)]},
    ),
    "ranks": lambda: ("/retrieval-events/e/promote", {"kept_ranks": [0] * 400_000}),
    "tags": lambda: (
        "/training-pairs",
        {"anchor": "a", "positive": "p", "tags": [*map(str, range(MANY))]},
    ),
    "import": lambda: ("/training-pairs/import", b"a" * (100 << 20)),
}
RANKING = {
    "request": lambda: (OBJECTS, b'{"data":{"text":"' + b"a" * (100 << 20) + b'"}}'),
    "data": lambda: one_object(data={"text": "a" * (30 << 20)}),
    "values in data": lambda: one_object(data={"list": [0] * 1_000_000}),
    "depth": lambda: (f"{OBJECTS}?dataObjectId=x", b'{"data":' + nested("a", MANY) + b"}"),
    "dimensions": lambda: one_object(vectors={"v": {"dense": {"values": [0] * 1_000_000}}}),
    "batch": lambda: (f"{OBJECTS}:batchCreate", {"requests": [{"dataObjectId": "a"}] * MANY}),
    "searches": lambda: (f"{OBJECTS}:batchSearch", {"searches": [{"textSearch": TEXT}] * MANY}),
    "conditions": lambda: filtered({"$or": [{"n": {"$eq": n}} for n in range(MANY)]}),
    "filter depth": lambda: filtered(json.loads(nested("$not", 25, '{"n":{"$eq":1}}'))),
    "text fields": lambda: (
        f"{OBJECTS}:search",
        {"textSearch": TEXT | {"dataFieldNames": [*map(str, range(MANY))]}},
    ),
    "schema size": lambda: schema(properties={f"p{n}": {"type": "string"} for n in range(MANY)}),
    "patterns": lambda: schema(properties={f"p{n}": {"pattern": f"{n}"} for n in range(9000)}),
    "braces": lambda: reranked(query="q", contentTemplate="{text}" * 1_000_000),
    "records": lambda: ("/rankingConfigs/c:rank", {"query": "q", "records": [{"id": "a"}] * MANY}),
}


@pytest.fixture(scope="module")
def stack(new_module_stack):
    stack = new_module_stack()
    for part in ("ingest", "review", "ranking", "gateway"):
        [process] = map(psutil.Process, stack.pids(part))
        cap = process.memory_info().data + HEADROOM
        process.rlimit(resource.RLIMIT_DATA, (cap, cap))
    return stack


@pytest.mark.parametrize("limit", [*FEEDBACK, *RANKING])
def test_a_request_far_past_a_limit(stack, new_tenant, limit):
    tenant, pids = new_tenant(stack), stack.pids()
    api = tenant.ds if limit in FEEDBACK else tenant.google
    path, body = (FEEDBACK | RANKING)[limit]()
    data = body if isinstance(body, bytes) else encode(body)
    started = time.monotonic()
    response = api.post_raw(path, data)
    seconds = time.monotonic() - started
    print(f"\n{limit}: {response.status_code} in {seconds:.2f} s", end="")
    assert response.status_code in (400, 409, 413, 422), response.text
    assert seconds < 1 and stack.pids() == pids
