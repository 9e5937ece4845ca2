"""Which files an agent's owned paths take in."""

from collections.abc import Iterable


def is_owned(path: str, owned_paths: Iterable[str]) -> bool:
    return any(
        owned == "." or f"{path}/".startswith(f"{owned.rstrip('/')}/") for owned in owned_paths
    )
