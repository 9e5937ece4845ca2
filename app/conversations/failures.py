"""Tells what a provider's error means for the caller: wait, pay, mend the key, or the request."""

import re
from enum import StrEnum

from app.conversations.messages import ProviderError

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|billing_(error|not_active|hard_limit)"
    r"|credit balance is too low|budget (has been )?exceeded",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"(invalid|incorrect|expired|missing)[_ -](x-)?api[_ -]?key|authentication_error"
    r"|api[_ ]key[_ ](is )?(not valid|invalid|expired)",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    r"overloaded|rate.?limit|server_error|api_error|unavailable|resource_exhausted|timeout",
    re.IGNORECASE,
)


class FailureKind(StrEnum):
    OUTAGE = "outage"
    BILLING = "billing"
    ACCESS = "access"
    # The path or the model does not exist there.
    NOT_FOUND = "not_found"
    # The request itself is at fault, as when it is longer than the model's context.
    BAD_REQUEST = "bad_request"


def kind_of(status: int, error: ProviderError) -> FailureKind:
    """Classify an error. One inside a successful reply is an outage unless it says otherwise."""
    words = f"{error.code} {error.message[:1000]}"
    if status < 400:
        is_callers = "invalid" in error.code and not _TRANSIENT.search(words)
        status = error.status or (400 if is_callers else 503)
    if status == 402 or _NO_CREDIT.search(words):
        return FailureKind.BILLING
    if status in (408, 429) or status >= 500:
        return FailureKind.OUTAGE
    if status in (401, 403) or _BAD_KEY.search(words):
        return FailureKind.ACCESS
    return FailureKind.NOT_FOUND if status in (404, 405) else FailureKind.BAD_REQUEST
