"""ratchet up, down, status and logs."""

import os
import shlex
import sys
import time
from collections import deque
from pathlib import Path

import click

from app.core.errors import InvalidInput
from app.core.settings import settings
from app.interfaces.cli.terminal import json_option, out, plain, print_json
from app.stack import StackState, control, forget_settings, kept_variable, log_folder


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Default: the last one. At first 8321, or a free one.",
)
@click.option("--host", metavar="H", help="Default: the last one. At first 127.0.0.1.")
@click.option("--foreground", is_flag=True, help="Stay attached, and stop on Ctrl-C.")
@click.option("--reset", is_flag=True, help="Forget the last start's address and settings.")
@json_option
def up(port: int | None, host: str | None, foreground: bool, reset: bool, as_json: bool) -> None:
    """Start Postgres, Redis, the web service, workers, beat and Flower."""
    running = control.current()
    moves = running and (port not in (None, running.port) or host not in (None, running.host))
    if moves or reset:
        control.require_stopped()
    if reset:
        forget_settings()
    if foreground:
        control.run_in_foreground(host, port)
    else:
        _show(control.up(host, port), as_json)


@click.command()
def down() -> None:
    """Stop everything. Running tasks can be resumed later."""
    out.print("Ratchet has stopped." if control.down() else "Ratchet is not running.")


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the service's address and processes, and how to send it traces."""
    state = control.current() or StackState()
    _show(state, as_json)
    if not as_json:
        for name, pid in state.pids.items():
            out.print(f"  {name:<16} pid {pid}")
        if state.url:
            out.print("\nTo send traces, set these where your agent runs:")
            click.echo("\n".join(_exporter_variables(state.url)))
            out.print(
                "With several projects, add ,X-Ratchet-Project=NAME to the headers. Beyond this "
                "machine, use an agent key: see `ratchet keys create --help`."
            )


def _exporter_variables(url: str) -> list[str]:
    """The shell fetches the key, so that it stays off the screen."""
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
        out.print(f"Ratchet is running at {state.url}")
        out.print(f"  API docs         {state.url}/api/docs")
        out.print(f"  Flower           {state.flower_url}")
        out.print(plain(f"  Key              in {key}"))
    else:
        out.print("Ratchet is not running. Start it with `ratchet up`.")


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
