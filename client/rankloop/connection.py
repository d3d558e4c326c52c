"""HTTP calls to the gateway, with JSON in and out and errors as exceptions."""

import ipaddress
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from rankloop import errors
from rankloop.credentials import Credentials

T = TypeVar("T")

CONNECT_SECONDS = 5.0
SLOW_CALL_SECONDS = 900.0
"""For calls whose work grows with their data: embedding, import, export and erasure."""


class _Page(msgspec.Struct, Generic[T]):
    data: list[T]
    next_cursor: str | None = None


class Connection:
    """Safe to share between threads, and to use after a fork."""

    def __init__(self, credentials: Credentials, timeout: float) -> None:
        self.url = _checked_url(credentials.url)
        if not (credentials.api_key.isascii() and credentials.api_key.isprintable()):
            raise errors.NotConfigured("The API key holds characters that no key has.")
        self._headers = {
            "authorization": f"Bearer {credentials.api_key}",
            "content-type": "application/json",
        }
        self._timeout = timeout
        self._pools: dict[int, httpx.Client] = {}
        self._pool()  # Its imports run now, and not in a background thread while another forks.

    def call(
        self,
        method: str,
        path: str,
        answer: type[T],
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Sends `body` as JSON, and reads the reply as an `answer`."""
        with self.stream(method, path, body, query, timeout) as response:
            content = response.read()
        try:
            return msgspec.json.decode(content or b"{}", type=answer, strict=False)
        except msgspec.DecodeError as error:
            message = f"The answer from {self.url} is not rankloop's: {error}"
            raise errors.ApiError(message, "bad_answer", response.status_code) from error

    def pages(self, path: str, item: type[T], **filters: object) -> Iterator[T]:
        """Every item of a list of the feedback API, fetched a page at a time."""
        kind: Any = _Page
        query = {**filters, "limit": 100}
        while True:
            page: _Page[T] = self.call("GET", path, kind[item], query=query)
            yield from page.data
            if not page.next_cursor:
                return
            query["cursor"] = page.next_cursor

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Iterator[httpx.Response]:
        """A successful response, whose body has not been read."""
        parameters = {
            name: value.isoformat() if isinstance(value, datetime) else str(value)
            for name, value in given(**(query or {})).items()
        }
        try:
            with self._pool().stream(
                method,
                path,
                content=None if body is None else msgspec.json.encode(body),
                params=parameters,
                timeout=httpx.Timeout(timeout or self._timeout, connect=CONNECT_SECONDS),
            ) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
            # The stream refers back to its response. That cycle would keep both bodies until the
            # collector's next full pass, which may be hundreds of megabytes away.
            response.stream = httpx.ByteStream(b"")
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise errors.Unreachable(f"No answer from rankloop at {self.url}: {cause}") from error

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _pool(self) -> httpx.Client:
        # A forked child must not talk over its parent's sockets.
        if pool := self._pools.get(os.getpid()):
            return pool
        transport = None
        if _is_loopback(self.url.host):
            # With a transport of its own, httpx leaves the environment's proxies alone. Plain
            # HTTP has no use for the certificates, which take long to load.
            transport = httpx.HTTPTransport(verify=self.url.scheme == "https")
        pool = httpx.Client(base_url=self.url, headers=self._headers, transport=transport)
        return self._pools.setdefault(os.getpid(), pool)


def given(**fields: object) -> dict[str, object]:
    """The fields that are not None, since the API takes no `null`."""
    return {name: value for name, value in fields.items() if value is not None}


def segment(name: str | int) -> str:
    """A name as one step of a path, whatever it holds."""
    if name in ("", ".", ".."):
        raise errors.BadInput(f"{name!r} can't be a name.")
    return quote(str(name), safe="")


def _checked_url(text: str) -> httpx.URL:
    problem = errors.NotConfigured("The server's address must be like http://127.0.0.1:8080.")
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise problem from error
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise problem
    return url


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _refusal(response: httpx.Response) -> errors.ApiError:
    try:
        body = msgspec.json.decode(response.read())
    except msgspec.DecodeError:
        body = None
    wait = response.headers.get("retry-after", "")
    return errors.from_answer(response.status_code, body, float(wait) if wait.isdecimal() else None)
