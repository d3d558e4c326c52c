"""Posting to a remote model, and turning each way that it can fail into a refusal."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import httpx
import msgspec

from rankloop_common.errors import (
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    Refusal,
    ResourceExhausted,
    Unavailable,
)
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.interface import RerankingUnavailable
from rankloop_ranking.models.settings import Endpoint, RerankerEndpoint
from rankloop_ranking.models.workers import Workers

log = logging.getLogger(__name__)
# httpx logs each request's URL, whose query may hold a key.
logging.getLogger("httpx").setLevel(logging.WARNING)

T = TypeVar("T")

LARGEST_REPLY_BYTES = 64 * 2**20
LONGEST_WAIT_SECONDS = 300.0
CONNECT_SECONDS = 3.0

REFUSALS: dict[int, type[Refusal]] = {
    401: FailedPrecondition,
    403: FailedPrecondition,
    404: FailedPrecondition,
    408: DeadlineExceeded,
    412: FailedPrecondition,
    429: ResourceExhausted,
    499: Cancelled,
    502: Unavailable,
    503: Unavailable,
    504: DeadlineExceeded,
}


class Connection:
    """Messages give the model's name and never the URL or a reply's text, which may echo a key."""

    def __init__(self, name: str, endpoint: Endpoint, queue_limit: int) -> None:
        self.name, self._endpoint = name, endpoint
        self._client = httpx.Client(limits=httpx.Limits(max_connections=None))
        self._workers = Workers(endpoint.concurrency, max(1, queue_limit // endpoint.batch_size))

    def in_batches(
        self, send: Callable[[Sequence[str]], T], texts: Sequence[str], caller: Caller
    ) -> list[T]:
        """Requests are sent by other threads, so even one that hangs can't hold up its caller."""
        size = self._endpoint.batch_size
        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        return self._workers.map(send, batches, caller)

    def post(self, body: object, reply: type[T], caller: Caller) -> T:
        try:
            return msgspec.json.decode(self._exchange(body, caller), type=reply)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if caller.seconds_left <= 0:
                raise DeadlineExceeded(self._says("did not answer in time")) from None
            raise Unavailable(self._says(f"can't be reached ({type(error).__name__})")) from None
        except httpx.TimeoutException:
            raise DeadlineExceeded(self._says("did not answer in time")) from None
        except httpx.HTTPError as error:
            raise self.nonsense(f"broke off ({type(error).__name__})") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self.nonsense(f"did not answer in the {self._endpoint.api} style") from None

    def nonsense(self, what: str) -> Refusal:
        """The refusal for a failure that has no code of its own."""
        log.warning("%s", self._says(what))
        if isinstance(self._endpoint, RerankerEndpoint):
            return RerankingUnavailable()
        return Unavailable(self._says(what))

    def close(self) -> None:
        self._workers.close()
        self._client.close()

    def _exchange(self, body: object, caller: Caller) -> bytearray:
        seconds = min(max(caller.seconds_left, 0.001), LONGEST_WAIT_SECONDS)
        with self._client.stream(
            "POST",
            str(self._endpoint.url),
            json=body,
            headers=self._credential(),
            timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        ) as response:
            if response.status_code != 200:
                what = f"answered HTTP {response.status_code}"
                refusal = REFUSALS.get(response.status_code)
                raise refusal(self._says(what)) if refusal else self.nonsense(what)
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LARGEST_REPLY_BYTES:
                    raise self.nonsense("answered too much")
                if caller.seconds_left <= 0:
                    raise DeadlineExceeded(self._says("did not answer in time"))
            return content

    def _credential(self) -> dict[bytes, bytes]:
        """Read for each request, so that a key in a file can be rotated."""
        given, file = self._endpoint.api_key, self._endpoint.api_key_file
        try:
            key = file.read_bytes() if file else given and given.get_secret_value().encode()
        except OSError:
            raise FailedPrecondition(self._says("has an api_key_file that can't be read")) from None
        return {b"authorization": b"Bearer " + key.strip()} if key else {}

    def _says(self, what: str) -> str:
        return f"The endpoint of the model {self.name} {what}."
