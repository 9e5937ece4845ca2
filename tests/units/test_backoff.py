from datetime import UTC, datetime

import pytest

from app.core import clock
from app.integrations.providers.backoff import ATTEMPTS, delay
from app.integrations.retry_after import retry_after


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


def test_a_wait_is_jittered_and_never_shorter_than_asked():
    waits = {delay(1, 20, is_limited=True) for _ in range(100)}
    assert len(waits) > 1
    assert 20 <= min(waits) <= max(waits) <= 25


def test_the_waits_outlast_a_limit_by_the_minute():
    assert sum(delay(attempt, None, is_limited=True) for attempt in range(1, ATTEMPTS)) > 60
