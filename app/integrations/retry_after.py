"""How long a server asks its client to wait."""

from datetime import UTC
from email.utils import parsedate_to_datetime

from app.core import clock

_LONGEST_REQUEST_TO_WAIT = 24 * 3600


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    try:
        seconds = float(header or "")
    except ValueError:
        try:
            moment = parsedate_to_datetime(header or "")
        except (ValueError, OverflowError):
            return None
        seconds = max(
            (moment.replace(tzinfo=moment.tzinfo or UTC) - clock.now()).total_seconds(), 0
        )
    return min(seconds, _LONGEST_REQUEST_TO_WAIT) if seconds >= 0 else None
