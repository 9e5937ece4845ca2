"""Environment variables that are passed on to other programs."""

import os
from collections.abc import Iterable


def is_ratchets_own(name: str) -> bool:
    """Return whether a variable is Ratchet's own, which no agent is granted."""
    return name == "LOOP_KEY" or name.startswith("RATCHET_")


def from_environment(names: Iterable[str]) -> dict[str, str]:
    """Return the values of those of these variables that are set."""
    return {name: os.environ[name] for name in names if name in os.environ}
