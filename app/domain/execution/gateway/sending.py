"""Sends a request to its provider with the gateway's amendments, and drops any that it refuses."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import httpx

from app.conversations import WireFormat
from app.domain.execution.gateway import amendments
from app.domain.execution.gateway.estimates import ModelCosts
from app.domain.execution.gateway.upstream import Upstream
from app.integrations.brains import Endpoint

_REFUSED_AS_INVALID = (400, 422)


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
        """A signature covers the body, so a signed request must stay as it is."""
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
    asks = not costs.refuses_usage_option and amendments.lacks_usage(outgoing.api, outgoing.body)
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
        is_new = costs.refuses_max_tokens or amendments.takes_new_limit(body, outgoing.url)
        body = amendments.with_reply_limit(outgoing.api, body, amendment.max_tokens, is_new)
    if amendment.asks_for_usage:
        body = amendments.with_usage(body)
    raw = outgoing.raw if body is outgoing.body else amendments.encoded(body)
    url = f"{outgoing.url}?{outgoing.query}" if outgoing.query else outgoing.url
    return upstream.send(outgoing.method, url, outgoing.headers, raw)
