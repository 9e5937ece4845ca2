"""The limits on the size of a request, and on how deeply JSON from outside may nest."""

from typing import Any

DEEPEST = 100
# After decompression.
LARGEST_REQUEST = 64 * 2**20
_CONTAINERS = (dict, list)


def check_depth(value: Any, allowed: int = DEEPEST) -> None:
    """Raises RecursionError, as the JSON parser itself does for a far deeper value."""
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(allowed):
        if not level:
            break
        level = [
            item
            for outer in level
            for item in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(item, _CONTAINERS)
        ]
    if level:
        raise RecursionError
