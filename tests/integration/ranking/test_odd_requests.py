"""No input yields INTERNAL or UNKNOWN: good requests, with seeded random fields made odd."""

import math
import random

import grpc
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from rankloop_api import random_slug
from rankloop_common import contracts
from support import google_clients
from support.ranking_api import (
    EVERYTHING,
    SPARSE,
    by_meaning,
    by_text,
    by_vector,
    dense,
    embedded,
    item,
    reranker,
    schema,
)

FIELDS = {"text": "string", "n": "number", "tags": ["string"]}
VECTORS = {"v": dense(2), "s": SPARSE, "embedding": embedded("{text}", dimensions=3)}
TEXTS = [
    "",
    "\x00",
    "*",
    "..",
    "a/b",
    "{",
    "{n}",
    "$and",
    "$ref",
    "data.n.x",
    "v",
    "é" * 3000,
    "\n",
]
FLOATS = [0, -1, 1e-45, 3e38, -3e38, math.nan, math.inf]
INTEGERS = [0, 1, -1, 7, 1001, 2**31 - 1, -(2**31)]


def good_requests(api, books):
    name, parent, one = books.name, {"parent": books.name}, books.name_of("a")
    thing = item({"text": "egg", "n": 1, "tags": ["x"]}, v=[1, 2], s={1: 2})
    options = {"filter": {"$or": [{"n": {"$gt": 0}}, {"tags": {"$in": ["x"]}}]}, "top_k": 3}
    leaf = {"text": {"text": "egg", "fields": ["text"]}, "boost": 2}
    tree = {
        "combine": {"op": "OR", "sub_queries": [leaf, {"unary": {"op": "NOT", "sub_query": leaf}}]}
    }
    searches = [
        by_vector([1, 0], search_hint={"index_hint": {"name": f"{name}/indexes/by_v"}}, **options),
        by_vector({1: 1}, "s", output_fields=EVERYTHING, distance_metric=2),
        by_meaning("egg"),
        by_text("egg", ["text"], **options),
        {"text_search": {"structured_query": tree}},
    ]
    ranker = {
        "rrf": {"weights": [1] * 5},
        "vertex_ranker": reranker(model="semantic-ranker-blend@latest"),
    }
    described = {"data_schema": schema(FIELDS), "vector_schema": VECTORS, "labels": {"a": "b"}}
    update = {"data_object": {"name": one, **thing}, "update_mask": "data.n,vectors.v"}
    create = {"data_object_id": random_slug(), "data_object": thing}
    return {
        "CreateCollection": {
            "parent": api.parent,
            "collection_id": random_slug(),
            "collection": described,
        },
        "UpdateCollection": {
            "collection": {"name": name, **described},
            "update_mask": "labels.a,dataSchema",
        },
        "ListCollections": {"parent": api.parent, "page_size": 1},
        "UpdateIndex": {"index": {"name": f"{name}/indexes/by_v", "description": "x"}},
        "GetOperation": {"name": f"{api.parent}/operations/x"},
        "BatchCreateDataObjects": {**parent, "requests": [create]},
        "UpdateDataObject": update,
        "BatchUpdateDataObjects": {**parent, "requests": [update]},
        "DeleteDataObject": {"name": books.name_of("b")},
        "SearchDataObjects": {**parent, **searches[0], "page_size": 1},
        "QueryDataObjects": {**parent, "filter": options["filter"], "output_fields": EVERYTHING},
        "AggregateDataObjects": {**parent, "filter": options["filter"], "aggregate": "COUNT"},
        "BatchSearchDataObjects": {**parent, "searches": searches, "combine": {"ranker": ranker}},
        "Rank": {
            "ranking_config": f"{api.parent}/rankingConfigs/x",
            "query": "egg",
            "records": [{"title": "egg"}],
        },
    }


def odd_value(field, pick, present=None):
    if field.type == field.TYPE_STRING:
        return pick.choice(["", present or ""]) + pick.choice(TEXTS)
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return pick.choice(FLOATS)
    return True if field.type == field.TYPE_BOOL else pick.choice(INTEGERS)


def make_odd(message, pick):
    """Changes one field, at any depth. Those that are set are the likelier."""
    fields = [*message.DESCRIPTOR.fields, *(field for field, _ in message.ListFields() * 4)]
    if not fields:
        return
    field = pick.choice(fields)
    value = getattr(message, field.name)
    if pick.random() < 0.05:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        key = pick.choice(sorted(value) if value and pick.random() < 0.9 else TEXTS)
        if field.message_type.fields[1].message_type:
            make_odd(value[key], pick)
        else:
            value[key] = pick.choice(TEXTS)
    elif field.message_type:
        make_odd(
            (pick.choice(value) if value else value.add()) if field.is_repeated else value, pick
        )
    elif field.is_repeated:
        value[-1:] = [odd_value(field, pick)]
    else:
        setattr(message, field.name, odd_value(field, pick, value))


def test_no_request_gets_an_internal_error(fresh, built_in_model, seed=0, rounds=30):
    objects = {"a": item({"text": "egg", "n": 1}, v=[1, 0], s={1: 1})}
    books, pick = fresh.new_collection(FIELDS, VECTORS, objects), random.Random(seed)
    books.add_index()
    rpcs = {rpc.method.name: rpc for rpc in contracts.rpcs("ranking")}
    channel, codes = google_clients.channel(fresh.url, fresh.key), set()
    for _ in range(rounds):
        for method, good in good_requests(fresh, books).items():
            rpc = rpcs[method]
            request = ParseDict(good, GetMessageClass(rpc.method.input_type)())
            for _ in range(pick.randint(1, 2)):
                make_odd(request, pick)
            try:
                channel.unary_unary(rpc.paths[rpc.package])(request.SerializeToString(), timeout=30)
                codes.add("OK")
            except grpc.RpcError as error:
                codes.add(error.code().name)
                assert not codes & {"INTERNAL", "UNKNOWN", "UNAVAILABLE"}, (method, request)
    assert {"OK", "INVALID_ARGUMENT", "NOT_FOUND"} <= codes
