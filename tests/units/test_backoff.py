from dataclasses import replace
from datetime import UTC, datetime

import pytest

from app.core import clock
from app.core.retries import Backoff, requested_wait, retry_after
from app.integrations.providers.api import ATTEMPTS, delay


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("0.5", 0.5),
        ("Fri, 25 Dec 2026 09:00:30 GMT", 30),
        ("Friday, 25-Dec-26 09:00:30 GMT", 30),
        ("Fri Dec 25 09:00:30 2026", 30),
        ("Fri, 25 Dec 2026 08:00:00 GMT", 0),
        ("1e30", 24 * 3600),
        *((header, None) for header in (None, "", "soon", "-1", "nan")),
    ],
)
def test_retry_after_is_seconds_or_a_date(monkeypatch, header, seconds):
    monkeypatch.setattr(clock, "now", lambda: datetime(2026, 12, 25, 9, tzinfo=UTC))
    assert retry_after(header) == seconds


def test_a_wait_in_milliseconds_is_preferred_and_may_be_long():
    assert requested_wait({"retry-after-ms": "90500", "retry-after": "91"}) == 90.5
    assert requested_wait({"retry-after-ms": "soon", "retry-after": "91"}) == 91


def test_waits_grow_to_a_limit_and_a_server_can_only_lengthen_them():
    backoff = replace(Backoff.exponential(2, 30, growth=3), jitter=0, longest_requested=60)
    assert [backoff.seconds(failures) for failures in range(6)] == [0, 2, 6, 18, 30, 30]
    assert [backoff.seconds(2, requested) for requested in (0, 7, 600)] == [6, 7, 60]


def test_a_wait_is_jittered_and_never_shorter_than_asked():
    waits = {delay(1, 20, is_limited=True) for _ in range(100)}
    assert len(waits) > 1
    assert 20 <= min(waits) <= max(waits) <= 25


def test_the_waits_outlast_a_limit_by_the_minute():
    assert sum(delay(attempt, None, is_limited=True) for attempt in range(1, ATTEMPTS)) > 60
