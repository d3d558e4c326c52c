"""One stack with TLS everywhere, metrics and traces."""

import os
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
import trustme
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from rankloop_api import event
from support import google_clients
from support.operating import free_ports
from support.stacks import eventually

CA = trustme.CA()
DATASET = "/api/v1/projects/operator/default/datasets/1"
SECRET = "words-of-a-user"


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        for each in request.resource_spans:
            about = {item.key: item.value.string_value for item in each.resource.attributes}
            spans = [span for scope in each.scope_spans for span in scope.spans]
            self.spans += [(about["service.name"], span) for span in spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture(scope="module")
def collector():
    server, collector = grpc.server(ThreadPoolExecutor(1)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield collector
    server.stop(0)


@pytest.fixture(scope="module")
def stack(collector, new_module_stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    gateway, peer = CA.issue_cert("127.0.0.1"), CA.issue_cert("ingest", "review", "ranking")
    files = {
        "TLS_CERT": gateway.cert_chain_pems[0],
        "TLS_KEY": gateway.private_key_pem,
        "PEER_CA": CA.cert_pem,
        "PEER_CERT": peer.cert_chain_pems[0],
        "PEER_KEY": peer.private_key_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(folder / name)
    return new_module_stack(
        **{f"RANKLOOP_{name}_FILE": str(folder / name) for name in files},
        RANKLOOP_METRICS_LISTEN=f"127.0.0.1:{free_ports(4)[0]}",
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{collector.port}",
        OTEL_BSP_SCHEDULE_DELAY="100",
    )


@pytest.fixture(scope="module")
def http(stack):
    trust = ssl.create_default_context(cadata=CA.cert_pem.bytes().decode())
    headers = {"Authorization": f"Bearer {stack.api_key}"}
    with httpx.Client(base_url=stack.url, headers=headers, verify=trust, trust_env=False) as client:
        body = event(query=SECRET, model="Qwen/Qwen3-Embedding-4B")
        assert client.post(f"{DATASET}/retrieval-events", json=body).status_code == 201
        yield client


def test_googles_grpc_client_needs_only_an_endpoint_and_credentials(stack):
    from google.cloud.vectorsearch_v1 import VectorSearchServiceClient as Client

    transport = Client.get_transport_class("grpc")(
        host=stack.address,
        credentials=google_clients.Key(stack.api_key),
        ssl_channel_credentials=grpc.ssl_channel_credentials(CA.cert_pem.bytes()),
    )
    parent = "projects/default/locations/here"
    assert list(Client(transport=transport).list_collections(parent=parent, retry=None)) == []


def test_a_service_answers_only_a_peer_with_a_certificate_of_its_authority(stack):
    def answers(authority):
        shown = authority and authority.issue_cert("review")
        own = (shown.private_key_pem.bytes(), shown.cert_chain_pems[0].bytes()) if shown else ()
        credentials = grpc.ssl_channel_credentials(CA.cert_pem.bytes(), *own)
        named = [("grpc.ssl_target_name_override", "ingest")]
        with grpc.secure_channel(stack.addresses("ingest")[0], credentials, named) as channel:
            check = channel.unary_unary("/grpc.health.v1.Health/Check").future(b"", timeout=10)
            return check.code() == grpc.StatusCode.OK

    assert [answers(each) for each in (CA, trustme.CA(), None)] == [True, False, False]


def test_a_trace_runs_across_the_services_and_holds_no_text(http, collector):
    trace_id = os.urandom(16)
    parent = {"traceparent": f"00-{trace_id.hex()}-{'1' * 16}-01"}
    assert http.get(f"{DATASET}/retrieval-events/e1", headers=parent).json()["query"] == SECRET
    wanted = {
        ("rankloop-review", "ReviewService/GetEvent"),
        ("rankloop-ingest", "AccessService/Authorize"),
        ("rankloop-ingest", "FeedService/GetEvents"),
    }
    eventually(
        lambda: (
            wanted
            <= {(part, span.name) for part, span in collector.spans if span.trace_id == trace_id}
        )
    )
    assert SECRET not in str(collector.spans)


def test_each_part_serves_its_metrics_and_envoy_nothing_else(stack, http):
    urls = [line.split()[1] for line in stack.log().splitlines() if "Metrics:" in line]
    pages = [httpx.get(url, trust_env=False).text for url in urls]
    families = {each.name: each for page in pages for each in text_string_to_metric_families(page)}
    assert families.keys() >= {
        "envoy_cluster_membership_healthy",
        "rankloop_request_seconds",
        "rankloop_review_lag_changes",
        "rankloop_search_stage_seconds",
        "rankloop_rerank_fallbacks",
        "rankloop_model_queue_depth",
        "rankloop_ranking_units",
    }
    assert 'rankloop_requests_total{rpc="EventService/ReportEvent",status="OK"} 1.0' in "".join(
        pages
    )
    [envoy] = [url.removesuffix("/stats/prometheus") for url in urls if "/stats/" in url]
    assert httpx.get(f"{envoy}/config_dump", trust_env=False).status_code == 403


def test_the_gateway_refuses_plain_text_beyond_loopback():
    parts = {f"RANKLOOP_{part}_ADDRESS": "unix:/none" for part in ("INGEST", "REVIEW", "RANKING")}
    variables = os.environ | parts | {"RANKLOOP_LISTEN": "0.0.0.0:1"}
    command = [sys.executable, "-m", "rankloop_gateway"]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1 and "RANKLOOP_ALLOW_PLAINTEXT" in ended.stderr
