"""Environment variables that are passed on to other programs."""

import os
from collections.abc import Iterable


def is_ratchets_own(name: str) -> bool:
    """No agent is granted these."""
    return name == "LOOP_KEY" or name.startswith("RATCHET_")


def from_environment(names: Iterable[str]) -> dict[str, str]:
    """Those that are set."""
    return {name: os.environ[name] for name in names if name in os.environ}
