"""Subprocesses that cannot outlive whoever started them."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psutil

# Its input closes when the owner dies, even by kill -9. It then ends the group.
_WATCHDOG = 'read _; kill -s "$2" -- "-$1" && sleep 2 && kill -s KILL -- "-$1"'


def python_module(module: str, *arguments: str) -> list[str]:
    """Return the command that runs a module with this Python."""
    # -P keeps the current folder off the import path: it may hold a user's own `app` package.
    return [sys.executable, "-P", "-m", module, *arguments]


class ProcessGroup:
    """A command in a process group of its own, with a watchdog."""

    def __init__(
        self,
        command: Sequence[str],
        stop_signal: signal.Signals = signal.SIGKILL,
        launch: Callable[..., subprocess.Popen[bytes]] = subprocess.Popen,
        **options: Any,
    ) -> None:
        options.setdefault("stdin", subprocess.DEVNULL)
        self.process = launch(command, start_new_session=True, **options)
        self._stop_signal = stop_signal
        self._ending = threading.Lock()
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(self.process.pid), stop_signal.name[3:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def running(self) -> bool:
        """Whether the command has not exited yet."""
        return self.process.poll() is None

    @property
    def ended(self) -> bool:
        """Whether `end` has cleaned up the group."""
        return self._watchdog.returncode is not None

    def ask_to_stop(self) -> None:
        """Send the stop signal to the group, without waiting."""
        self._signal(self._stop_signal)

    def end(self, grace_seconds: float = 0) -> None:
        """Kills the group, and descendants that left it. Safe to repeat, from any thread."""
        with self._ending:
            if self.ended:
                return
            descendants = self._descendants()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace_seconds)
            self._signal(signal.SIGKILL)
            for descendant in descendants:
                with suppress(psutil.Error):
                    descendant.kill()
            self.process.wait()
            self._watchdog.kill()
            self._watchdog.communicate()

    def _descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.running:
                return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def _signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


class Processes:
    """The process groups of one task, so that all can be ended together."""

    def __init__(self) -> None:
        self._groups: list[ProcessGroup] = []
        self._closed = False
        self._lock = threading.Lock()

    def start(self, command: Sequence[str], **options: Any) -> ProcessGroup:
        """Start a command. After `close`, it is ended at once."""
        with self._lock:
            group = ProcessGroup(command, **options)
            self._groups = [*(other for other in self._groups if not other.ended), group]
            if self._closed:
                group.end()
            return group

    def close(self) -> None:
        """End every group."""
        with self._lock:
            self._closed = True
            for group in self._groups:
                group.end()
