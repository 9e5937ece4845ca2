"""The gateway's server: each request of a program is reserved, sent on, passed back and charged."""

import re
import secrets
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import httpx

from app.conversations import (
    FailureKind,
    ModelReply,
    ModelRequest,
    ProviderError,
    api_of,
    decode_error,
    decode_reply,
    decode_request,
    kind_of,
    parse_body,
)
from app.core.errors import BillingRefused, RatchetError
from app.core.retries import requested_wait
from app.core.text import shorten
from app.domain.execution.gateway import routing
from app.domain.execution.gateway.pricing import (
    CostBound,
    Grant,
    ModelCosts,
    Providers,
    has_unreported_cost,
)
from app.domain.execution.gateway.recording import Recording, RequestFailure
from app.domain.execution.gateway.routing import is_free
from app.domain.execution.gateway.upstream import (
    Amendment,
    Outgoing,
    Upstream,
    reply_headers,
    send,
    without_usage_event,
)
from app.domain.execution.rollouts import ModelStep
from app.domain.tasks import (
    BudgetSpent,
    Funds,
    LeaseLost,
    NeedsInput,
    Reservation,
    TaskRun,
    allow_unpriced_request,
)
from app.integrations.brains import Endpoint, model_variables
from app.integrations.models import Models
from app.integrations.runners import Command, LoopbackServer, Request, Response, json_response

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_REDIRECTED = re.compile(rf"/{routing.REDIRECTED}/(https?)/(.+)")
# Shorter keys are placeholders for servers that need none, and may be ordinary words.
_SHORTEST_KEY = 16
_STREAM_PATH = re.compile(r":stream\w+$|-stream$")
_STREAM_TYPES = ("event-stream", "ndjson", "eventstream")
# What is kept of a stream to decode it. Its usage is in its first and last events.
_LONGEST_STREAM = 32 * 2**20
_HINTS = {
    "/responses": " The server may lack the Responses API: have the agent use chat completions.",
}


class Gateway:
    """One task's gateway. It listens on loopback from its first use."""

    def __init__(self, task: TaskRun, models: Models, timeout: float) -> None:
        self.task, self.timeout = task, timeout
        self.providers = Providers(task, models)
        # Keys that programs sent from settings of their own, to be masked like granted ones.
        self.seen_keys: frozenset[str] = frozenset()
        self._routes: dict[str, GatewayRoute] = {}
        self._server: LoopbackServer | None = None
        self._lock = threading.Lock()

    @contextmanager
    def connect(self, command: Command, served: Endpoint | None) -> Iterator["GatewayRoute"]:
        """Give a program an address of its own. `served` is the model that Ratchet gives it."""
        key = f"run-{secrets.token_hex(16)}"
        with self._lock:
            self._server = self._server or LoopbackServer(self._answer, checks_key=False)
            url = self._server.url
        self._routes[key] = GatewayRoute(self, command, served, url, key)
        try:
            yield self._routes[key]
        finally:
            del self._routes[key]

    def close(self) -> None:
        """Stop listening."""
        with self._lock:
            if self._server:
                self._server.close()

    def note_keys(self, keys: set[str]) -> None:
        """Remember API keys that a program sent, so that they are masked."""
        with self._lock:
            self.seen_keys |= {key for key in keys if len(key) >= _SHORTEST_KEY}

    def _answer(self, request: Request) -> Response:
        key, _, rest = request.target.removeprefix("/").partition("/")
        if route := self._routes.get(key):
            return route.answer(replace(request, target=f"/{rest}"))
        return json_response(401, {"error": {"message": "This address is no run's."}})


class GatewayRoute:
    """A program's address on the gateway. Its `command` sends its model requests there."""

    def __init__(
        self, gateway: Gateway, command: Command, served: Endpoint | None, url: str, key: str
    ) -> None:
        self._gateway, self._served, self._key = gateway, served, key
        self._upstream = Upstream(command.variables, gateway.timeout)
        self._model_urls = re.compile(routing.model_urls(command.variables))
        self._recording = Recording(gateway.task.meter())
        if served:
            # The program never holds the model's real key.
            stand_in = replace(served, url=f"{url}/{key}/v1", key=key)
            variables = {**command.variables, **model_variables(stand_in)}
            command = replace(command, variables=variables)
        self.command = routing.redirected(command, f"{url}/{key}")

    def record(self) -> Recording:
        """Start a new recording, which is charged to the call that this thread is making."""
        self._recording = Recording(self._gateway.task.meter())
        return self._recording

    def answer(self, request: Request) -> Response:
        """Pass one of the program's requests on, and return the reply."""
        try:
            outgoing = self._outgoing(request)
        except ValueError as error:
            return json_response(404, {"error": {"message": str(error)}})
        providers = self._gateway.providers
        return GatewayExchange(outgoing, self._upstream, providers, self._recording).reply()

    def _outgoing(self, request: Request) -> Outgoing:
        address, _, query = request.target.partition("?")
        headers = request.headers
        keys = {headers[name].split(" ")[-1] for name in _KEY_HEADERS if name in headers}
        redirected = _REDIRECTED.fullmatch(address)
        # A program with a URL of its own may still send the served model's stand-in key.
        served = self._served if not redirected or self._key in keys else None
        if redirected and not served:
            url = f"{redirected[1]}://{redirected[2]}"
        elif served and ".." not in address:
            path = urlsplit(f"//{redirected[2]}").path if redirected else address
            url, _, own_query = routing.served_url(served, path).partition("?")
            query, headers = "&".join(filter(None, [own_query, query])), _with_key(headers, served)
        else:
            raise ValueError("No model is served at this address.")
        path, body = urlsplit(url).path, parse_body(request.body)
        is_known = served or self._model_urls.search(url) or self._gateway.providers.knows(url)
        is_to_model = bool(is_known) or routing.looks_like_a_model_request(path, body)
        api = None
        if is_to_model:
            self._gateway.note_keys({*keys, dict(parse_qsl(query)).get("key", "")} - {self._key})
            api = api_of(path) if body and not routing.is_free(path) else None
        return Outgoing(
            request.method, url, query, headers, request.body, body, api, served, is_to_model
        )


def _with_key(headers: Mapping[str, str], served: Endpoint) -> dict[str, str]:
    """Return the headers with the served model's real key in place of the stand-in."""
    others = {name: value for name, value in headers.items() if name not in _KEY_HEADERS}
    if served.is_azure:
        others["api-key"] = served.sdk_key
    if "x-api-key" in headers:
        return {**others, "x-api-key": served.sdk_key}
    return {**others, "authorization": f"Bearer {served.sdk_key}"}


class GatewayExchange:
    """One request of a program, from its arrival to the end of its reply."""

    def __init__(
        self, outgoing: Outgoing, upstream: Upstream, providers: Providers, recording: Recording
    ) -> None:
        self._out, self._upstream = outgoing, upstream
        self._providers, self._recording = providers, recording
        parts = urlsplit(outgoing.url)
        self._path = parts.path
        self._address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._request = ModelRequest(None)
        if outgoing.api:
            self._request = decode_request(outgoing.api, outgoing.body, parts.path)
        self._is_free = outgoing.method != "POST" or is_free(parts.path)
        self._costs: ModelCosts | None = None
        self._estimate: CostBound | None = None
        self._grant = Grant(0)
        self._reservation: Reservation | None = None
        self._amendment = Amendment()
        self._number, self._started = 0, time.monotonic()

    def reply(self) -> Response:
        """Return the provider's reply, or a refusal if the task cannot pay for the request."""
        with ExitStack() as in_flight:
            if self._out.is_to_model:
                self._number = in_flight.enter_context(self._recording.request(self._out.raw))
                if not self._reserve():
                    return _refusal(402, "Ratchet stopped this request before it was paid for.")
                in_flight.callback(self._release)
            try:
                reply = in_flight.enter_context(closing(self._send()))
                if not (reply.is_success and self._is_stream(reply)):
                    self._settle(reply, reply.read())
                    return Response(reply.status_code, reply.content, reply_headers(reply))
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
                self._broke_off(error, b"")
                return _refusal(502, f"Ratchet's gateway cannot reach {self._address}: {error}")
            pieces = self._relayed(reply, in_flight.pop_all())
            # Once started, the generator settles the request even if the program has gone.
            next(pieces)
            return Response(reply.status_code, pieces, reply_headers(reply))

    def _reserve(self) -> bool:
        recording, out = self._recording, self._out
        if recording.stop:
            return False
        try:
            if out.api:
                self._costs = self._providers.costs(
                    out.api, self._request.model, out.url, out.served
                )
                self._estimate = CostBound(self._costs, self._request, out.body, out.raw)
            is_unpriced = has_unreported_cost(out.body) if out.api else not self._is_free
            if is_unpriced and not (out.served and out.served.local):
                allow_unpriced_request(self._providers.task, self._address)
            asked_at = time.monotonic()
            likely_usd = self._costs.highest_usd if self._costs else 0
            self._reservation = recording.meter.reserve(self._choose_grant, likely_usd)
        except (BudgetSpent, NeedsInput, LeaseLost, RatchetError) as stop:
            recording.stop = stop
            return False
        self._started = time.monotonic()
        recording.waited(self._started - asked_at)
        return True

    def _choose_grant(self, funds: Funds) -> float | None:
        grant = self._estimate.grant(funds, self._out.may_amend) if self._estimate else Grant(0)
        self._grant = grant or self._grant
        return grant.usd if grant else None

    def _release(self) -> None:
        """Keep what was set aside for a request that an error of the gateway left unsettled."""
        self._pay(None, None, self._grant.usd)

    def _send(self) -> httpx.Response:
        limit, has_own = self._grant.max_tokens, bool(self._request.max_tokens)
        reply, self._amendment = send(self._upstream, self._out, self._costs, limit, has_own)
        return reply

    def _is_stream(self, reply: httpx.Response) -> bool:
        """Return whether to pass the reply on as it comes: a stream, or one that is not decoded."""
        kind = reply.headers.get("content-type", "")
        is_asked = self._out.body.get("stream") is True or _STREAM_PATH.search(self._path)
        return (
            self._out.api is None or bool(is_asked) or any(each in kind for each in _STREAM_TYPES)
        )

    def _relayed(self, reply: httpx.Response, in_flight: ExitStack) -> Generator[bytes]:
        kept = bytearray()

        def arriving() -> Iterator[bytes]:
            for piece in reply.iter_bytes():
                kept.extend(piece if self._out.api else b"")
                if len(kept) > _LONGEST_STREAM:
                    del kept[_LONGEST_STREAM // 4 : _LONGEST_STREAM // 2]
                yield piece

        pieces = arriving()
        shown = without_usage_event(pieces) if self._amendment.asks_for_usage else pieces
        with in_flight:
            try:
                with suppress(GeneratorExit):
                    yield b""
                    for piece in shown:  # noqa: UP028  `yield from` would close the stream too
                        yield piece
                # The program may have stopped reading. The provider bills the rest all the same.
                for _ in pieces if self._out.api else ():
                    pass
            except httpx.HTTPError as error:
                self._broke_off(error, bytes(kept))
                raise ConnectionError from error
            self._settle(reply, bytes(kept))

    def _settle(self, http: httpx.Response, content: bytes) -> None:
        if not self._out.is_to_model:
            return
        api, failure = self._out.api, None
        reply = decode_reply(api, content) if api and http.is_success else ModelReply()
        if http.is_error:
            reply = ModelReply(error=decode_error(content))
        if reply.error:
            failure = self._failure(http, reply.error)
        elif api and http.is_success:
            self._providers.note_answer(self._out.url)
            failure = self._failure_by_limit(reply)
        is_billed = http.is_success and not self._is_free and (reply.message or not reply.error)
        self._record(reply, failure, bool(is_billed), len(content))

    def _broke_off(self, error: Exception, content: bytes) -> None:
        if not self._out.is_to_model:
            return
        unsent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
        was_sent = isinstance(error, httpx.HTTPError) and not isinstance(error, unsent)
        how = "broke off its answer" if was_sent else "cannot be reached"
        reason = f"{how} at {self._address} ({type(error).__name__}: {error})"
        is_outage = self._providers.has_answered(self._out.url)
        failure = RequestFailure(FailureKind.OUTAGE, reason, self._started, is_outage=is_outage)
        partial = decode_reply(self._out.api, content) if self._out.api else ModelReply()
        reply = replace(partial, usage=None, error=ProviderError(f"The model {reason}"))
        self._record(reply, failure, was_sent and not self._is_free, len(content))

    def _failure(self, http: httpx.Response, error: ProviderError) -> RequestFailure:
        kind, status = kind_of(http.status_code, error), error.status or http.status_code
        said = f"{status} at {self._address}: {shorten(error.message, 300)}"
        reason = f"answered {said}"
        if kind is FailureKind.BILLING:
            self._recording.stop = BillingRefused(
                f"The agent's provider refuses its requests for billing reasons, with {said} "
                "Add credit or raise the quota there, and start again."
            )
        elif kind is FailureKind.ACCESS:
            reason = f"refused the API key, with {said}"
        elif kind is FailureKind.NOT_FOUND:
            reason += "".join(hint for end, hint in _HINTS.items() if self._path.endswith(end))
        wait = requested_wait(http.headers)
        return RequestFailure(kind, reason, self._started, wait, kind is FailureKind.OUTAGE)

    def _failure_by_limit(self, reply: ModelReply) -> RequestFailure | None:
        """Return a failure if the gateway's own limit cut the reply off."""
        limit = self._amendment.max_tokens
        if not (limit and reply.is_cut_off) or (
            reply.usage and reply.usage.output_tokens < limit / 2
        ):
            return None
        if self._grant.is_last:
            self._recording.stop = self._recording.meter.spent()
        return RequestFailure(FailureKind.OUTAGE, "was cut off at the limit on cost", self._started)

    def _record(
        self, reply: ModelReply, failure: RequestFailure | None, is_billed: bool, reply_bytes: int
    ) -> None:
        served, usage, held_usd = self._out.served, reply.usage, 0.0
        cost = None if is_billed and not (served and served.local) else 0.0
        if usage and self._costs:
            cost = self._cost(reply, self._costs)
            self._costs.learn(usage, cost)
        elif is_billed and self._estimate:
            # Without usage the cost stays unknown, and the most that it can be counts as spent.
            held_usd = min(self._estimate.usd(reply_bytes), self._grant.usd)
        self._pay(usage.tokens if usage else None, cost, held_usd)
        step = ModelStep(
            self._request, reply, self._address, time.monotonic() - self._started, cost
        )
        self._recording.add(self._number, step, failure, is_shown=not self._is_free)

    def _cost(self, reply: ModelReply, costs: ModelCosts) -> float | None:
        """Return a reply's cost by the model that answered, which a router may have chosen."""
        assert reply.usage
        asked, served = self._request.model or "", self._out.served
        is_fixed = self._providers.stated_price(asked) or (
            served and (served.local or served.price)
        )
        if reply.model and reply.model != asked and not is_fixed:
            cost = self._providers.cost(reply.model, reply.usage, self._out.url, self._out.api)
            if cost is not None:
                return cost
        return costs.cost(reply.usage)

    def _pay(self, tokens: int | None, cost_usd: float | None, held_usd: float) -> None:
        reservation, self._reservation = self._reservation, None
        if reservation:
            self._recording.meter.pay(reservation, tokens, cost_usd, held_usd)


def _refusal(status: int, message: str) -> Response:
    return json_response(status, {"error": {"message": message}})
