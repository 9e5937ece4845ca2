"""Tells what a provider's error means for the caller: wait, pay, mend the key, or the request."""

import re
from enum import StrEnum

from app.conversations.messages import ProviderError

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)"
    r"|billing_(error|disabled|not_active|hard_limit)|budget (has been )?exceeded"
    r"|credit[_ ]balance[_ ](is too low|exhausted)|(spend|usage)_limit_(exceeded|reached)"
    r"|exceeded_current_quota|specified [\w ]{0,20}usage limits|enable billing",
    re.IGNORECASE,
)
# Gemini and xAI refuse a key with the status 400.
_BAD_KEY = re.compile(
    r"(invalid|incorrect|expired|missing)[\w -]{0,12}(api[_ -]?key|security token)"
    r"|(api[_ -]?key|security token)[\w ]{0,30}(not valid|invalid|expired)|authentication_error",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    r"overloaded|rate.?limit|server_error|api_error|unavailable|resource_exhausted|timeout",
    re.IGNORECASE,
)
# Bedrock answers 424 when the model behind it fails.
_TRANSIENT_STATUSES = (408, 409, 424, 429)
_NOT_FOUND_STATUSES = (404, 405, 501)


class FailureKind(StrEnum):
    """The cause of a provider's error."""

    OUTAGE = "outage"
    BILLING = "billing"
    ACCESS = "access"
    # The path or the model does not exist there.
    NOT_FOUND = "not_found"
    # The request itself is at fault, as when it is longer than the model's context.
    BAD_REQUEST = "bad_request"


def status_of(http_status: int, error: ProviderError) -> int:
    """Return an error's status. One inside a successful reply is by default an outage."""
    if http_status >= 300:
        return http_status
    is_callers = "invalid" in error.code and not _TRANSIENT.search(_words(error))
    return error.status or (400 if is_callers else 503)


def kind_of(http_status: int, error: ProviderError) -> FailureKind:
    """Classify an error, whether an agent's request met it or Ratchet's own."""
    status, words = status_of(http_status, error), _words(error)
    if status == 402 or _NO_CREDIT.search(words):
        return FailureKind.BILLING
    if status in _TRANSIENT_STATUSES or (status >= 500 and status not in _NOT_FOUND_STATUSES):
        return FailureKind.OUTAGE
    if status in (401, 403) or _BAD_KEY.search(words):
        return FailureKind.ACCESS
    return FailureKind.NOT_FOUND if status in _NOT_FOUND_STATUSES else FailureKind.BAD_REQUEST


def _words(error: ProviderError) -> str:
    return f"{error.code} {error.message[:1000]}"
