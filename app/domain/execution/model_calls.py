"""Calls that an evaluation makes to a model itself, and the price of those that an agent makes."""

import threading
from collections.abc import Sequence

from app.conversations.usage import Usage as Counts
from app.core.model_names import ModelName, Provider
from app.integrations.brains.allowance import allowance
from app.integrations.brains.catalogue import connect
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.prices import cost_of, stated_prices
from app.integrations.brains.reply import Brain, Message, Reply
from app.integrations.models import Models
from app.integrations.runners.usage import Usage

_LONGEST_REPLY = 4096
_CONNECTING = threading.Lock()


class CappedModel:
    """Its replies have a fixed greatest length, so the most that a call can cost is known."""

    def __init__(self, models: Models, name: str) -> None:
        self._models, self._name = models, ModelName.parse(name)
        self._connection: tuple[Endpoint, Brain] | None = None

    def most_usd(self, messages: Sequence[Message]) -> float | None:
        if self._name.provider is Provider.LOCAL:
            return 0.0
        return allowance(self.connect()[0], messages, _LONGEST_REPLY, float("inf")).worst_usd

    def refusal_usd(self) -> float | None:
        """A refused call is free. Saying so of a model without a price would hide that."""
        return None if self.most_usd([]) is None else 0.0

    def ask(self, messages: Sequence[Message], seed: int, timeout: float) -> Reply:
        endpoint, client = self.connect()
        return client.ask(messages, seed, timeout, min(_LONGEST_REPLY, endpoint.longest_reply))

    def connect(self) -> tuple[Endpoint, Brain]:
        with _CONNECTING:
            if self._connection is None:
                endpoint = self._models.endpoint(self._name)
                self._connection = endpoint, connect(endpoint)
            return self._connection


def tokens_of(calls: Sequence[Usage]) -> int | None:
    """Unknown unless that of each call is known."""
    known = [call.tokens for call in calls if call.tokens is not None]
    return sum(known) if calls and len(known) == len(calls) else None


def usd_of(calls: Sequence[Usage], models: Models, given: Endpoint | None) -> float | None:
    """`given` is the model that Ratchet gave the agent, if any."""
    costs = [_usd(call, models, given) for call in calls]
    return sum(filter(None, costs), 0.0) if calls and None not in costs else None


def _usd(call: Usage, models: Models, given: Endpoint | None) -> float | None:
    if call.input_tokens is None or call.output_tokens is None:
        return None
    usage = Counts(call.input_tokens, call.output_tokens)
    if given and (given.local or call.model in (None, given.model)):
        return given.cost(usage)
    if call.model is None:
        return None
    for name, price in stated_prices(models.hosted.prices).items():
        if call.model in (name, name.partition(":")[2]):
            return price.cost(usage)
    return cost_of(call.model, usage, given.url if given else None)
