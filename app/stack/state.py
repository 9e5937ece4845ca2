"""What the supervisor tells the commands: a lock while it lives, and a file that it rewrites."""

import fcntl
import json
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO

from app.core.errors import Conflict
from app.core.settings import settings


@dataclass
class StackState:
    """The addresses and processes of a home's stack, as `stack.json` holds them."""

    host: str | None = None
    port: int | None = None
    url: str | None = None
    flower_url: str | None = None
    sockets: str | None = None
    pids: dict[str, int] = field(default_factory=dict)
    workers: int = 1
    external_database: bool = False
    ready: bool = False
    error: str | None = None

    def save(self) -> None:
        """Replace `stack.json` atomically."""
        partial = _path().with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(_path())


def last_state() -> StackState:
    """Return the state that the supervisor last saved, or an empty one."""
    try:
        return StackState(**json.loads(_path().read_text()))
    except (OSError, ValueError):
        return StackState()


def require_same_database() -> None:
    """Raise if the home last ran on an external database that is not set now."""
    if last_state().external_database and not settings().database_url:
        raise Conflict(
            "This home last ran on a database of your own. Set RATCHET_DATABASE_URL, or run "
            "`ratchet up` to go on with the home's own."
        )


def log_folder() -> Path:
    """Return the folder of the services' logs."""
    return settings().home / "logs"


def lock_home() -> IO[str]:
    """Take the supervisor's lock, which is held until the returned file is closed."""
    lock = try_lock(_home_lock())
    if lock is None:
        raise Conflict("Ratchet is already running for this home. Stop it with `ratchet down`.")
    # The pids of an earlier run may be other programs' by now, and `down` must not signal them.
    replace(last_state(), pids={}, ready=False).save()
    return lock


def _home_lock() -> Path:
    return settings().home / "supervisor.lock"


def try_lock(lock: Path) -> IO[str] | None:
    """Take a lock until its file is closed or this process dies. None if another has it."""
    file = lock.open("a")
    # is_running() holds it for an instant, so one refusal means nothing.
    for _ in range(20):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return file
    file.close()
    return None


def is_running() -> bool:
    """Return whether a supervisor holds the home's lock."""
    try:
        with _home_lock().open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def _path() -> Path:
    return settings().home / "stack.json"
