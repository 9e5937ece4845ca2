"""The one process that owns the local stack. Everything else ends when it does."""

import logging
import os
import shutil
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from kombu.exceptions import OperationalError

from app.core.account import socket_folder
from app.core.broker import make_publisher
from app.core.errors import RatchetError, Unavailable
from app.core.logs import log_as_json
from app.core.processes import ProcessGroup
from app.core.settings import settings
from app.stack import applications, postgres, redis
from app.stack.forking import CAN_FORK, ForkedModule, load_shared_modules
from app.stack.kept_settings import keep_settings
from app.stack.passwords import keep_password_file
from app.stack.services import ServiceGroup, accepts_connections
from app.stack.state import StackState, last_state, lock_home, log_folder

log = logging.getLogger(__name__)


def supervise(host: str, port: int, lock: IO[str]) -> None:
    """Runs until SIGTERM or SIGINT, and then releases the home's lock."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    log_folder().mkdir(exist_ok=True)
    if earlier_sockets := last_state().sockets:
        _remove_if_abandoned(Path(earlier_sockets))
    state = StackState(host, port, _url(host, port), pids={"supervisor": os.getpid()})
    state.external_database = last_state().external_database
    group = ServiceGroup(stopping)
    with lock, ExitStack() as cleanup:
        try:
            state.sockets = str(cleanup.enter_context(socket_folder()))
            state.save()
            urls = _start_stores(group, Path(state.sockets), cleanup)
            _start_applications(
                group, state, {"RATCHET_HOST": host, "RATCHET_PORT": str(port), **urls}
            )
            state.external_database = bool(settings().database_url)
            keep_settings(host, port)
            log.info("Ratchet is ready at %s", state.url)
            _keep_alive(group, state, stopping)
        except RatchetError as error:
            state.error = str(error)
            raise
        finally:
            state.ready = False
            with suppress(OSError):
                state.save()
            group.stop()


def _remove_if_abandoned(sockets: Path) -> None:
    """The state of a copied home names the folder of its original, which may be running."""
    with suppress(OSError):
        if not any(accepts_connections(str(path)) for path in sockets.iterdir()):
            shutil.rmtree(sockets)


def _start_stores(group: ServiceGroup, sockets: Path, cleanup: ExitStack) -> dict[str, str]:
    services = [] if settings().redis_url else [redis.service(sockets)]
    if not settings().database_url:
        cleanup.enter_context(postgres.lock_storage())
        services.append(postgres.service(sockets))
    group.start(services)
    return {
        "RATCHET_DATABASE_URL": settings().database_url or postgres.url(sockets),
        "RATCHET_REDIS_URL": settings().redis_url or redis.url(sockets),
    }


def _start_applications(group: ServiceGroup, state: StackState, variables: dict[str, str]) -> None:
    home, sockets = settings().home, Path(str(state.sockets))
    folders = {"RATCHET_HOME": str(home), "RATCHET_CACHE": str(settings().cache)}
    environment = {**os.environ, **variables, **folders, "PYTHONUNBUFFERED": "1"}
    environment["RATCHET_FLOWER_URL"] = applications.flower_address(sockets)
    celery = make_publisher(variables["RATCHET_REDIS_URL"])
    try:
        with celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except (OperationalError, KeyError, ValueError) as error:
        raise Unavailable(f"Cannot reach Redis ({error}). Check RATCHET_REDIS_URL.") from None
    options: dict[str, Any] = {"env": environment, "cwd": home}
    if CAN_FORK:
        load_shared_modules()
        options["launch"] = ForkedModule
    _migrate(options)
    group.start(
        [
            applications.web(str(state.url), options),
            *applications.workers(celery, options),
            applications.beat(str(state.url), options),
        ]
    )
    # Flower asks for workers as it starts, so they come first.
    group.start([applications.flower(sockets, options)])
    group.start_on_demand(applications.overflow_worker(celery, options))
    state.workers = settings().workers
    state.flower_url = f"{state.url}/flower"


def _migrate(options: dict[str, Any]) -> None:
    with TemporaryFile() as output:
        migration = ProcessGroup(applications.MIGRATE, stdout=output, stderr=output, **options)
        has_failed = migration.process.wait()
        migration.end()
        output.seek(0)
        if has_failed:
            raise Unavailable(output.read().decode(errors="replace").strip())


def _keep_alive(group: ServiceGroup, state: StackState, stopping: threading.Event) -> None:
    """A full disk must not end the supervisor, and with it the processes that report it."""
    while True:
        pids = {"supervisor": os.getpid(), **group.pids}
        if pids != state.pids:
            with suppress(OSError):
                replace(state, pids=pids, ready=True).save()
                state.pids = pids
        if stopping.wait(0.25):
            return
        with suppress(OSError):
            group.restart_exited()
            keep_password_file(Path(str(state.sockets)))


def _url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


if __name__ == "__main__":
    log_as_json()
    try:
        supervise(sys.argv[1], int(sys.argv[2]), lock_home())
    except RatchetError as failure:
        sys.exit(str(failure))
