"""A brain behind any OpenAI-compatible chat endpoint, local models included."""

from contextlib import suppress

import httpx
import openai

from app.core.errors import Unavailable
from app.core.text import mask, shorten
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Busy, Reply

# Hosted models may reason at length first. A small local one that runs on is only rambling.
_HOSTED_TOKENS = 16_000
_LOCAL_TOKENS = 300


class OpenAIChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = openai.OpenAI(base_url=endpoint.url, api_key=endpoint.sdk_key, max_retries=0)

    def check(self) -> None:
        # Other errors prove nothing: many servers that chat well do not list their models.
        with suppress(openai.APIStatusError):
            try:
                self._client.with_options(timeout=10, max_retries=1).models.with_raw_response.list()
            except (openai.APIConnectionError, openai.AuthenticationError) as error:
                raise self._unavailable(error) from None

    def ask(self, prompt: str, seed: int, timeout: float) -> Reply:
        local = self._endpoint.local
        try:
            completion = self._client.chat.completions.create(
                model=self._endpoint.model,
                messages=[{"role": "user", "content": prompt}],
                max_completion_tokens=_LOCAL_TOKENS if local else _HOSTED_TOKENS,
                seed=seed if local else openai.omit,
                timeout=timeout,
            )
            choice = completion.choices[0]
            return Reply(
                text=str(choice.message.content or ""),
                cut_off=choice.finish_reason == "length",
            )
        except openai.OpenAIError as error:
            raise self._unavailable(error) from None
        # The SDK does not validate replies, so one of another shape fails on access.
        except (AttributeError, LookupError, TypeError, ValueError):
            return Reply(text="")

    def _unavailable(self, error: openai.OpenAIError) -> Unavailable:
        where = f"{self._endpoint.model} at {httpx.URL(self._endpoint.url).copy_with(userinfo=b'')}"
        if isinstance(error, openai.APITimeoutError):
            return Unavailable(f"The model {where} did not answer in time. Check that it runs.")
        if isinstance(error, openai.APIConnectionError):
            return Busy(f"Cannot reach the model {where}. Start it, or correct RATCHET_MODEL_URL.")
        if isinstance(error, openai.AuthenticationError):
            return Unavailable(f"The model {where} refused the key. Set RATCHET_MODEL_KEY.")
        detail = shorten(mask(str(error), [self._endpoint.sdk_key]), 300)
        if isinstance(error, openai.PermissionDeniedError):
            return Unavailable(
                f"The model {where} refused access ({detail}). Check RATCHET_MODEL_KEY."
            )
        kind = (
            Busy
            if isinstance(error, openai.RateLimitError | openai.InternalServerError)
            else Unavailable
        )
        return kind(f"The model {where} failed ({detail}). Check RATCHET_MODEL.")
