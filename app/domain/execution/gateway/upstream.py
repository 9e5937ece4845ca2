"""Sends a request on to its provider, with a limit on the reply and a request for usage added."""

import json
import os
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from app.conversations import WireFormat, object_at, parse_body
from app.core.settings import is_loopback
from app.domain.execution.gateway.pricing import ModelCosts
from app.integrations.brains import Endpoint

# They describe one connection, and not the request or the reply.
_HOP_HEADERS = {
    "host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding",
    "expect", "proxy-authorization", "proxy-connection",
}  # fmt: skip
_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_REFUSED_AS_INVALID = (400, 422)
_OPENAI_ITSELF = re.compile(r"https://[^/]*(openai\.com|azure\.com)/")
_REASONING_MODEL = re.compile(r"(openai/)?(o\d|gpt-([5-9]|\d\d))")
_END_OF_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


class Upstream:
    """Sends one program's requests to providers, with its proxy and certificates."""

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
    """Return a transport. Unlike a client, it adds no headers and shares no cookies."""
    context = httpx.create_ssl_context()
    for file in certificates:
        with suppress(OSError, ssl.SSLError):
            context.load_verify_locations(file)
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    return httpx.HTTPTransport(verify=context, proxy=proxy, limits=limits)


@dataclass(frozen=True)
class Outgoing:
    """A request as it will go to its provider."""

    method: str
    url: str
    query: str
    headers: Mapping[str, str]
    raw: bytes
    # Empty where the body is no JSON object.
    body: dict[str, Any]
    # None where the gateway does not understand the request.
    api: WireFormat | None
    served: Endpoint | None
    # False for a request to another service, which only looked like a model's.
    is_to_model: bool

    @property
    def may_amend(self) -> bool:
        """Whether the body may change. That of a signed request may not."""
        return not self.headers.get("authorization", "").startswith("AWS4")


@dataclass(frozen=True)
class Amendment:
    """What the gateway adds to a request."""

    max_tokens: int | None = None
    asks_for_usage: bool = False


def send(
    upstream: Upstream,
    outgoing: Outgoing,
    costs: ModelCosts | None,
    max_tokens: int | None,
    has_own_limit: bool,
) -> tuple[httpx.Response, Amendment]:
    """Return the provider's reply, still open, and the amendment with which it was given."""
    if outgoing.api is None or costs is None or not outgoing.may_amend:
        return _sent(upstream, outgoing, Amendment(), costs), Amendment()
    asks = not costs.refuses_usage_option and _lacks_usage(outgoing.api, outgoing.body)
    # A limit is refused when it is above the model's own, which then bounds the cost.
    limits = [max_tokens, None] if max_tokens and not has_own_limit else [max_tokens]
    tries = [Amendment(*each) for each in product(limits, [True, False] if asks else [False])]
    while True:
        reply = _sent(upstream, outgoing, tries[0], costs)
        if reply.status_code not in _REFUSED_AS_INVALID or len(tries) == 1:
            break
        # OpenAI's newer models, under any alias, refuse max_tokens and name its successor.
        if b"max_completion_tokens" in reply.read() and not costs.refuses_max_tokens:
            costs.refuses_max_tokens = True
        else:
            tries.pop(0)
    if reply.is_success:
        costs.refuses_usage_option |= asks and not tries[0].asks_for_usage
        if max_tokens and not tries[0].max_tokens:
            costs.most_tokens = min(costs.most_tokens, max_tokens)
    return reply, tries[0]


def _sent(
    upstream: Upstream, outgoing: Outgoing, amendment: Amendment, costs: ModelCosts | None
) -> httpx.Response:
    body = outgoing.body
    if amendment.max_tokens and outgoing.api and costs:
        is_new = costs.refuses_max_tokens or _takes_new_limit(body, outgoing.url)
        body = _with_reply_limit(outgoing.api, body, amendment.max_tokens, is_new)
    if amendment.asks_for_usage:
        body = _with_usage(body)
    raw = outgoing.raw if body is outgoing.body else _encoded(body)
    url = f"{outgoing.url}?{outgoing.query}" if outgoing.query else outgoing.url
    return upstream.send(outgoing.method, url, outgoing.headers, raw)


def _with_reply_limit(
    api: WireFormat, body: dict[str, Any], tokens: int, is_new: bool
) -> dict[str, Any]:
    """Return the body with a limit on the reply, under the name that its provider reads."""
    if api is WireFormat.GEMINI:
        key = "generation_config" if "generation_config" in body else "generationConfig"
        settings = {**object_at(body, key), "maxOutputTokens": tokens}
        settings.pop("max_output_tokens", None)
        return {**body, key: settings}
    if api is WireFormat.OLLAMA:
        return {**body, "options": {**object_at(body, "options"), "num_predict": tokens}}
    if api is WireFormat.BEDROCK:
        settings = {**object_at(body, "inferenceConfig"), "maxTokens": tokens}
        return {**body, "inferenceConfig": settings}
    if api is WireFormat.OPENAI_RESPONSES:
        return {**body, "max_output_tokens": tokens}
    if given := [name for name in ("max_tokens", "max_completion_tokens") if body.get(name)]:
        return {**body, **dict.fromkeys(given, tokens)}
    return {
        **body,
        "max_completion_tokens" if is_new and "messages" in body else "max_tokens": tokens,
    }


def _takes_new_limit(body: dict[str, Any], url: str) -> bool:
    """Return whether to write max_completion_tokens, which many servers but OpenAI's ignore."""
    return bool(_OPENAI_ITSELF.match(url) or _REASONING_MODEL.match(str(body.get("model"))))


def _lacks_usage(api: WireFormat, body: dict[str, Any]) -> bool:
    """Return whether the reply will be a stream that reports no usage unless asked to."""
    is_asked = object_at(body, "stream_options").get("include_usage")
    return api is WireFormat.OPENAI_CHAT and body.get("stream") is True and not is_asked


def _with_usage(body: dict[str, Any]) -> dict[str, Any]:
    """Return the body with the option that makes a stream report its usage."""
    return {**body, "stream_options": {**object_at(body, "stream_options"), "include_usage": True}}


def _encoded(body: dict[str, Any]) -> bytes:
    """Return a body as JSON bytes."""
    return json.dumps(body, separators=(",", ":")).encode()


def without_usage_event(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Pass a stream on without the event that only reports usage.

    That event has no choices, so a program that did not ask for it would fail on `choices[0]`.
    """
    unfinished = b""
    for piece in pieces:
        *events, unfinished = _END_OF_EVENT.split(unfinished + piece)
        yield b"".join(event for event in events if not _is_only_usage(event))
    yield unfinished


def _is_only_usage(event: bytes) -> bool:
    if b"_tokens" not in event:
        return False
    chunk = parse_body(event)
    return bool(chunk.get("usage")) and not chunk.get("choices")
