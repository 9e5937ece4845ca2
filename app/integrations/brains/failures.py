"""Names the cause of a failed request to a model, and the step that mends it."""

import httpx2
from pydantic_ai import exceptions as ai

from app.conversations import FailureKind, ProviderError, kind_of, status_of
from app.core.errors import BillingRefused, RatchetError, Unavailable
from app.core.retries import requested_wait
from app.core.text import mask, shorten
from app.integrations.brains.endpoint import Endpoint, key_step, url_step
from app.integrations.brains.reply import Busy, RequestRefused, Unreachable


def no_reply(endpoint: Endpoint, failure: Exception) -> Unavailable:
    """Return the error for a request that got no reply."""
    model = endpoint.title
    if isinstance(failure, httpx2.ReadTimeout | httpx2.WriteTimeout | httpx2.PoolTimeout):
        return Unavailable(f"The model {model} did not answer in time. Check that it runs.")
    if isinstance(failure, httpx2.LocalProtocolError):
        again = key_step(endpoint.setting, "Set it again")
        return Unavailable(f"The key for {model} is not fit to send. {again}.")
    is_absent = isinstance(failure, httpx2.ConnectError | httpx2.ConnectTimeout)
    return (Unreachable if is_absent else Busy)(
        f"Cannot reach the model {model}. Start it, or "
        f"{url_step(endpoint.setting, 'correct its URL')}."
    )


def not_sent(endpoint: Endpoint, raised: Exception | None) -> Unavailable:
    """Return the error for a request that the provider's SDK would not make."""
    detail = _detail(endpoint, str(raised))
    return RequestRefused(f"Ratchet cannot send this to {endpoint.title} ({detail}).")


def not_a_model(endpoint: Endpoint) -> Unavailable:
    """Return the error for a server whose reply is in no format of a model."""
    return Unavailable(
        f"The server of {endpoint.title} answered without any text in its API's format. "
        f"Check that {url_step(endpoint.setting, 'its URL')} is that of its chat API."
    )


def refusal(
    endpoint: Endpoint, response: httpx2.Response, error: ProviderError, raised: Exception | None
) -> RatchetError:
    """Return the error for a reply that reports one. `raised` is pydantic-ai's reading of it."""
    kind, status = kind_of(response.status_code, error), status_of(response.status_code, error)
    model, setting = f"The model {endpoint.title}", endpoint.setting
    detail = f"{status}: {_detail(endpoint, error.message)}"
    if kind is FailureKind.BILLING or isinstance(raised, ai.ModelQuotaExceededError):
        return BillingRefused(
            f"{model} refused for lack of credit or quota ({detail}). Check the account's billing."
        )
    if kind is FailureKind.ACCESS:
        # A 403 may also be about the model or the region.
        if status == 403:
            return Unavailable(
                f"{model} refused access ({detail}). {key_step(setting, 'Check its key')}."
            )
        return Unavailable(f"{model} refused the key. {key_step(setting, 'Set another key')}.")
    if response.is_redirect:
        return Unavailable(
            f"{model} redirects to another server, which does not get its key. "
            f"{url_step(setting, 'Correct its URL')}."
        )
    if kind is FailureKind.OUTAGE:
        busy = Busy(f"{model} failed ({detail}). Try again later, or choose another model.")
        busy.wait_seconds = _asked_wait(response.headers, raised)
        return busy
    if kind is FailureKind.NOT_FOUND:
        return RequestRefused(
            f"{model} was not found ({detail}). Check the model's name and "
            f"{url_step(setting, 'its URL')}."
        )
    return RequestRefused(f"{model} refused the request ({detail}). Check the model's name.")


def _detail(endpoint: Endpoint, text: str) -> str:
    return shorten(" ".join(mask(text, [endpoint.key or ""]).split()), 300)


def _asked_wait(headers: httpx2.Headers, raised: Exception | None) -> float | None:
    if (seconds := requested_wait(headers)) is not None:
        return seconds
    # Gemini names the wait in the body.
    return raised.retry_after if isinstance(raised, ai.ModelAPIError) else None
