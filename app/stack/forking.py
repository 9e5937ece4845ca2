"""Starts Ratchet's own processes as forks of the supervisor, so that their libraries load once.

That halves the time of a start, and the processes share the libraries' memory.
"""

import gc
import os
import runpy
import signal
import subprocess
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NoReturn

import psutil
from setproctitle import setproctitle

from app.core.settings import settings

# Forking is unsafe with macOS's system libraries.
CAN_FORK = sys.platform == "linux"
# What several of the processes need. None of them reads a setting or connects as it loads.
_SHARED_MODULES = (
    "app.operations.catalogue",
    "celery.apps.worker",
    "celery.bin.celery",
    "sqlalchemy.dialects.postgresql.psycopg",
    "workers.ticks",
    "workers.workflows.optimize",
)


def load_shared_modules() -> None:
    """Load the modules that the forks share."""
    # Loading makes little garbage, and looking for it would take a quarter of the time.
    gc.disable()
    for name in _SHARED_MODULES:
        import_module(name)
    # A collection in a fork would otherwise write to every page that holds an object.
    gc.freeze()
    gc.enable()


class ForkedModule:
    """A fork that runs a `python_module` command in a new session. It stands in for a `Popen`."""

    def __init__(
        self, command: Sequence[str], stdout: IO[bytes], env: Mapping[str, str], cwd: Path, **_: Any
    ) -> None:
        self.returncode: int | None = None
        ready, child_is_ready = os.pipe()
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            _become(command[command.index("-m") + 1 :], stdout, env, cwd)
        os.close(child_is_ready)
        # The pipe ends once the fork has its session, before which no signal can reach its group.
        os.read(ready, 1)
        os.close(ready)
        self._process = psutil.Process(self.pid)

    def poll(self) -> int | None:
        """Return the exit code, or None while it runs."""
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int | None:
        """Wait for it to exit, and return the exit code."""
        try:
            self.returncode = int(self._process.wait(timeout) or 0)
        except psutil.TimeoutExpired:
            raise subprocess.TimeoutExpired(str(self.pid), timeout or 0) from None
        return self.returncode


def _become(
    arguments: Sequence[str], output: IO[bytes], variables: Mapping[str, str], folder: Path
) -> NoReturn:
    """Run the module as a new process would. Returning would run the supervisor's clean-up."""
    code = 1
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _replace_files(output)
        os.chdir(folder)
        # Without that variable, the title would overwrite what `ps e` shows of the environment.
        os.environ["SPT_NOENV"] = "1"
        setproctitle(" ".join(arguments))
        os.environ.clear()
        os.environ.update(variables)
        settings.cache_clear()
        sys.argv = list(arguments)
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
        code = 0
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        else:
            code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


def _replace_files(output: IO[bytes]) -> None:
    """Let go of the supervisor's locks, sockets and pipes, which must end when it does.

    They are replaced and not closed, since inherited objects still hold their numbers.
    """
    for number in (1, 2):
        os.dup2(output.fileno(), number)
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in {int(each.name) for each in Path("/proc/self/fd").iterdir()} - {1, 2, nothing}:
        os.dup2(nothing, number, inheritable=number == 0)
