"""The HTTP transport under every provider's SDK. It caps a reply's time and size, and keeps it.

The SDKs' own timeouts start anew with every byte, and they refuse a reply that lacks a field.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import httpx2

from app.core.settings import is_loopback

_LARGEST_REPLY = 4 * 2**20
_MOST_REDIRECTS = 5
_CONNECT_SECONDS = 10
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


class Overrun(Exception):
    """A reply began, and was still going at the limit on its time or size."""


@dataclass
class BrainExchange:
    """One request to a model, with what came of it on the wire."""

    deadline: float
    response: httpx2.Response | None = None
    failure: Exception | None = None


_CURRENT: ContextVar[BrainExchange] = ContextVar("exchange")


@contextmanager
def exchange(seconds: float) -> Iterator[BrainExchange]:
    """Give the requests within a deadline, and collect their outcome."""
    current = BrainExchange(time.monotonic() + seconds)
    token = _CURRENT.set(current)
    try:
        yield current
    finally:
        _CURRENT.reset(token)


class CappedTransport(httpx2.AsyncBaseTransport):
    """A transport that limits a reply's time and size.

    It blocks. Each call has an event loop of its own, and this lets the calls share connections.
    """

    def __init__(self, url: str) -> None:
        # A client that is given a transport ignores HTTP_PROXY.
        direct = httpx2.HTTPTransport() if is_loopback(httpx2.URL(url).host) else None
        self._client = httpx2.Client(transport=direct)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send an SDK's request."""
        return self.send(request.method, request.url, request.headers, await request.aread())

    def send(
        self, method: str, url: httpx2.URL, headers: httpx2.Headers, body: bytes = b""
    ) -> httpx2.Response:
        """Send a request, and record its outcome in the current exchange."""
        current = _CURRENT.get()
        seconds = max(current.deadline - time.monotonic(), 0.1)
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        request = self._client.build_request(
            method, url, headers=headers, content=body, timeout=timeout
        )
        try:
            current.response = _read(self._follow(request), current.deadline)
        except (httpx2.HTTPError, Overrun) as failure:
            current.failure = failure
            raise
        return current.response

    def _follow(self, request: httpx2.Request) -> httpx2.Response:
        """Follow redirects within the server only, since most keys travel in custom headers."""
        response = self._client.send(request, stream=True)
        for _ in range(_MOST_REDIRECTS):
            following = response.next_request
            if following is None or following.url.netloc != request.url.netloc:
                break
            response.close()
            response = self._client.send(following, stream=True)
        return response


def _read(response: httpx2.Response, deadline: float) -> httpx2.Response:
    body = bytearray()
    try:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _LARGEST_REPLY or time.monotonic() > deadline:
                raise Overrun
    except httpx2.ReadTimeout:
        raise Overrun from None
    finally:
        response.close()
    headers = response.headers.copy()
    for name in _FRAMING_HEADERS:
        headers.pop(name, None)
    return httpx2.Response(
        response.status_code, headers=headers, content=bytes(body), request=response.request
    )
