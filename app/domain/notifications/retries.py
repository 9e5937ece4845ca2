"""When a channel is tried again, and when Ratchet gives up."""

import random
from datetime import datetime, timedelta

from app.core import clock

# With the waits below, about a day. Tries are counted, since a laptop may sleep through hours.
MOST_TRIES = 30
# These take about 80 seconds. A receiver that is back by then needs nobody's attention.
BRIEF_TRIES = 4
# After so many attempts an alert lets later ones pass, since it may itself be the cause.
ATTEMPTS_IN_FRONT = 8
# An alert that has waited longer is no longer news.
LONGEST_IN_OUTBOX = timedelta(days=7)

_FIRST_WAIT = 2
_GROWTH = 3
_LONGEST_WAIT = 3600
_LONGEST_ASKED_WAIT = 24 * 3600


def next_try(tries: int, asked_seconds: float | None = None) -> datetime:
    """Never sooner than the receiver asked."""
    wait = min(_FIRST_WAIT * _GROWTH ** max(tries - 1, 0), _LONGEST_WAIT) * random.uniform(1, 1.2)
    return clock.now() + timedelta(seconds=max(wait, min(asked_seconds or 0, _LONGEST_ASKED_WAIT)))
