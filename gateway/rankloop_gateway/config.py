"""Envoy's configuration, derived from the protos and the settings."""

import base64
from collections import defaultdict
from pathlib import Path
from typing import Any

from rankloop.api.v1.options_pb2 import DIALECT_GOOGLE
from rankloop_common import contracts
from rankloop_common.contracts import Rpc
from rankloop_common.transport import check_plaintext, host_and_port
from rankloop_gateway import descriptors, replies, routes
from rankloop_gateway.settings import GatewaySettings

Config = dict[str, Any]

_LARGEST_BODY = 256 << 20
_FRAMING_BYTES = 4096
_CALLS_A_SERVICE = 1024
_STREAM_WINDOW = 1 << 20
_READYZ = {"regex": r"/readyz(\?.*)?"}


def envoy_config(settings: GatewaySettings) -> Config:
    listener = {
        "address": _address(settings.listen),
        # With it on, a second stack would bind the same port in silence.
        "enable_reuse_port": False,
        "filter_chains": [{"filters": [_connection_manager()], **_tls_for_clients(settings)}],
    }
    clusters = [
        _cluster(part, settings.addresses(part)) | _tls_for_service(part, settings)
        for part in contracts.PARTS
    ]
    return {
        "static_resources": {"listeners": [listener], "clusters": clusters},
        "overload_manager": _overload(settings.gateway_memory_mb),
        **_metrics(settings.metrics_listen),
    }


def _overload(megabytes: int) -> Config:
    """Requests are buffered before their keys are checked, so their sum needs a bound."""
    connections = _typed(
        "resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
        name="envoy.resource_monitors.global_downstream_max_connections",
        max_active_downstream_connections=10_000,
    )
    heap = _typed(
        "resource_monitors.fixed_heap.v3.FixedHeapConfig",
        name="envoy.resource_monitors.fixed_heap",
        max_heap_size_bytes=megabytes << 20,
    )
    nearly_full = [{"name": heap["name"], "threshold": {"value": 0.85}}]
    actions = ("shrink_heap", "reset_high_memory_stream", "stop_accepting_requests")
    return {
        "refresh_interval": "0.05s",
        "resource_monitors": [connections, heap],
        "buffer_factory_config": {"minimum_account_to_track_power_of_two": 20},
        "actions": [
            {"name": f"envoy.overload_actions.{action}", "triggers": nearly_full}
            for action in actions
        ],
        # The actions reset only HTTP/2 streams.
        "loadshed_points": [
            {"name": "envoy.load_shed_points.http1_server_abort_dispatch", "triggers": nearly_full}
        ],
    }


def _metrics(address: str | None) -> Config:
    """Envoy's administration interface, cut down to the one path that changes nothing."""
    if not address:
        return {}
    return {
        "admin": {"address": _address(address), "allow_paths": [{"exact": "/stats/prometheus"}]}
    }


def _tls(side: str, cert: Path | None, key: Path | None, **common: Any) -> Config:
    shown = {"certificate_chain": {"filename": str(cert)}, "private_key": {"filename": str(key)}}
    context = {"tls_certificates": [shown], **common}
    kind = f"transport_sockets.tls.v3.{side}TlsContext"
    return {"transport_socket": _typed(kind, common_tls_context=context)}


def _tls_for_clients(settings: GatewaySettings) -> Config:
    cert, key = settings.tls_cert_file, settings.tls_key_file
    if not cert:
        check_plaintext(
            settings, settings.listen, "RANKLOOP_TLS_CERT_FILE and RANKLOOP_TLS_KEY_FILE"
        )
        return {}
    return _tls("Downstream", cert, key, alpn_protocols=["h2", "http/1.1"])


def _tls_for_service(part: str, settings: GatewaySettings) -> Config:
    if not settings.peer_ca_file:
        return {}
    trusted = {
        "trusted_ca": {"filename": str(settings.peer_ca_file)},
        "match_typed_subject_alt_names": [{"san_type": "DNS", "matcher": {"exact": part}}],
    }
    cert, key = settings.peer_cert_file, settings.peer_key_file
    return _tls("Upstream", cert, key, alpn_protocols=["h2"], validation_context=trusted)


def _typed(kind: str, name: str = "", **fields: Any) -> Config:
    typed = {"@type": f"type.googleapis.com/envoy.extensions.{kind}", **fields}
    return {"name": name or kind, "typed_config": typed}


def _address(address: str) -> Config:
    if address.startswith("unix:"):
        return {"pipe": {"path": address.removeprefix("unix:")}}
    host, port = host_and_port(address)
    return {"socket_address": {"address": host, "port_value": port}}


def _connection_manager() -> Config:
    largest = max(rpc.rule.max_bytes for rpc in contracts.public_rpcs())
    lua = f"local LARGEST = {largest}\n{replies.lua_fallbacks()}"
    lua += Path(__file__).with_name("gateway.lua").read_text()
    return _typed(
        "filters.network.http_connection_manager.v3.HttpConnectionManager",
        stat_prefix="gateway",
        use_remote_address=True,
        request_headers_timeout="30s",
        request_timeout="300s",
        # A client that is still sending a refused body reads its answer only after this.
        delayed_close_timeout="0.5s",
        max_request_headers_kb=replies.MAX_HEADERS_KIB,
        server_name="rankloop",
        always_set_request_id_in_response=True,
        http_protocol_options={"accept_http_10": True, "default_host_for_http_10": "rankloop"},
        route_config=routes.route_config(),
        local_reply_config=replies.local_reply_config(),
        http_filters=[
            _typed(
                "filters.http.health_check.v3.HealthCheck",
                pass_through_mode=False,
                headers=[{"name": ":path", "string_match": {"safe_regex": _READYZ}}],
                cluster_min_healthy_percentages={part: {"value": 1} for part in contracts.PARTS},
            ),
            _typed("filters.http.lua.v3.Lua", default_source_code={"inline_string": lua}),
            *_transcoders(),
            _whole_requests(largest),
            _typed("filters.http.router.v3.Router", suppress_envoy_headers=True),
        ],
    )


def _whole_requests(largest: int) -> Config:
    """Holds a call back until all of it is here: a service spends a thread on waiting for it."""
    # Well past the rules' limits, so that the service gives the contract's error.
    return _typed("filters.http.buffer.v3.Buffer", routes.BUFFER, max_request_bytes=2 * largest)


def _transcoders() -> list[Config]:
    """One for each service and style of JSON. A request passes those that don't know its path."""
    groups: dict[tuple[str, bool], list[Rpc]] = defaultdict(list)
    for rpc in contracts.public_rpcs():
        groups[rpc.part, rpc.dialect == DIALECT_GOOGLE].append(rpc)
    known = base64.b64encode(descriptors.descriptor_set().SerializeToString()).decode()
    return [_transcoder(known, rpcs, google) for (_, google), rpcs in groups.items()]


def _transcoder(descriptor_set: str, rpcs: list[Rpc], google: bool) -> Config:
    services = {
        f"{package}.{rpc.service.name}"
        for rpc in rpcs
        for package in [a.package for a in rpc.aliases if a.rest_version] or [rpc.package]
    }
    return _typed(
        "filters.http.grpc_json_transcoder.v3.GrpcJsonTranscoder",
        proto_descriptor_bin=descriptor_set,
        services=sorted(services),
        print_options={"always_print_primitive_fields": not google},
        # The service holds each route to its own limit. This bounds what the gateway buffers.
        max_request_body_size=max(rpc.rule.max_bytes for rpc in rpcs) + _FRAMING_BYTES,
        max_response_body_size=_LARGEST_BODY,
        url_unescape_spec="ALL_CHARACTERS",
        query_param_unescape_plus=True,
        ignore_unknown_query_parameters=True,
        ignored_query_parameters=["$alt", "%24alt"],
        case_insensitive_enum_parsing=True,
        request_validation_options={
            "reject_unknown_query_parameters": True,
            "reject_binding_body_field_collisions": True,
        },
    )


def _cluster(part: str, addresses: list[str]) -> Config:
    endpoints = [{"endpoint": {"address": _address(address)}} for address in addresses]
    # A paused download keeps its window, which counts against that of the connection that all
    # calls share. So the connection's has room for every call's.
    windows = {
        "initial_stream_window_size": _STREAM_WINDOW,
        "initial_connection_window_size": _STREAM_WINDOW * _CALLS_A_SERVICE,
    }
    http2 = _typed(
        "upstreams.http.v3.HttpProtocolOptions",
        explicit_http_config={"http2_protocol_options": windows},
    )
    by_name = _typed(
        "clusters.dns.v3.DnsCluster",
        name="envoy.cluster.dns",
        dns_refresh_rate="2s",
        dns_lookup_family="V4_PREFERRED",
    )
    return {
        "name": part,
        **({} if addresses[0].startswith("unix:") else {"cluster_type": by_name}),
        "connect_timeout": "2s",
        "lb_policy": "LEAST_REQUEST",
        "load_assignment": {"cluster_name": part, "endpoints": [{"lb_endpoints": endpoints}]},
        "typed_extension_protocol_options": {
            "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": http2["typed_config"]
        },
        "circuit_breakers": {
            "thresholds": [{"max_requests": _CALLS_A_SERVICE, "max_retries": _CALLS_A_SERVICE}]
        },
        "health_checks": [
            {
                "grpc_health_check": {"authority": part},
                "timeout": "3s",
                "interval": "1s",
                "no_traffic_interval": "0.1s",
                "no_traffic_healthy_interval": "1s",
                "unhealthy_interval": "0.1s",
                "unhealthy_threshold": 1,
                "healthy_threshold": 1,
            }
        ],
        # With no healthy replica at all, one that may have just come back is worth a try.
        "common_lb_config": {"healthy_panic_threshold": {"value": 1}},
    }
