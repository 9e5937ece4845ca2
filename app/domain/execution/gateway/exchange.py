"""One request of a program to a model: it is reserved, sent on, passed back and charged."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import httpx

from app.conversations import (
    FailureKind,
    ModelReply,
    ModelRequest,
    ProviderError,
    decode_error,
    decode_reply,
    decode_request,
    kind_of,
)
from app.core.errors import BillingRefused, RatchetError
from app.core.retries import requested_wait
from app.core.text import shorten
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
    allow_unpriced_request,
)
from app.integrations.runners import Response, json_response

_STREAM_PATH = re.compile(r":stream\w+$|-stream$")
_STREAM_TYPES = ("event-stream", "ndjson", "eventstream")
# What is kept of a stream to decode it. Its usage is in its first and last events.
_LONGEST_STREAM = 32 * 2**20
_HINTS = {
    "/responses": " The server may lack the Responses API: have the agent use chat completions.",
}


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
        self._started = time.monotonic()
        # The number of its step in the recording.
        self.number = 0
        self.has_failed = True

    def reply(self, is_whole: bool = False) -> Response:
        """Return the provider's reply, or a refusal if the task cannot pay for the request.

        With `is_whole`, a stream too is read to its end first.
        """
        with ExitStack() as in_flight:
            if self._out.is_to_model:
                self.number = in_flight.enter_context(self._recording.request(self._out.raw))
                if not self._recording.admits(self._request):
                    return refusal(400, "Ratchet ended this run.")
                if not self._reserve():
                    return refusal(402, "Ratchet stopped this request before it was paid for.")
                in_flight.callback(self._release)
            try:
                reply = in_flight.enter_context(closing(self._send()))
                if is_whole or not (reply.is_success and self._is_stream(reply)):
                    self._settle(reply, content := reply.read())
                    if self._amendment.asks_for_usage and reply.is_success:
                        content = b"".join(without_usage_event([content]))
                    return Response(reply.status_code, content, reply_headers(reply))
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
                self._broke_off(error, b"")
                return refusal(502, f"Ratchet's gateway cannot reach {self._address}: {error}")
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
        self.has_failed = bool(reply.error) or not http.is_success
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
        self._recording.add(self.number, step, failure, is_shown=not self._is_free)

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


def refusal(status: int, message: str) -> Response:
    """Return an error in the form that providers' SDKs read."""
    return json_response(status, {"error": {"message": message}})
