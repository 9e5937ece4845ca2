"""Who runs Postgres and Redis. Postgres refuses root, so root hands both to another account."""

import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Root's home is closed to other accounts, and Ratchet never opens it up.
ROOT_STORAGE = Path("/var/lib/ratchet")


def is_root() -> bool:
    """Return whether this process runs as root."""
    return os.geteuid() == 0


def as_server_account() -> dict[str, Any]:
    """Return the options with which Popen starts a server under the right account."""
    if not is_root():
        return {"cwd": "/"}
    account = _unprivileged()
    return {"cwd": "/", "user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def hand_over(folder: Path) -> None:
    """Give a file or folder to the server account, when running as root."""
    if is_root():
        account = _unprivileged()
        os.chown(folder, account.pw_uid, account.pw_gid)


@contextmanager
def socket_folder() -> Iterator[Path]:
    """Yield a temporary folder for the servers' unix sockets."""
    # Socket paths are limited to about 100 bytes, which a home or TMPDIR can exceed.
    with tempfile.TemporaryDirectory(prefix="ratchet-", dir="/tmp") as folder:
        hand_over(Path(folder))
        yield Path(folder)


def root_storage(name: str) -> Path:
    """Return a folder that the server account can reach, whatever root's umask."""
    for folder in (ROOT_STORAGE, ROOT_STORAGE / name):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
    return ROOT_STORAGE / name


def _unprivileged() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("ratchet")
    except KeyError:
        return pwd.getpwnam("nobody")
