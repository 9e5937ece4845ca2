"""What brains on the OpenAI and Anthropic SDKs share. The two name their errors alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import httpx2

from app.conversations.usage import Usage
from app.core.errors import Unavailable
from app.core.text import mask, shorten
from app.integrations.brains.capped_client import Overrun
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Busy, Message, Reply
from app.integrations.retry_after import retry_after

_PASSING_STATUSES = (408, 409, 429)
_MOST_TOKENS = 10**9


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    seed: int
    timeout: float
    max_tokens: int
    parameters: dict[str, Any] | None


class SdkChat(ABC):
    sdk: ModuleType

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @abstractmethod
    def _list_models(self) -> None: ...

    @abstractmethod
    def _complete(self, request: Request) -> Reply: ...

    def check(self) -> None:
        try:
            self._list_models()
        except (self.sdk.APIConnectionError, self.sdk.AuthenticationError) as error:
            if not isinstance(error.__cause__, Overrun):
                raise self._unavailable(error) from None
        # Other errors prove nothing: many servers that chat well do not list their models.
        except (self.sdk.APIStatusError, Overrun):
            pass

    def ask(
        self,
        messages: Sequence[Message],
        seed: int,
        timeout: float,
        max_tokens: int | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> Reply:
        tokens = max_tokens or self.endpoint.longest_reply
        try:
            return self._complete(Request(messages, seed, timeout, tokens, parameters))
        except (self.sdk.APIError, Overrun) as error:
            if isinstance(error, Overrun) or isinstance(error.__cause__, Overrun):
                return Reply(text="", cut_off=True)
            raise self._unavailable(error) from None
        # The SDKs do not validate replies, so one of another shape fails on access.
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            return Reply(text="")

    def _reply(self, text: str, cut_off: bool, read: Any, written: Any, cached: Any) -> Reply:
        """The counts of tokens are as the server sent them, which may be anything."""
        if not (is_count(read) and is_count(written)):
            return Reply(text, cut_off, cost_usd=0.0 if self.endpoint.local else None)
        cost = self.endpoint.cost(Usage(read, written, cached if is_count(cached) else 0))
        return Reply(text, cut_off, read + written, cost)

    def _unavailable(self, error: Exception) -> Unavailable:
        address = httpx2.URL(self.endpoint.url).copy_with(userinfo=b"")
        where = f"{self.endpoint.model} at {address}"
        model = f"The model {where}"
        if isinstance(error, self.sdk.APITimeoutError):
            return Unavailable(f"{model} did not answer in time. Check that it runs.")
        if isinstance(error, self.sdk.APIConnectionError):
            return Busy(f"Cannot reach the model {where}. Start it, or correct RATCHET_MODEL_URL.")
        if isinstance(error, self.sdk.AuthenticationError):
            return Unavailable(f"{model} refused the key. Set RATCHET_MODEL_KEY.")
        detail = shorten(mask(str(error), [self.endpoint.sdk_key]), 300)
        if isinstance(error, self.sdk.PermissionDeniedError):
            return Unavailable(f"{model} refused access ({detail}). Check RATCHET_MODEL_KEY.")
        message = f"{model} failed ({detail}). Check RATCHET_MODEL."
        if isinstance(error, self.sdk.APIStatusError) and (
            error.status_code in _PASSING_STATUSES or error.status_code >= 500
        ):
            busy = Busy(message)
            busy.wait_seconds = _asked_wait(error.response.headers)
            return busy
        return Unavailable(message)


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= _MOST_TOKENS


def _asked_wait(headers: httpx2.Headers) -> float | None:
    if (milliseconds := headers.get("retry-after-ms", "")).isdecimal():
        return float(milliseconds) / 1000
    return retry_after(headers.get("retry-after"))
