"""Prices of models, the most that a request can cost, and the reply limit that fits a budget."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from app.conversations import ModelRequest, Usage, WireFormat, object_at, objects, string, tokens
from app.domain.execution.gateway.routing import base_of
from app.domain.tasks import Funds, TaskRun, asked_price
from app.integrations.brains import Endpoint, Price, cost_of, stated_prices
from app.integrations.models import Models

# The longest reply of any model, where a request sets no limit.
_LONGEST_REPLY = 128_000
# A limit that few replies reach, and one below which none is worth paying for.
_AMPLE_REPLY, _SHORTEST_REPLY = 8192, 64
# Input sizes at which prices are read: within the first tier of every provider, and past the last.
_SHORT_INPUT, _LONG_INPUT = 100_000, 1_000_000
_ATTACHMENT = re.compile(rb'[A-Za-z0-9+/=_-]{4000,}|"(image_url|file_id|fileUri|file_uri)"')
_TOKENS_AN_ATTACHMENT, _ATTACHMENT_BYTES_A_TOKEN = 5000, 10
# These refer to input that the provider has stored.
_STORED_INPUT = ("previous_response_id", "conversation", "cachedContent", "cached_content")
# OpenAI runs these tools, and bills them apart from the usage that it reports.
_UNREPORTED_TOOLS = ("image_generation", "code_interpreter")


@dataclass(frozen=True)
class Grant:
    """What is set aside for a request, and the limit on its reply if it needs a new one."""

    usd: float
    max_tokens: int | None = None
    # Whether that limit took all the money that was left.
    is_last: bool = False


class ModelCosts:
    """The price of one model, and the extremes of its requests so far in a task."""

    def __init__(self, cost: Callable[[Usage], float | None]) -> None:
        self.cost = cost
        self.is_priced = cost(Usage(1, 1)) is not None
        self.highest_usd = 0.0
        self.longest_reply = self.longest_exchange = 0
        # Lowered when the provider refuses a higher limit on the reply.
        self.most_tokens = _LONGEST_REPLY
        self.refuses_usage_option = self.refuses_max_tokens = False
        self._rates: dict[tuple[int, str, bool], tuple[float, float]] = {}

    def learn(self, usage: Usage, cost_usd: float | None) -> None:
        """Update the extremes with a finished request."""
        self.highest_usd = max(self.highest_usd, cost_usd or 0)
        self.longest_reply = max(self.longest_reply, usage.output_tokens)
        self.longest_exchange = max(self.longest_exchange, usage.tokens)

    def rates(self, input_tokens: int, tier: str, caches_long: bool) -> tuple[float, float]:
        """Return the highest prices of one token of input, and of one of output."""
        key = (
            (size := _SHORT_INPUT if input_tokens <= _SHORT_INPUT else _LONG_INPUT),
            tier,
            caches_long,
        )
        if key not in self._rates:
            plain, stored, answered = (
                self.cost(usage) or 0
                for usage in (
                    Usage(size, 0, service_tier=tier),
                    Usage(size, 0, 0, size, size * caches_long, service_tier=tier),
                    Usage(size, size, service_tier=tier),
                )
            )
            self._rates[key] = max(plain, stored) / size, (answered - plain) / size
        return self._rates[key]


class CostBound:
    """The highest cost of one request, for any limit on its reply."""

    def __init__(
        self, costs: ModelCosts, request: ModelRequest, body: dict[str, Any], raw: bytes
    ) -> None:
        self._costs = costs
        read = _most_input_tokens(raw)
        read += costs.longest_exchange if any(map(body.get, _STORED_INPUT)) else 0
        tier = "priority" if string(body.get("service_tier")) == "priority" else ""
        input_rate, output_rate = costs.rates(read, tier, b'"1h"' in raw)
        self._input_usd, self._usd_a_token = read * input_rate, output_rate * request.choices
        self._most_tokens = request.max_tokens or costs.most_tokens
        # Anthropic refuses a limit that is not above the budget for thinking.
        thinking = tokens(object_at(body, "thinking"), "budget_tokens")
        self._fewest_tokens = max(costs.longest_reply, thinking + _SHORTEST_REPLY)

    def usd(self, reply_tokens: int) -> float:
        """Return the most that the request costs with a reply of this length."""
        return self._input_usd + self._usd_a_token * reply_tokens

    def grant(self, funds: Funds, may_limit: bool) -> Grant | None:
        """Return what the request gets, or None if it cannot be paid for now.

        A request goes unchanged while its share of the funds pays for the longest reply. Otherwise
        it gets an ample limit, so that others can run beside it. The last ones run alone.
        """
        # The highest so far covers costs that a request does not show, such as hosted tools.
        highest = self._costs.highest_usd
        worst = max(self.usd(self._most_tokens), highest)
        ample = max(_AMPLE_REPLY, 2 * self._fewest_tokens)
        if worst <= funds.share:
            return Grant(worst)
        if may_limit and highest <= funds.share and self._tokens_for(funds.share) >= ample:
            return Grant(funds.share, self._tokens_for(funds.share))
        # The longest reply of a dear model would take the money of all the others.
        usd = max(self.usd(ample), highest)
        if may_limit and funds.share < usd < worst and 2 * usd <= funds.left:
            return Grant(usd, self._tokens_for(usd))
        if worst <= funds.left:
            return Grant(worst)
        is_enough = highest <= funds.left and self._tokens_for(funds.left) >= self._fewest_tokens
        if may_limit and is_enough and not funds.may_grow:
            return Grant(funds.left, self._tokens_for(funds.left), is_last=True)
        return None

    def _tokens_for(self, usd: float) -> int:
        return int((usd - self._input_usd) / self._usd_a_token) if self._usd_a_token > 0 else 0


def has_unreported_cost(body: dict[str, Any]) -> bool:
    """Return whether a request may cost more than its reply's usage will show."""
    # The reply to a request in the background comes before the model has run.
    is_deferred = body.get("background") is True and body.get("stream") is not True
    tools = objects(body.get("tools"))
    return is_deferred or any(tool.get("type") in _UNREPORTED_TOOLS for tool in tools)


def _most_input_tokens(raw: bytes) -> int:
    """Return the most tokens in a request: one a byte, and an estimate for attachments."""
    if not any(word in raw for word in (b"base64", b"nline", b"image", b"file")):
        return len(raw)
    sizes = [len(found[0]) for found in _ATTACHMENT.finditer(raw)]
    attached = sum(max(size // _ATTACHMENT_BYTES_A_TOKEN, _TOKENS_AN_ATTACHMENT) for size in sizes)
    return len(raw) - sum(sizes) + attached


class Providers:
    """The prices of the models that a task has called, and the servers that have answered."""

    def __init__(self, task: TaskRun, models: Models) -> None:
        self.task, self._models = task, models
        self._costs: dict[tuple[str, str], ModelCosts] = {}
        self._bases: tuple[str, ...] = ()
        self._answered: set[str] = set()
        self._lock = threading.Lock()

    def knows(self, url: str) -> bool:
        """Return whether a model has answered under the same base URL."""
        return url.startswith(self._bases)

    def has_answered(self, url: str) -> bool:
        """Return whether a model has answered at this URL's host."""
        return urlsplit(url).netloc in self._answered

    def note_answer(self, url: str) -> None:
        """Remember that a model has answered at this URL."""
        with self._lock:
            self._answered.add(urlsplit(url).netloc)
            if (base := base_of(url)) and base not in self._bases:
                self._bases += (base,)

    def costs(
        self, api: WireFormat, model: str | None, url: str, served: Endpoint | None
    ) -> ModelCosts:
        """Return a model's price. Raises NeedsInput where a person must first give one."""
        name = model or (served.model if served else "")
        key = urlsplit(url).netloc, name
        with self._lock:
            if key not in self._costs:
                if served and (served.local or name == served.model):
                    costs = ModelCosts(served.cost)
                else:
                    costs = ModelCosts(partial(self.cost, name, url=url, api=api))
                if not costs.is_priced and (price := asked_price(self.task, name, url)):
                    costs = ModelCosts(price.cost)
                self._costs[key] = costs
            return self._costs[key]

    def cost(
        self, model: str, usage: Usage, url: str | None = None, api: WireFormat | None = None
    ) -> float | None:
        """Return the cost at the price that the user stated for a model, or else at list price."""
        if usage.billed_usd is None and (price := self.stated_price(model)):
            return price.cost(usage)
        # The list tells the maker of a chat model by its name, but not that of an embedding model.
        return cost_of(
            f"openai:{model}" if api is WireFormat.OPENAI_EMBEDDINGS else model, usage, url
        )

    def stated_price(self, model: str) -> Price | None:
        """Return the price that the user gave for a model, if any."""
        stated = stated_prices(self._models.hosted.prices).items()
        return next(
            (price for name, price in stated if model in (name, name.partition(":")[2])), None
        )
