"""None means unknown, or not given. It is left out, and never taken for zero."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a mapping without its None values."""
    return {name: value for name, value in values.items() if value is not None}


def known_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
