"""The limit on how deeply JSON from outside may nest."""

from typing import Any

DEEPEST = 100


def check_depth(value: Any, allowed: int = DEEPEST) -> None:
    """Raises RecursionError, as the JSON parser itself does for a far deeper value."""
    if isinstance(value, dict | list):
        if not allowed:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            check_depth(item, allowed - 1)
