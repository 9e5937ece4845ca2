"""Calls that an evaluation makes to a model itself."""

from collections.abc import Sequence

from app.core.model_names import ModelName, ModelProvider
from app.integrations.brains import BrainReply, Message, ModelProfile, allowance
from app.integrations.models import Models

_LONGEST_REPLY = 4096


class CappedModel:
    """Its replies have a fixed greatest length, so the most that a call can cost is known."""

    def __init__(self, models: Models, name: str) -> None:
        self._models, self.name = models, ModelName.parse(name)

    @property
    def was_reached(self) -> bool:
        return self._models.client(self.name).was_reached

    def most_usd(self, messages: Sequence[Message]) -> float | None:
        if self.name.provider is ModelProvider.LOCAL:
            return 0.0
        endpoint = self._models.endpoint(self.name)
        return allowance(endpoint, messages, _LONGEST_REPLY, float("inf")).worst_usd

    def refusal_usd(self) -> float | None:
        """A refused call is free. Saying so of a model without a price would hide that."""
        return None if self.most_usd([]) is None else 0.0

    def ask(self, messages: Sequence[Message], seed: int, timeout: float) -> BrainReply:
        longest = min(_LONGEST_REPLY, self.connect().reply_tokens)
        return self._models.client(self.name).ask(messages, seed, timeout, longest)

    def connect(self) -> ModelProfile:
        """Load the client, or a local model, so that no call is timed with that."""
        return self._models.client(self.name).profile
