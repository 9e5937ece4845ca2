"""The one source of wall-clock time. Leases use the database's clock, which machines share."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

# For tests: names a file with a number of seconds, by which all processes move their clock.
OFFSET_FILE = "RATCHET_TEST_CLOCK_FILE"


def now() -> datetime:
    """Return the current time in UTC."""
    if file := os.environ.get(OFFSET_FILE):
        return datetime.now(UTC) + timedelta(seconds=float(Path(file).read_text()))
    return datetime.now(UTC)
