"""Each of review's calls does over typed gRPC what it does over REST, and gives the same answer."""

import json

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from rankloop_api import QUERY, A, B, C, assert_status
from rankloop_common.nulls import rest_name
from support.rpcs import RPCS, call, request_type

E1 = {"event_id": "e1", "expected_revision": 1}
PAIR = {"pair_id": "{pair}", "expected_revision": 1}
# Each dataset starts with the event `e1`, and the pair (QUERY, A, C) with the tag `old`.
CALLS = [
    ("ListEvents", {"q": "APPLE", "received_after": "2001-01-01T00:00:00Z", "limit": 1}),
    ("GetEvent", {"event_id": "e1"}),
    ("GetSettings", {}),
    ("SetEventState", {**E1, "state": "skipped"}),
    ("PromoteEvent", {**E1, "kept_ranks": [2, 1], "negative_mode": "auto"}),
    ("SavePair", {"anchor": QUERY, "positive": B, "tags": ["a\0b"], "origin": "playground"}),
    ("ListPairs", {"q": "prune", "anchor": QUERY, "tag": "old", "origin": "manual"}),
    ("GetPair", {"pair_id": "{pair}"}),
    ("EditPair", {**PAIR, "negative": "", "tags": []}),
    ("EditPair", {**PAIR, "positive": B}),
    ("DeletePair", {"pair_id": "{pair}"}),
    ("ImportRows", {"rows": [{"anchor": QUERY, "positive": text} for text in (B, C, "")]}),
    ("ExportPairs", {"format": "csv", "only": "triplets"}),
    ("EraseEvent", {"event_id": "e1"}),
    ("EraseOldEvents", {"received_before": "2101-01-01T00:00:00Z"}),
]
UNLIKE = ("id", "example_ids", "available_example_ids", "received_at", "decided_at", "created_at")


@pytest.fixture(scope="module")
def channel(stack):
    with grpc.insecure_channel(stack.address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


def prepare(ds, fields):
    ds.add_event()
    pair_id = ds.add_pair(A, C, tags=["old"])["id"]
    return json.loads(json.dumps(fields).replace("{pair}", str(pair_id)))


def comparable(value):
    """Without what differs between two datasets, and without nulls, which gRPC leaves out."""
    if isinstance(value, dict):
        return {k: comparable(v) for k, v in value.items() if k not in UNLIKE and v is not None}
    return [*map(comparable, value)] if isinstance(value, list) else value


def over_rest(ds, rpc, fields):
    binding = rpc.bindings[0]
    path = binding.template.partition("}")[2].format(**fields)
    sent = {"body": fields} if binding.body else {"params": fields}
    response = ds.request(binding.verb.upper(), path, **sent)
    assert_status(response, rpc.rule.statuses[0])
    return response.content if rpc.method.server_streaming else json.loads(response.text or "{}")


def over_grpc(channel, ds, rpc, fields):
    if rpc.method.name == "EditPair" and "tags" in fields:
        fields = {**fields, "tags": {"values": fields["tags"]}}
    request = ParseDict(fields, request_type(rpc)(dataset=ds.name))
    answer = call(channel, rpc, request, ds.project.owner.key)
    if rpc.method.server_streaming:
        return b"".join(message.data for message in answer)
    typed = MessageToDict(
        answer, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return {rest_name(answer.DESCRIPTOR.fields_by_name[name]): typed[name] for name in typed}


@pytest.mark.parametrize(("name", "fields"), CALLS, ids=[name for name, _ in CALLS])
def test_the_answer_and_the_effect_are_the_same(channel, new_dataset, name, fields):
    first, second = new_dataset(), new_dataset()
    rest = over_rest(first, RPCS[name], prepare(first, fields))
    typed = over_grpc(channel, second, RPCS[name], prepare(second, fields))
    assert comparable([rest, first.snapshot()]) == comparable([typed, second.snapshot()])
