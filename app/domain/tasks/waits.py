"""Keeps track of whose answers a task waits for, so that its progress can name one that hangs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class _Wait:
    name: str
    seconds: float
    since: float


class Waits:
    """The requests that a task has in flight. Any thread may use it."""

    def __init__(self) -> None:
        self._open: list[_Wait] = []
        self._lock = threading.Lock()

    @contextmanager
    def on(self, name: str, seconds: float) -> Iterator[None]:
        """Mark a request to `name`, who is overdue after so many seconds without any answer."""
        wait = _Wait(name, seconds, time.monotonic())
        with self._lock:
            self._open.append(wait)
        try:
            yield
        finally:
            with self._lock:
                self._open.remove(wait)
                # One slow request among others that are answered is no outage.
                for other in self._open:
                    if other.name == name:
                        other.since = time.monotonic()

    @property
    def overdue(self) -> str | None:
        """The name of the latest request that is overdue, which is the innermost, or None."""
        with self._lock:
            late = (it for it in reversed(self._open) if time.monotonic() > it.since + it.seconds)
            return next((wait.name for wait in late), None)
