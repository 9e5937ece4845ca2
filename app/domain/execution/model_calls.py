"""Calls that an evaluation makes to a model itself."""

import threading
from collections.abc import Sequence

from app.core.model_names import ModelName, Provider
from app.integrations.brains.allowance import allowance
from app.integrations.brains.catalogue import connect
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Brain, Message, Reply
from app.integrations.models import Models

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
