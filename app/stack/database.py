"""Reaches the home's database, whether or not the stack is running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from app.core.account import socket_folder
from app.core.keys import make_home
from app.core.settings import settings
from app.stack import control, postgres
from app.stack.kept_settings import kept_variable
from app.stack.services import ServiceGroup
from app.stack.state import lock_home, log_folder, require_same_database


@contextmanager
def database_url() -> Iterator[str]:
    """Yield the URL of the home's database.

    If the stack is stopped, this starts Postgres alone, and keeps the stack from starting.
    """
    if url := settings().database_url or kept_variable("RATCHET_DATABASE_URL"):
        yield url
        return
    require_same_database()
    make_home()
    with FileLock(settings().home / "control.lock"):
        if running := control.running_stack():
            yield postgres.url(Path(str(running.sockets)))
            return
        log_folder().mkdir(exist_ok=True)
        group = ServiceGroup(threading.Event())
        with lock_home(), postgres.lock_storage(), socket_folder() as sockets:
            try:
                group.start([postgres.service(sockets)])
                yield postgres.url(sockets)
            finally:
                group.stop()
