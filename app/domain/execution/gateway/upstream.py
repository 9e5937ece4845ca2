"""Sends a request on to its provider, by the proxy and certificates that the agent was given."""

import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from app.core.settings import is_loopback

# They describe one connection, and not the request or the reply.
_HOP_HEADERS = {
    "host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding",
    "expect", "proxy-authorization", "proxy-connection",
}  # fmt: skip
_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Upstream:
    """The way out to providers for one program."""

    def __init__(self, variables: Mapping[str, str], timeout: float) -> None:
        given = {name.upper(): value for name, value in {**os.environ, **variables}.items()}
        self._proxies = {
            scheme: given.get(f"{scheme.upper()}_PROXY") or given.get("ALL_PROXY")
            for scheme in ("http", "https")
        }
        self._exempt = {"no": given.get("NO_PROXY", "")}
        self._certificates = tuple(filter(None, map(given.get, _CERTIFICATE_FILES)))
        # Longer than the agent's own, so that a slow answer is its timeout and no outage.
        self._timeout = httpx.Timeout(2 * timeout + 10, connect=min(10, timeout / 2)).as_dict()

    def send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> httpx.Response:
        """Return the reply once its headers have come. The caller reads and closes it."""
        passed = [
            (name.encode("latin-1"), value.encode("latin-1"))
            for name, value in headers.items()
            if name not in _HOP_HEADERS
        ]
        request = httpx.Request(
            method, url, headers=passed, content=body, extensions={"timeout": self._timeout}
        )
        target = request.url
        is_direct = is_loopback(target.host) or proxy_bypass_environment(
            target.netloc.decode(), self._exempt
        )
        proxy = None if is_direct else self._proxies.get(target.scheme)
        return _transport(proxy, self._certificates).handle_request(request)


def reply_headers(reply: httpx.Response) -> dict[str, str]:
    """Return the headers to pass back with a body that has been decompressed."""
    pairs = ((name.decode("latin-1"), value.decode("latin-1")) for name, value in reply.headers.raw)
    dropped = {*_HOP_HEADERS, "content-encoding"}
    return {name: value for name, value in pairs if name.lower() not in dropped}


@cache
def _transport(proxy: str | None, certificates: tuple[str, ...]) -> httpx.HTTPTransport:
    """A transport, unlike a client, adds no headers and keeps no cookies between programs."""
    context = httpx.create_ssl_context()
    for file in certificates:
        with suppress(OSError, ssl.SSLError):
            context.load_verify_locations(file)
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    return httpx.HTTPTransport(verify=context, proxy=proxy, limits=limits)
