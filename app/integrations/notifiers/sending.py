"""One attempt to send one message. A URL may be a credential, so no failure quotes it."""

import asyncio
import ssl
from dataclasses import replace
from http import HTTPStatus

import httpx

from app.core.retries import requested_wait
from app.core.settings import is_loopback
from app.core.text import mask, one_line, shorten, storable
from app.integrations.notifiers.catalogue import secrets_of
from app.integrations.notifiers.notifier import (
    DeliveryFailure,
    Fault,
    Notification,
    Notifier,
    Post,
    Target,
)

TIMEOUT_SECONDS = 10.0
_LARGEST_REPLY = 2**18
_PASSING = (408, 409, 423, 425, 429)
_ABOUT_THE_MESSAGE = (400, 413, 422)


def send(notifier: Notifier, target: Target, message: Notification) -> DeliveryFailure | None:
    """Send a message once. Return the failure, or None if the receiver took it."""
    try:
        response, content = asyncio.run(_exchange(notifier.post(target, message)))
        failure = notifier.interpret(content, _by_status(response))
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        failure = DeliveryFailure(Fault.PASSING, _in_words(error))
    if failure is None:
        return None
    words = one_line(mask(storable(failure.reason), secrets_of(notifier, target)))
    return replace(failure, reason=f"{notifier.title} {shorten(words, 300).rstrip('.')}.")


async def _exchange(post: Post) -> tuple[httpx.Response, bytes]:
    """Post and read the reply under one deadline. httpx's own timeouts restart with every byte."""
    url, content = httpx.URL(post.url), b""
    # A proxy could not reach a receiver on this machine.
    client = httpx.AsyncClient(trust_env=not is_loopback(url.host), timeout=None)
    async with (
        client,
        asyncio.timeout(TIMEOUT_SECONDS),
        client.stream("POST", url, json=post.body, headers=post.headers) as response,
    ):
        async for chunk in response.aiter_bytes():
            if len(content := content + chunk) > _LARGEST_REPLY:
                break
    return response, content


def _by_status(response: httpx.Response) -> DeliveryFailure | None:
    status = response.status_code
    if response.is_success:
        return None
    if response.is_server_error or status in _PASSING:
        asked = requested_wait(response.headers)
        return DeliveryFailure(Fault.PASSING, f"answered {status}", asked)
    if status < HTTPStatus.BAD_REQUEST:
        reason = "redirects, and Ratchet does not follow, so that credentials stay with their host"
        return DeliveryFailure(Fault.CHANNEL, reason)
    fault = Fault.MESSAGE if status in _ABOUT_THE_MESSAGE else Fault.CHANNEL
    return DeliveryFailure(fault, f"answered {status}")


def _in_words(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"did not answer within {TIMEOUT_SECONDS:g} seconds"
    if not isinstance(error, httpx.HTTPError):
        return "cannot be reached: check the service's HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return "has a certificate that is not trusted"
    if isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return "cannot be reached"
    return "broke off its answer"
