"""A provider's HTTP API: retries, bounded replies, and failures in plain words."""

import json
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, Self

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from app.core import clock
from app.core.retries import LONGEST_WAIT_SECONDS, Backoff, requested_wait
from app.core.settings import is_loopback
from app.core.text import mask, one_line, shorten
from app.core.unknowns import without_none
from app.integrations.providers.failures import (
    CredentialsNeeded,
    HtmlReply,
    NotAtProvider,
    ProviderFailure,
    QueryRejected,
    RateLimited,
    ReplyTooLarge,
)

LARGEST_REPLY = 64 * 2**20
ATTEMPTS = 5
_BACKOFF = Backoff((0.5, 1, 2, 4), server_may_shorten=True)
# Rate limits are counted by the minute, so the four waits together must outlast one.
_RATE_LIMIT_BACKOFF = Backoff((5, 10, 20, 40), server_may_shorten=True)
_REQUEST_SECONDS = 60
_ACCEPTED = {"Accept": "application/json", "Accept-Encoding": "gzip"}
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_FAILURES = {
    400: QueryRejected,
    404: NotAtProvider,
    405: NotAtProvider,
    410: NotAtProvider,
    413: ReplyTooLarge,
    422: QueryRejected,
    429: RateLimited,
    501: NotAtProvider,
}


@dataclass(frozen=True)
class TimeLimit:
    """The time that a caller has for its requests. Its `wait` may raise, to end the work."""

    seconds_left: Callable[[], float]
    wait: Callable[[float], None] = time.sleep
    # It is entered with the provider's name for each request, retries included.
    watch: Callable[[str], AbstractContextManager[object]] = nullcontext

    @classmethod
    def of(cls, seconds: float) -> Self:
        """Return a limit that ends so many seconds from now."""
        deadline = time.monotonic() + seconds
        return cls(lambda: deadline - time.monotonic())

    def allows(self, seconds: float) -> bool:
        """Return whether a wait of this length fits."""
        return seconds <= LONGEST_WAIT_SECONDS and seconds < self.seconds_left()


@dataclass(frozen=True)
class ProviderReply:
    """A reply's parsed JSON and its headers."""

    body: Any
    headers: Mapping[str, str]


class _Transient(Exception):
    """A failure that may be over at the next attempt."""

    attempts = ATTEMPTS

    def __init__(self, failure: ProviderFailure, asked_seconds: float | None = None) -> None:
        self.failure, self.asked_seconds = failure, asked_seconds


class _Timeout(_Transient):
    """No answer came. Each attempt takes its whole time, so there are fewer of them."""

    attempts = 2


class ProviderApi:
    """An HTTP client for one provider. Its methods raise ProviderFailure."""

    def __init__(
        self,
        title: str,
        url: str,
        headers: dict[str, str],
        secrets: list[str],
        time_limit: TimeLimit,
    ) -> None:
        self.name = f"{title} at {url}"
        self._url = url
        # A Basic header holds the secrets in another spelling.
        self._secrets = [*secrets, headers.get("Authorization", "").rpartition(" ")[2]]
        self._time_limit = time_limit
        try:
            self._http = httpx.Client(
                headers=httpx.Headers(headers | _ACCEPTED, encoding="utf-8"),
                # A redirect could lead the credentials to another host.
                follow_redirects=False,
                # A proxy could not reach a server on this machine.
                trust_env=not _is_local(url),
                verify=_certificates(trust_env=not _is_local(url)),
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            # The cause is left out, since a proxy's URL may hold a password.
            raise ProviderFailure(
                f"Cannot reach {self.name}: the service's HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE "
                "cannot be used. A proxy must be http:// or https://."
            ) from None

    def close(self) -> None:
        """Close its connections."""
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        """Send a GET with the parameters that are not None, and return the reply's JSON."""
        return self.request("GET", path, params=without_none(query)).body

    def post(self, path: str, **body: Any) -> Any:
        """Send a POST with the fields that are not None, and return the reply's JSON."""
        return self.request("POST", path, json=without_none(body)).body

    def request(self, method: str, path: str, **options: Any) -> ProviderReply:
        """Send a request, with retries. Providers' POSTs are queries, so all are safe to repeat."""
        limit = self._time_limit
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient),
            wait=_next_wait,
            stop=lambda it: (
                it.attempt_number >= _error_of(it).attempts or not limit.allows(it.upcoming_sleep)
            ),
            sleep=limit.wait,
            reraise=True,
        )
        try:
            with limit.watch(self.name):
                return retrying(self._attempt, method, path, options)
        except _Transient as error:
            failure, asked = error.failure, error.asked_seconds
        if asked:
            message = f"{failure} It asks for a pause of {asked:,.0f} s."
            raise type(failure)(message, clock.now() + timedelta(seconds=asked))
        raise failure

    def _attempt(self, method: str, path: str, options: dict[str, Any]) -> ProviderReply:
        seconds = min(_REQUEST_SECONDS, self._time_limit.seconds_left())
        if seconds <= 0:
            raise ProviderFailure(f"The time for asking {self.name} ran out.")
        deadline = time.monotonic() + seconds
        try:
            with self._http.stream(
                method, self._url + path, timeout=seconds, **options
            ) as response:
                content = self._read(response, deadline)
        except httpx.TimeoutException:
            raise _Timeout(ProviderFailure(f"{self.name} did not answer in time.")) from None
        except httpx.RequestError as error:
            cause = self._quoted(str(error) or type(error).__name__)
            raise _Transient(ProviderFailure(f"Cannot reach {self.name}: {cause}.")) from None
        except (httpx.InvalidURL, UnicodeError):
            raise ProviderFailure(f"{self.name} gave an id or cursor that fits no URL.") from None
        if response.status_code in _TRANSIENT:
            asked = requested_wait(response.headers)
            raise _Transient(self._failure(response, path, content), asked)
        if not response.is_success:
            raise self._failure(response, path, content)
        try:
            return ProviderReply(json.loads(content), response.headers)
        except (ValueError, RecursionError):
            kind = self._quoted(response.headers.get("Content-Type", "no content type"))
            raise (HtmlReply if "html" in kind else ProviderFailure)(
                f"{self.name} answered {path} with something that is not JSON ({kind}). "
                "Check that the URL is that of its API, and that no sign-in page is in the way."
            ) from None

    def _read(self, response: httpx.Response, deadline: float) -> bytearray:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > LARGEST_REPLY:
                raise ReplyTooLarge(
                    f"{self.name} sent a reply of over {LARGEST_REPLY // 2**20} MiB."
                )
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("The reply trickles.")
        return content

    def _failure(self, response: httpx.Response, path: str, content: bytearray) -> ProviderFailure:
        status = response.status_code
        if status in (401, 403):
            # Its own words are left out, since they often quote a part of the key.
            return CredentialsNeeded(f"{self.name} refused access ({status}).")
        if response.is_redirect:
            target = self._quoted(response.headers.get("Location", "").partition("?")[0])
            return ProviderFailure(
                f"{self.name} redirects to {target or 'nowhere'}. Ratchet follows no redirect, "
                "so that credentials stay with their host. Change the connection's URL."
            )
        is_page = "html" in response.headers.get("Content-Type", "")
        words = "" if is_page else self._quoted(content[:100_000].decode(errors="replace"))
        message = f"{self.name} answered {path} with {status}{f': {words}' if words else ''}."
        return _FAILURES.get(status, ProviderFailure)(message)

    def _quoted(self, text: str) -> str:
        return shorten(one_line(mask(text, self._secrets)), 200).rstrip(".")


def delay(attempt: int, asked: float | None, is_limited: bool) -> float:
    """Return the seconds to wait after a failed attempt."""
    return (_RATE_LIMIT_BACKOFF if is_limited else _BACKOFF).seconds(attempt, asked)


def _error_of(state: RetryCallState) -> _Transient:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _Transient)
    return error


def _next_wait(state: RetryCallState) -> float:
    error = _error_of(state)
    return delay(state.attempt_number, error.asked_seconds, isinstance(error.failure, RateLimited))


@cache
def _certificates(trust_env: bool) -> ssl.SSLContext:
    """Return a shared SSL context, since loading one takes longer than a request."""
    return httpx.create_ssl_context(trust_env=trust_env)


def _is_local(url: str) -> bool:
    return is_loopback(httpx.URL(url).host)
