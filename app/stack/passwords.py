"""The password of the home's Postgres and Redis, which is new at every start.

Evaluated code runs under the same account, and not every sandbox can stop it from connecting to a
socket. Every sandbox can hide the file that holds this password.
"""

import secrets
from functools import cache
from pathlib import Path


@cache
def store_password(sockets: Path) -> str:
    """Return the password of this start's Postgres and Redis, and create it if need be."""
    file = sockets / "password"
    if not file.exists():
        file.write_text(secrets.token_hex(24))
    return file.read_text()


def keep_password_file(sockets: Path) -> None:
    """Rewrite the file if the system has cleaned it out of /tmp. `ratchet backup` reads it."""
    if sockets.exists() and not (sockets / "password").exists():
        (sockets / "password").write_text(store_password(sockets))
