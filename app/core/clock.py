"""The one source of wall-clock time. Leases use the database's clock, which machines share."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
