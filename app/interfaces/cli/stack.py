"""The commands that run the service: up, down, status, logs, service, backup and restore."""

import os
import shlex
import sys
import time
from collections import deque
from pathlib import Path

import click

from app.core import clock
from app.core.errors import InvalidInput
from app.core.settings import MOST_WORKERS, settings
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import out, plain, print_json, print_out, print_reply
from app.stack import (
    StackState,
    Systemd,
    forget_settings,
    is_running,
    kept_variable,
    last_start,
    log_folder,
    prepare_next_start,
    require_stopped,
    run_in_foreground,
    running_stack,
    service_manager,
    start_stack,
    stop_stack,
)

_KEY_ADVICE = (
    "Stored credentials open only with the same RATCHET_SECRET_KEY (secret.key in the home), "
    "which a backup leaves out."
)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Default: the last one. At first 8321, or a free one.",
)
@click.option("--host", metavar="H", help="Default: the last one. At first 127.0.0.1.")
@click.option(
    "--workers",
    type=click.IntRange(1, MOST_WORKERS),
    metavar="N",
    help="How many workers share each evaluation. Default: the last number. At first 1.",
)
@click.option("--foreground", is_flag=True, help="Stay attached, and stop on Ctrl-C.")
@click.option("--reset", is_flag=True, help="Forget the last start's address and settings.")
@json_option
def up(
    port: int | None,
    host: str | None,
    workers: int | None,
    foreground: bool,
    reset: bool,
    as_json: bool,
) -> None:
    """Start Postgres, Redis, the web service, workers, beat and Flower."""
    running = running_stack()
    moves = running and (port not in (None, running.port) or host not in (None, running.host))
    if moves or reset or (running and workers not in (None, running.workers)):
        require_stopped()
    if workers:
        # As a setting, it reaches the supervisor and is kept for the next start.
        os.environ["RATCHET_WORKERS"] = str(workers)
        settings.cache_clear()
    if reset:
        forget_settings()
    if foreground:
        run_in_foreground(host, port)
    else:
        _show(start_stack(host, port), as_json)


@click.command()
def down() -> None:
    """Stop the service. Running tasks can be resumed later."""
    print_out("Ratchet has stopped." if stop_stack() else "Ratchet is not running.")


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the service's address and processes, and how to send it traces."""
    state = running_stack() or StackState()
    _show(state, as_json)
    if not as_json:
        for name, pid in state.pids.items():
            print_out(f"  {name:<16} pid {pid}")
        if state.url:
            print_out("\nTo send traces, set these where your agent runs:")
            click.echo("\n".join(_exporter_variables(state.url)))
            print_out(
                "With several projects, add ,X-Ratchet-Project=NAME to the headers. Beyond this "
                "machine, use an agent key: see `ratchet keys create --help`."
            )


def _exporter_variables(url: str) -> list[str]:
    """Return the lines that set up an exporter. The key stays off the screen."""
    key_file = shlex.quote(str(settings().home / "loop.key"))
    key = "${LOOP_KEY}" if _was_given_key() else f"$(cat {key_file})"
    return [
        f"  export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={shlex.quote(f'{url}/v1/traces')}",
        "  export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
        f'  export OTEL_EXPORTER_OTLP_TRACES_HEADERS="X-Loop-Key={key}"',
    ]


def _was_given_key() -> bool:
    return bool(settings().loop_key or kept_variable("LOOP_KEY"))


def _show(state: StackState, as_json: bool) -> None:
    if as_json:
        processes = [{"name": name, "pid": pid} for name, pid in state.pids.items()]
        print_json({"url": state.url, "flower_url": state.flower_url, "processes": processes})
    elif state.url:
        key = "LOOP_KEY" if _was_given_key() else settings().home / "loop.key"
        print_out(f"Ratchet is running at {state.url}")
        print_out(f"  API docs         {state.url}/api/docs")
        print_out(f"  Flower           {state.flower_url}")
        print_out(f"  Key              in {key}")
    else:
        print_out("Ratchet is not running. Start it with `ratchet up`.")


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--lines", "-n", type=click.IntRange(min=0), default=20, help="Earlier lines of each log."
)
@click.option("--follow/--no-follow", "-f", default=None, help="Default: follow on a terminal.")
def logs(names: tuple[str, ...], lines: int, follow: bool | None) -> None:
    """Follow the logs of all processes, or of those whose names start with NAMES."""
    offsets: dict[Path, int] = {}
    while True:
        files = [
            file for file in sorted(log_folder().glob("*.log")) if file.name.startswith(names or "")
        ]
        if not files:
            raise InvalidInput(
                f"There are no such logs in {log_folder()}. `ratchet status` lists the names."
            )
        for file in files:
            with file.open("rb") as log:
                was_trimmed = offsets.get(file, 0) > os.fstat(log.fileno()).st_size
                log.seek(0 if was_trimmed else offsets.get(file, 0))
                for line in deque(log, maxlen=None if file in offsets else lines):
                    text = line.decode(errors="replace").rstrip()
                    out.print(plain(f"{file.stem:<16}", "cyan"), plain(text))
                offsets[file] = log.tell()
        if not (sys.stdout.isatty() if follow is None else follow):
            return
        time.sleep(0.3)


@click.group()
def service() -> None:
    """Start Ratchet at boot or login, by systemd or launchd."""


@service.command()
def install() -> None:
    """Start Ratchet now, at each boot or login, and after a crash."""
    manager = service_manager()
    _require_secret_key_in_home()
    was_running = is_running()
    if was_running and not last_start():
        raise InvalidInput("The running service kept no settings. Run `ratchet down` first.")
    if not was_running:
        prepare_next_start()
    manager.install(start_now=not was_running)
    print_out(f"Installed {manager.file}")
    print_out(
        "Ratchet keeps running. From the next login on it starts by itself, with today's settings."
        if was_running
        else "Ratchet is starting. `ratchet status` shows when it is ready."
    )
    if isinstance(manager, Systemd):
        print_out("To start it at boot and keep it after you log out: `loginctl enable-linger`.")


@service.command()
def remove() -> None:
    """Undo the install. It stops a Ratchet that systemd or launchd started, and keeps all data."""
    manager = service_manager()
    was_installed = manager.remove()
    print_out(f"Removed {manager.file}" if was_installed else "No service is installed.")


def _require_secret_key_in_home() -> None:
    file, given = settings().home / "secret.key", settings().secret_key
    start = last_start()
    is_elsewhere = not given and start and not start.is_readable
    if is_elsewhere or (given and not (file.exists() and file.read_text().strip() == given)):
        raise InvalidInput(
            "A service that starts by itself cannot get RATCHET_SECRET_KEY from a shell. "
            f"Write it to {file}, with the mode 0600, and run this again."
        )


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@json_option
def backup(file: Path | None, as_json: bool) -> None:
    """Write all records to FILE. Ratchet may be running."""
    # The database libraries are slow to load, and only backup and restore need them.
    from app.migrations.backups import back_up
    from app.stack import database_url

    if (
        not settings().database_url
        and not (settings().home / "stack.json").exists()
        and not (settings().home / "postgres").exists()
    ):
        raise InvalidInput(f"{settings().home} holds no data. Check RATCHET_HOME.")
    name = f"ratchet-{clock.now():%Y%m%dT%H%M%SZ}.backup"
    target = (file / name if file and file.is_dir() else file or Path(name)).absolute()
    with database_url() as url:
        back_up(url, target)
    print_reply({"path": str(target)}, "Wrote {path}\n" + _KEY_ADVICE, as_json)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into a home or database that holds no work yet."""
    from app.migrations import backups
    from app.stack import database_url

    archive = file.absolute()
    backups.require_restorable(archive)
    if running := running_stack():
        with database_url() as url:
            backups.require_no_work(url)
        stop_stack()
    try:
        with database_url() as url:
            backups.restore(url, archive)
    finally:
        if running:
            start_stack(running.host, running.port)
    print_out(f"Restored {file}. {_KEY_ADVICE}")
