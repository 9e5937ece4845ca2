"""When a channel is tried again, and when Ratchet gives up."""

from datetime import datetime, timedelta

from app.core import clock
from app.core.retries import Backoff

# With the waits below, about a day. Tries are counted, since a laptop may sleep through hours.
MOST_TRIES = 30
# These take about 80 seconds. A receiver that is back by then needs nobody's attention.
BRIEF_TRIES = 4
# After so many attempts an alert lets later ones pass, since it may itself be the cause.
ATTEMPTS_IN_FRONT = 8
# An alert that has waited longer is no longer news.
LONGEST_IN_OUTBOX = timedelta(days=7)

_BACKOFF = Backoff.exponential(first=2, longest=3600, growth=3)


def next_try(tries: int, asked_seconds: float | None = None) -> datetime:
    """Return when to try a channel again, which is never sooner than the receiver asked."""
    return clock.now() + timedelta(seconds=_BACKOFF.seconds(max(tries, 1), asked_seconds))
