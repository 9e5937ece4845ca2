"""Takes a part of a long id or hash in place of the whole."""

import re
from collections.abc import Collection

from app.core.errors import InvalidInput
from app.core.text import first_of

# The hash of a commit, in SHA-1 or SHA-256.
FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# One more than an error lists, so that it can say that there are more.
MOST_MATCHES = 4
# Git's own short hashes have at least seven digits.
_SHORT_HASH = re.compile(r"[0-9a-fA-F]{7,39}")


def is_short_hash(text: str) -> bool:
    """Return whether a text could be the start of a commit's hash."""
    return bool(_SHORT_HASH.fullmatch(text))


def only_match(part: str, matches: Collection[str], noun: str) -> str | None:
    """Return the one id that a part stands for, or None. Raises InvalidInput for several."""
    if len(matches) > 1:
        listed = first_of(sorted(matches), MOST_MATCHES - 1)
        raise InvalidInput(f"Several {noun}s match {part}: {listed}. Give the whole one.")
    return next(iter(matches), None)
