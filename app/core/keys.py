"""The install's two keys: from the environment, or generated once and kept in the home."""

import secrets

from filelock import FileLock

from app.core.errors import InvalidInput
from app.core.settings import settings


def make_home() -> None:
    """Create Ratchet's home folder, closed to other accounts."""
    home = settings().home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(
            f"Cannot create {home}: {error.strerror}. Set RATCHET_HOME to a folder you can write."
        ) from None


def loop_key() -> str:
    """Return the install's admin key."""
    return settings().loop_key or _stored_key("loop.key")


def secret_key() -> str:
    """Return the key under which credentials are encrypted."""
    return settings().secret_key or _stored_key("secret.key")


def _stored_key(name: str) -> str:
    make_home()
    path = settings().home / name
    with FileLock(settings().home / "keys.lock"):
        if not path.exists() or not path.read_text().strip():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(32) + "\n")
        return path.read_text().strip()
