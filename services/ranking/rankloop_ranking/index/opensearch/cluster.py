"""Requests to the cluster. Each gives a whole answer, or a refusal that holds no user's text."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import opensearchpy

from rankloop_common.errors import DeadlineExceeded, FailedPrecondition, Refusal, Unavailable
from rankloop_ranking.index.opensearch.nodes import Nodes

PAUSES = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
"""The seconds before each try. Together they outlast the promotion of a lost node's shards."""
WRITERS = 4
TRY_SECONDS = 45.0
"""After this a request is sent again, unless it is a search, which may need all of its time."""

Json = dict[str, Any]

_NO_INDEX = "index_not_found_exception"
_log = logging.getLogger(__name__)


class TooManyClauses(FailedPrecondition):
    """This search has more words or conditions than the OpenSearch cluster takes. Shorten it, or
    have the operator raise the cluster's `indices.query.bool.max_clause_count`."""


class _Passing(Unavailable):
    """A fault that another try may not meet."""


class _Serializer(opensearchpy.JSONSerializer):
    def loads(self, s: str) -> Any:
        return msgspec.json.decode(s)

    def dumps(self, data: Any) -> Any:
        return data if isinstance(data, bytes) else msgspec.json.encode(data)


class Cluster:
    """Safe to share between threads. Every request of ours can be repeated without harm."""

    def __init__(self, urls: Sequence[str], ca_file: Path | None = None) -> None:
        # The client logs every request, and errors that can quote a user's text.
        logging.getLogger("opensearch").disabled = True
        self.client = opensearchpy.OpenSearch(
            list(urls),
            ca_certs=ca_file and str(ca_file),
            serializer=_Serializer(),
            pool_maxsize=64,
            max_retries=len(urls),
            retry_on_status=(),
            connection_pool_class=Nodes,
        )
        self.writers = ThreadPoolExecutor(WRITERS, "bulk")

    def ask(
        self,
        request: Callable[..., Any],
        deadline: float,
        *,
        try_seconds: float = TRY_SECONDS,
        **arguments: Any,
    ) -> Json:
        """Calls one of the client's methods. `deadline` is on the clock of `time.monotonic`."""
        for pause in PAUSES:
            if pause and time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
            try:
                return _whole(_once(request, deadline, try_seconds, arguments))
            except _Passing as passing:
                fault = passing
        _log.warning("OpenSearch kept failing", extra={"cause": fault.message})
        raise Unavailable(f"OpenSearch gave no whole answer ({fault.message}). Retry shortly.")

    def probe(self) -> None:
        """Finds out which nodes answer. With one node there is nothing to choose."""
        if isinstance(nodes := self.client.transport.connection_pool, Nodes):
            nodes.probe()

    def has_knn(self, deadline: float) -> bool:
        """Whether every node has the k-NN plugin."""
        nodes = self.ask(self.client.nodes.info, deadline, metric="plugins")["nodes"].values()
        return all("opensearch-knn" in [each["name"] for each in node["plugins"]] for node in nodes)


def may_pass(status: int, kind: str) -> bool:
    """Whether a request or an item that failed so is worth another try. A node may not yet have
    heard of a new index."""
    return status == 429 or status >= 500 or kind == _NO_INDEX


def cause(answer: Any) -> str:
    """The type of an answer's error. Its reason could quote a user's text."""
    match answer:
        case {"error": {"root_cause": [{"type": str(kind)}, *_]} | {"type": str(kind)}}:
            return kind
    return "an unknown error"


def _once(
    request: Callable[..., Any], deadline: float, try_seconds: float, arguments: Json
) -> Json:
    left = max(deadline - time.monotonic(), 1e-3)
    try:
        # The cluster stops a search whose connection is closed.
        answer: Json = request(**arguments, request_timeout=min(left, try_seconds))
    except opensearchpy.ConnectionTimeout:
        if try_seconds < left:
            raise _Passing("a node is silent") from None
        raise DeadlineExceeded("OpenSearch did not answer before the deadline.") from None
    except opensearchpy.ConnectionError as error:
        _log.warning("OpenSearch can't be reached", extra={"cause": type(error.info).__name__})
        if isinstance(error, opensearchpy.SSLError):
            raise Unavailable("TLS to OpenSearch failed. Check its URL and its CA file.") from None
        raise Unavailable("OpenSearch is not answering. Retry shortly.") from None
    except opensearchpy.TransportError as error:
        raise _refusal(int(error.status_code), error.info) from None
    except (opensearchpy.SerializationError, msgspec.DecodeError):
        raise Unavailable("The answer from RANKLOOP_OPENSEARCH_URL is not OpenSearch's.") from None
    return answer


def _whole(answer: Json) -> Json:
    for document in answer.get("docs", ()):
        if "error" in document and cause(document) != _NO_INDEX:
            raise _Passing(cause(document))
    for part in answer.get("responses", [answer]):
        if "responses" in answer and "error" in part:
            raise _refusal(part["status"], part)
        if part.get("timed_out"):
            raise DeadlineExceeded("The search timed out in OpenSearch.")
        shards = part.get("_shards", {})
        # A write's total also counts the copies that have no node, so only a search needs all.
        lacking = "hits" in part and shards["successful"] < shards["total"]
        if lacking or shards.get("failed"):
            raise _Passing("a shard failed")
    return answer


def _refusal(status: int, answer: Any) -> Refusal:
    kind = cause(answer)
    if "maxClauseCount" in str(answer):
        return TooManyClauses()
    if may_pass(status, kind):
        return _Passing(kind)
    return FailedPrecondition(f"OpenSearch refused a request with status {status}: {kind}.")
