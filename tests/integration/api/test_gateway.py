"""What the gateway does itself: odd requests, reflection, and its own replies."""

import http.client
import json
import subprocess
from contextlib import ExitStack, closing

import pytest

from rankloop.stack import programs
from rankloop_api import Resource, encode, event, invalid, ok, refused
from rankloop_common import contracts


def send(stack, verb, path, body=None, headers=()):
    """With no library's corrections."""
    connection = http.client.HTTPConnection(stack.address, timeout=30)
    connection.request(verb, path, body, dict(headers))
    response = connection.getresponse()
    return response.status, json.loads(response.read())


@pytest.mark.parametrize(
    "headers",
    [
        {"x-gw-status": "204", "x-gw-error": "{}", "x-gw-content-type": "text/plain"},
        {"grpc-timeout": "1n", "grpc-encoding": "gzip", "x-thing-bin": "not base64!"},
        {"User-Agent": "caf\u00e9", "Odd!Name": "1", "TE": "gzip"},
    ],
)
def test_a_callers_headers_cannot_steer_the_gateway_or_grpc(ds, headers):
    assert ok(ds.post_raw("/retrieval-events", encode(event()), headers), 201)["created"]


@pytest.mark.parametrize("media_type", [None, "application/grpc", "application/js\u00f6n"])
def test_a_missing_or_odd_media_type(stack, ds, media_type):
    headers = {"Authorization": f"Bearer {ds.project.owner.key}"}
    headers |= {"Content-Type": media_type} if media_type else {}
    status, body = send(stack, "POST", f"/api/v1/{ds.name}/retrieval-events", b"{}", headers)
    assert (status, body["detail"]["code"]) == (415, "unsupported_retrieval_media_type")


def test_a_query_parameter_cannot_override_the_path(project, ds):
    other = project.new_dataset()
    other.add_event()
    assert ds.event_ids(dataset=other.name, **{"http_body.data": "e30"}) == []


@pytest.mark.parametrize("megabytes", [2, 40])
def test_a_far_too_large_body_gets_the_contracts_error(ds, megabytes):
    response = ds.post_raw("/retrieval-events/batch", b" " * (megabytes << 20))
    refused(response, 413, "retrieval_payload_too_large")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_too_large_for_grpc_itself_is_not_to_be_retried(stack, project, chunked):
    url = f"{stack.url}/v1/projects/{project.slug}/locations/here/collections"
    data = b'{"description":"%s"}' % (b"a" * (65 << 20))
    response = Resource(project.http, url).post_raw("", iter([data]) if chunked else data)
    assert ok(response, 400)["error"]["status"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("data", [b"[" * 100_000, b'{"rank":' + b"9" * 100_000 + b"}"])
def test_json_that_is_costly_to_parse(ds, data):
    invalid(ds.post_raw("/retrieval-events", data), "body")


def test_many_faults_at_once_still_fit_the_error(ds):
    broken = event(results=[{"rank": "x", "text": 1, "metadata": {"score": "x"}}] * 20)
    invalid(ds.batch([broken] * 50), "body", "events", 0, "results", 0, "rank")


@pytest.mark.parametrize(
    "segment", ["%00", "%2F", "%20", "a%2Fb", "%E2%80%AE", "%ff", "x" * 20_000]
)
def test_any_id_in_a_path_is_just_not_found(ds, segment):
    for verb in ("GET", "DELETE"):
        refused(ds.request(verb, f"/retrieval-events/{segment}"), 404, "retrieval_event_not_found")
        refused(ds.request(verb, f"/training-pairs/{segment}"), 404, "training_pair_not_found")
    elsewhere = ds.project.get(f"/datasets/{segment}/retrieval-events")
    refused(elsewhere, 404, "retrieval_dataset_not_found")


@pytest.mark.parametrize("data", [b'{"event_id": "other"}', b"no JSON"])
def test_a_body_on_a_route_that_takes_none_is_ignored(ds, data):
    ds.add_event("e1")
    ds.add_event("other")
    assert ok(ds.request("GET", "/retrieval-events/e1", data=data))["event_id"] == "e1"
    ok(ds.request("DELETE", "/retrieval-events/e1", data=data), 204)
    assert ds.event_ids() == ["other"]


@pytest.mark.parametrize(
    "path", ["/nothing", "/api/v1/projects/cohere/v2/nothing", "/api/x?q=openai/v1/embeddings"]
)
def test_no_such_route_has_the_envelope_whatever_its_path_holds(stack, path):
    status, body = send(stack, "GET", path)
    assert (status, body["detail"]["code"]) == (404, "not_found")


def test_unfinished_uploads_hold_up_no_other_call(stack, ds):
    with ExitStack() as uploads:
        for _ in range(600):  # More than both replicas have threads.
            upload = uploads.enter_context(closing(http.client.HTTPConnection(stack.address)))
            upload.request(
                "POST", f"/api/v1/{ds.name}/retrieval-events", b"{", {"Content-Length": 9}
            )
        for _ in range(20):  # On new connections, which queue behind the uploads'.
            assert send(stack, "GET", "/api/v1/account")[0] == 401


def test_paused_downloads_hold_up_no_other_call(stack, ds):
    for number in range(50):  # JSON spells each of these characters in six bytes.
        ds.add_pair("\1" * 32_000, "\2" * 32_000, f"q{number}")
    key = {"Authorization": f"Bearer {ds.project.owner.key}"}
    with ExitStack() as downloads:
        for _ in range(10):
            download = http.client.HTTPConnection(stack.address, timeout=60)
            downloads.enter_context(closing(download))
            download.request("GET", f"/api/v1/{ds.name}/training-export", headers=key)
            assert downloads.enter_context(download.getresponse()).status == 200
            assert send(stack, "GET", f"/api/v1/{ds.name}/retrieval-settings", None, key)[0] == 200
        assert len(ds.pairs()) == 50  # One answer, far larger than a call's window.


def test_a_query_that_is_not_utf8_names_its_parameter(ds):
    invalid(ds.get("/retrieval-events?q=%FF"), "query", "q")
    ok(ds.get("/retrieval-events?unknown=%FF"))


def test_a_wrong_verb_is_no_route_and_no_origin_is_allowed(ds):
    refused(ds.request("PUT", "/retrieval-events", event()), 404, "not_found")
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
    response = ds.request("OPTIONS", "/retrieval-events", headers=asking)
    assert not response.ok and "Access-Control-Allow-Origin" not in response.headers


def test_the_gateways_own_headers_stay_inside(ds):
    for response in (ds.report(event()), ds.report({}), ds.delete("/retrieval-events/e1")):
        assert not [name for name in response.headers if name.startswith(("x-gw-", "grpc-"))]


def test_with_review_down_new_events_are_taken_and_the_rest_says_to_retry(stack, ds):
    ds.add_event("old")
    with stack.down("review"):
        ds.add_event("new")
        refused(ds.report(event("old")), 503, "service_unavailable")
        refused(ds.get("/retrieval-events"), 503, "service_unavailable")
        assert ds.http.get(f"{stack.url}/livez").status_code == 200
    assert ds.event_ids() == ["new", "old"]


def test_grpcurl_needs_no_files(stack, ds):
    def grpcurl(*arguments):
        program = programs.installed("grpcurl", "1") / "grpcurl"
        command = [program, "-plaintext", "-H", f"authorization: Bearer {ds.project.owner.key}"]
        return subprocess.check_output([*command, *arguments], text=True)

    public = {rpc.service.full_name for rpc in contracts.public_rpcs()}
    assert set(grpcurl(stack.address, "list").split()) == public
    assert "rpc BatchSearchDataObjects" in grpcurl(stack.address, "describe")
    request = json.dumps({"dataset": ds.name, "event": event()})
    receipt = grpcurl("-d", request, stack.address, "rankloop.ingest.v1.EventService/ReportEvent")
    assert json.loads(receipt)["created"]


@pytest.mark.parametrize("part", ["params", "headers"])
def test_a_url_or_header_over_the_limit_is_refused_in_the_envelope(ds, part):
    response = ds.request("GET", "/retrieval-events", **{part: {"q": "a" * 70_000}})
    refused(response, 413, "retrieval_payload_too_large")
