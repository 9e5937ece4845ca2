"""The entry point of the ratchet command."""

import io
import logging
import sys

import click

from app.core.errors import RatchetError
from app.interfaces.cli import stack
from app.interfaces.cli.assess import assess
from app.interfaces.cli.backups import backup, restore
from app.interfaces.cli.connections import connections
from app.interfaces.cli.demo import demo
from app.interfaces.cli.doctor import doctor
from app.interfaces.cli.issues import issues
from app.interfaces.cli.keys import audit, keys
from app.interfaces.cli.optimize import optimize
from app.interfaces.cli.tasks import tasks
from app.interfaces.cli.terminal import err, plain
from app.interfaces.cli.traces import traces


@click.group(
    commands=[
        demo,
        optimize,
        assess,
        issues,
        traces,
        connections,
        tasks,
        stack.up,
        stack.down,
        stack.status,
        stack.logs,
        keys,
        audit,
        doctor,
        backup,
        restore,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agent-ratchet", prog_name="ratchet")
def ratchet() -> None:
    """Make LLM agents better, and prove it. Start with `ratchet demo`."""


def main() -> None:
    # Under an ASCII locale, a prompt's accents must not end the report.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    try:
        ratchet()
    except RatchetError as error:
        err.print(plain("Error: ", "bold red"), plain(str(error).rstrip()), sep="")
        sys.exit(1)
    except OSError as error:
        # A full disk or a home without permission is the user's to mend, and no bug.
        if error.filename is None:
            raise
        err.print(plain(f"Error: cannot use {error.filename}: {error.strerror}."))
        sys.exit(1)
