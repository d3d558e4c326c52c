"""REST and typed gRPC give the same verdicts, and neither lets a caller's text into a log."""

import json
from importlib import import_module

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import BadRequest, ErrorInfo
from google.rpc.status_pb2 import Status

from rankloop_api import changed, event, ok
from rankloop_common.contracts import public_rpcs
from support.feedback import grpc_metadata, grpc_name

SECRET = "private-words"
RPCS = {rpc.method.name: rpc for rpc in public_rpcs() if rpc.part != "ranking"}
ONE, TWO, THREE = (f"{SECRET} {n}" for n in range(3))
E1 = {"event_id": "e1", "expected_revision": 1}
PAIR = {"pair_id": "{pair}", "expected_revision": 1}
SEARCH = event("e2", SECRET, [ONE, TWO, THREE])

# Each dataset starts with the event `e1`, which is SEARCH, and the pair (SECRET, ONE, THREE).
CALLS = [
    ("ReportEvent", SEARCH, "ok"),
    ("ReportEvent", {**SEARCH, "event_id": "e1", "query": "other"}, "idempotency_conflict"),
    ("ReportEvent", {**SEARCH, "event_id": SECRET + "!"}, "event_id"),
    ("ReportEvent", {**SEARCH, "query": SECRET * 700}, "query"),
    ("ReportEvent", {**SEARCH, "model": SECRET}, "retrieval_model_not_found"),
    ("ReportEvent", changed(SEARCH, "results.1.rank", 3), "invalid_retrieval_event"),
    ("ReportEvent", changed(SEARCH, "results.1.text", " "), "results.1.text"),
    ("ReportEvent", changed(SEARCH, "metadata.model_revision", 0), "metadata.model_revision"),
    ("ReportEvents", {"events": [SEARCH, SEARCH]}, "ok"),
    ("ReportEvents", {"events": [{**SEARCH, "query": ""}]}, "events.0.query"),
    ("ListEvents", {"q": SECRET.upper(), "received_after": "2001-01-01T00:00:00Z"}, "ok"),
    ("ListEvents", {"view": SECRET}, "view"),
    ("ListEvents", {"limit": 0}, "limit"),
    ("ListEvents", {"cursor": SECRET}, "invalid_cursor"),
    ("GetEvent", {"event_id": "e1"}, "ok"),
    ("GetEvent", {"event_id": SECRET}, "retrieval_event_not_found"),
    ("GetSettings", {}, "ok"),
    ("SetEventState", {**E1, "state": "skipped"}, "ok"),
    ("SetEventState", {**E1, "state": SECRET}, "state"),
    ("SetEventState", {**E1, "state": "skipped", "expected_revision": 9}, "revision_conflict"),
    ("PromoteEvent", {**E1, "kept_ranks": [2, 1], "negative_mode": "auto"}, "ok"),
    ("PromoteEvent", {**E1, "kept_ranks": [1, 1]}, "kept_ranks"),
    ("PromoteEvent", {**E1, "kept_ranks": [1], "positive_text": ""}, "positive_text"),
    ("PromoteEvent", {**E1, "kept_ranks": [1], "negative_mode": ""}, "negative_mode"),
    ("PromoteEvent", {**E1, "kept_ranks": [1], "negative_text": SECRET}, ""),
    ("PromoteEvent", {**E1, "kept_ranks": [4]}, "invalid_retrieval_event"),
    ("PromoteEvent", {**E1, "kept_ranks": [3]}, "retrieval_feedback_positive_conflict"),
    ("SavePair", {"anchor": SECRET, "positive": TWO, "tags": [SECRET]}, "ok"),
    ("SavePair", {"anchor": SECRET, "positive": TWO, "negative": ""}, "negative"),
    ("SavePair", {"anchor": SECRET, "positive": TWO, "tags": [SECRET * 9]}, "tags.0"),
    ("SavePair", {"anchor": "a", "positive": ONE, "negative": "a"}, "embedding_example_conflict"),
    ("ListPairs", {"q": SECRET, "anchor": SECRET, "tag": "old"}, "ok"),
    ("GetPair", {"pair_id": SECRET}, "training_pair_not_found"),
    ("EditPair", {**PAIR, "negative": "", "tags": []}, "ok"),
    ("EditPair", {**PAIR, "positive": TWO}, "ok"),
    ("EditPair", {**PAIR, "anchor": ""}, "anchor"),
    ("EditPair", {**PAIR, "negative": ONE}, "retrieval_feedback_label_conflict"),
    ("DeletePair", {"pair_id": "{pair}"}, "ok"),
    ("ImportRows", {"rows": [{"anchor": SECRET, "positive": THREE}, {"anchor": SECRET}]}, "ok"),
    ("ExportPairs", {"format": "csv"}, "ok"),
    ("ExportPairs", {"format": SECRET}, "format"),
    ("EraseEvent", {"event_id": "e1"}, "ok"),
    ("EraseOldEvents", {"received_before": "2101-01-01T00:00:00Z"}, "ok"),
    ("EraseOldEvents", {}, "received_before"),
]
# These differ between two datasets.
UNLIKE = ("id", "example_ids", "received_at", "decided_at", "created_at")


@pytest.fixture(scope="module")
def channel(stack):
    with grpc.insecure_channel(stack.address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


def prepare(ds, fields):
    ok(ds.report({**SEARCH, "event_id": "e1"}), 201)
    pair_id = ds.add_pair(ONE, THREE, SECRET, tags=["old"])["id"]
    return json.loads(json.dumps(fields).replace("{pair}", str(pair_id)))


def comparable(value):
    if isinstance(value, dict):
        return {k: comparable(v) for k, v in value.items() if k not in UNLIKE and v is not None}
    return [*map(comparable, value)] if isinstance(value, list) else value


def over_rest(ds, rpc, fields):
    """The verdict, which for a 422 is the field; what came with it; and all the text."""
    binding = rpc.bindings[0]
    path = binding.template.partition("}")[2].format(**fields)
    sent = {"body": fields} if binding.body else {"params": fields}
    response = ds.request(binding.verb.upper(), path, **sent)
    if response.ok:
        whole = (
            response.content if rpc.method.server_streaming else json.loads(response.text or "{}")
        )
        return "ok", comparable(whole), str(response.headers)
    detail, text = response.json()["detail"], response.text + str(response.headers)
    if response.status_code == 422:
        return ".".join(map(str, detail[0]["loc"][1:])), {}, text
    extra = {name: str(value) for name, value in detail.items() if name not in ("code", "message")}
    return detail["code"], extra, text


def over_grpc(channel, ds, rpc, fields):
    if rpc.method.name == "ReportEvent":
        fields = {"event": fields}
    if rpc.method.name == "EditPair" and "tags" in fields:
        fields = {**fields, "tags": {"values": fields["tags"]}}
    request = ParseDict(fields, GetMessageClass(rpc.method.input_type)(dataset=grpc_name(ds)))
    module = rpc.service.file.name.removesuffix(".proto").replace("/", ".") + "_pb2_grpc"
    stub = getattr(import_module(module), f"{rpc.service.name}Stub")(channel)
    try:
        answer = getattr(stub, rpc.method.name)(request, metadata=grpc_metadata(ds), timeout=30)
        if rpc.method.server_streaming:
            return "ok", b"".join(message.data for message in answer), ""
    except grpc.RpcError as error:
        trailers = dict(error.trailing_metadata())
        details = Status.FromString(trailers["grpc-status-details-bin"]).details
        info, text = ErrorInfo.FromString(details[0].value), f"{error.details()}{trailers}"
        if len(details) > 1:
            return BadRequest.FromString(details[1].value).field_violations[0].field, {}, text
        return info.reason, dict(info.metadata), text
    whole = MessageToDict(
        answer, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return "ok", comparable(whole), ""


@pytest.mark.parametrize(
    ("name", "fields", "verdict"), CALLS, ids=[f"{name}-{verdict}" for name, _, verdict in CALLS]
)
def test_both_give_one_verdict_and_repeat_no_text(
    stack, channel, new_dataset, name, fields, verdict
):
    first, second = new_dataset(), new_dataset()
    *rest, rest_text = over_rest(first, RPCS[name], prepare(first, fields))
    *typed, typed_text = over_grpc(channel, second, RPCS[name], prepare(second, fields))
    assert rest == typed
    assert rest[0] == verdict
    key = first.http.headers["Authorization"].removeprefix("Bearer ")
    for private in (SECRET, SECRET.encode().hex(), key):
        assert private not in rest_text + typed_text + stack.log()
