"""The gateway's routes: the public RPCs, reflection, and the files that it serves itself."""

import mimetypes
from pathlib import Path
from typing import Any

from rankloop_common import contracts
from rankloop_common.contracts import Rpc

Route = dict[str, Any]

_HERE = Path(__file__).parent
PAGES, OPENAPI = _HERE / "web", _HERE / "openapi.json"
BUFFER = "whole_requests"
"""The name of the filter that waits for the end of a request."""
_PAGE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# Only failures that show the service never took the call, so a retry can't repeat a write.
_RETRY = {
    "retry_on": "connect-failure,refused-stream,reset-before-request",
    "num_retries": 3,
    "retry_host_predicate": [
        {
            "name": "previous_hosts",
            "typed_config": {
                "@type": "type.googleapis.com/"
                "envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate"
            },
        }
    ],
    "host_selection_retry_max_attempts": 3,
}


def route_config() -> dict[str, Any]:
    rpcs = [_rpc(rpc, path) for rpc in contracts.public_rpcs() for path in rpc.paths.values()]
    reflection = {
        # Every version, so that a client learns at once which one to fall back to.
        "match": {"prefix": "/grpc.reflection.", "grpc": {}},
        "route": {"cluster": "ingest", "timeout": "60s", "idle_timeout": "30s"},
        # Its client waits for each answer before it asks on.
        "typed_per_filter_config": {
            BUFFER: {
                "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig",
                "disabled": True,
            }
        },
    }
    pages = {f"/{file.relative_to(PAGES).as_posix()}": file for file in PAGES.rglob("*.*")}
    if index := pages.get("/index.html"):
        pages["/"] = index
    files = {"/api/v1/openapi.json": OPENAPI, **pages}
    routes = [
        *rpcs,
        reflection,
        *(_file(path, file) for path, file in files.items()),
        {"match": {"path": "/livez"}, "direct_response": {"status": 200}},
    ]
    return {
        "virtual_hosts": [{"name": "rankloop", "domains": ["*"], "routes": routes}],
        "max_direct_response_body_size_bytes": max(f.stat().st_size for f in files.values()) + 1,
        "response_headers_to_add": _headers(
            {"x-content-type-options": "nosniff", "cache-control": "no-store"}
        ),
    }


def _rpc(rpc: Rpc, path: str) -> Route:
    """REST requests take this route too, once the transcoder has made gRPC calls of them."""
    rule = rpc.rule
    # A download takes as long as its client needs, but may not stall.
    timeout = 0 if rpc.method.server_streaming else rule.timeout_seconds + 1
    route: Route = {
        "match": {"path": path, "grpc": {}},
        "route": {
            "cluster": rpc.part,
            "timeout": f"{timeout}s",
            "idle_timeout": f"{rule.timeout_seconds + 2}s",
            "retry_policy": _RETRY,
        },
    }
    if rule.statuses[0] != 200:
        # The usual status costs the service no extra write this way.
        route["response_headers_to_add"] = _headers({"x-gw-status": str(rule.statuses[0])})
    return route


def _file(path: str, file: Path) -> Route:
    media_type = mimetypes.MimeTypes().guess_type(file.name)[0] or "application/octet-stream"
    reading = {"name": ":method", "string_match": {"safe_regex": {"regex": "GET|HEAD"}}}
    return {
        "match": {"path": path, "headers": [reading]},
        "direct_response": {"status": 200, "body": {"filename": str(file)}},
        "response_headers_to_add": _headers(
            {"content-type": media_type, **_PAGE_HEADERS}, "OVERWRITE_IF_EXISTS_OR_ADD"
        ),
    }


def _headers(headers: dict[str, str], action: str = "ADD_IF_ABSENT") -> list[dict[str, Any]]:
    return [
        {"header": {"key": name, "value": value}, "append_action": action}
        for name, value in headers.items()
    ]
