"""Starts and stops the detached stack."""

import errno
import logging
import os
import stat
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock

from app.core.errors import Conflict, InvalidInput, Unavailable
from app.core.keys import make_home
from app.core.ports import claimable_port, port_lock
from app.core.processes import python_module
from app.core.settings import DEFAULT_PORT, require_safe_auth, settings
from app.stack.kept_settings import keep_settings, kept_settings
from app.stack.state import (
    StackState,
    is_running,
    last_state,
    lock_home,
    log_folder,
    require_same_database,
)

log = logging.getLogger(__name__)

_STOP_SECONDS = 60
# What a killed supervisor's watchdogs need to end its processes.
_REMNANT_SECONDS = 4


def running_stack() -> StackState | None:
    """Return the state of the home's stack if it is ready, else None."""
    state = last_state()
    return state if is_running() and state.ready else None


def start_stack(
    host: str | None = None, port: int | None = None, is_implicit: bool = False
) -> StackState:
    """Start the stack unless it runs, and wait until it is ready.

    Simultaneous calls yield one stack.
    """
    with _control_lock():
        while is_running():
            if state := running_stack():
                return state
            time.sleep(0.1)
        with kept_settings(), port_lock(port or settings().port or DEFAULT_PORT):
            if is_implicit:
                require_same_database()
            host, port = _prepare(host, port)
            log.info("Starting Ratchet. It keeps running until `ratchet down`.")
            return _start_detached(host, port)


def running_or_started() -> StackState:
    """Return the running stack, and start it for a command that merely needs one."""
    return start_stack(is_implicit=True)


def run_in_foreground(host: str | None = None, port: int | None = None) -> None:
    """Be the supervisor, until SIGTERM or SIGINT."""
    from app.stack.supervisor import supervise  # Slow to load, and rarely needed.

    with ExitStack() as stack:
        with _control_lock():
            require_stopped()
            stack.enter_context(kept_settings())
            address = _prepare(host, port)
            lock = lock_home()
        supervise(*address, lock)


def prepare_next_start() -> None:
    """Check this shell's settings, and keep them for a start that has no shell."""
    with _control_lock(), kept_settings():
        require_same_database()
        keep_settings(*_prepare(None, None))


def _prepare(host: str | None, port: int | None) -> tuple[str, int]:
    """Do what may be slow or fail while the user can still see it, and return the address."""
    from app.stack import postgres, redis  # Most commands find the stack running.

    make_home()
    _close_to_other_accounts(settings().home)
    log_folder().mkdir(exist_ok=True)
    host = host or settings().host
    require_safe_auth(host)
    port = _choose_port(host, port or settings().port)
    if not settings().database_url:
        postgres.postgres_programs()
    if not settings().redis_url:
        redis.programs()
    return host, port


def stop_stack() -> bool:
    """Stop the stack, and return whether it was running."""
    if not is_running():
        return False
    with _control_lock():
        while is_running():
            # A supervisor that has only just started may not have written its pid yet.
            with suppress(KeyError, psutil.NoSuchProcess):
                _stop(psutil.Process(last_state().pids["supervisor"]))
            time.sleep(0.05)
    return True


def require_stopped() -> None:
    """Refuse what only a stopped stack allows."""
    if is_running():
        place = f" at {url}" if (url := last_state().url) else ""
        raise Conflict(f"Ratchet is already running{place}. Run `ratchet down` first.")


def _control_lock() -> BaseFileLock:
    make_home()
    return FileLock(settings().home / "control.lock")


def _close_to_other_accounts(home: Path) -> None:
    """Restrict a home that its user made beforehand, since it holds patches, code and logs."""
    status = home.stat()
    # The sticky bit marks a folder that everyone needs, such as /tmp.
    if status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
        home.chmod(0o700)


def _stop(supervisor: psutil.Process) -> None:
    supervisor.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    # Its parent is not this process, and may be slow to reap it.
    while supervisor.status() != psutil.STATUS_ZOMBIE:
        if time.monotonic() > deadline:
            supervisor.kill()
        time.sleep(0.05)


def _start_detached(host: str, port: int) -> StackState:
    replace(last_state(), pids={}, ready=False, error=None).save()
    folders = {"RATCHET_HOME": str(settings().home), "RATCHET_CACHE": str(settings().cache)}
    with (log_folder() / "supervisor.log").open("ab") as output:
        supervisor = subprocess.Popen(
            python_module("app.stack.supervisor", host, str(port)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=settings().home,
            env={**os.environ, **folders},
            start_new_session=True,
        )
    try:
        while supervisor.poll() is None:
            if state := running_stack():
                return state
            time.sleep(0.05)
    except KeyboardInterrupt:
        supervisor.terminate()
        supervisor.wait()
        raise
    raise Unavailable(last_state().error or "Ratchet did not start. `ratchet logs` shows why.")


def _choose_port(host: str, port: int | None) -> int:
    was_killed, last_port = last_state().ready, last_state().port
    deadline = time.monotonic() + (_REMNANT_SECONDS if was_killed else 0)
    while True:
        try:
            return claimable_port(host, port or DEFAULT_PORT)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InvalidInput(
                    f"Cannot listen on {host}, port {port or DEFAULT_PORT}: {error.strerror}. "
                    "Choose another with `ratchet up --host H --port N`."
                ) from None
        if time.monotonic() >= deadline:
            break
        time.sleep(0.2)
    if port:
        why = " Ratchet last ran there, and agents may send to it." if port == last_port else ""
        raise Conflict(
            f"Port {port} is already in use.{why} Free it, or run `ratchet up --port N`."
        )
    free = claimable_port(host)
    log.info("Port %d is already in use, so Ratchet takes %d.", DEFAULT_PORT, free)
    return free
