"""The limits on the size of a request, and on the depth and breadth of JSON from outside."""

from typing import Any

from app.core.errors import TooLarge

DEEPEST = 100
# After decompression.
LARGEST_REQUEST = 64 * 2**20
# Each is validated, and may get an error of its own. Bulk comes as a file.
MOST_REQUEST_VALUES = 100_000
_CONTAINERS = (dict, list)
_CHUNK = 2**18


def check_depth(value: Any, allowed: int = DEEPEST) -> None:
    """Raise RecursionError for too deep a value, as the JSON parser does for a deeper one."""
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


def check_breadth(body: bytes, most: int) -> None:
    """Raises TooLarge for JSON of more values, before a parser has built them all."""
    if len(body) <= most:
        return
    # Every quote that is left then begins or ends a string.
    body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    values, in_string = 0, 0
    for start in range(0, len(body), _CHUNK):
        pieces = body[start : start + _CHUNK].split(b'"')
        # A value follows each of these, unless its list or object is empty.
        values += sum(map(b"".join(pieces[in_string::2]).count, b"[{,"))
        in_string = (in_string + len(pieces) - 1) % 2
        if values > most:
            raise TooLarge(f"This request holds over {most:,} JSON values. Send fewer at a time.")
