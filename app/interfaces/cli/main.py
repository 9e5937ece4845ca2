"""The entry point of the ratchet command."""

import io
import logging
import sys
from importlib import import_module

import click

from app.core.errors import RatchetError
from app.core.garbage import collect_less_often
from app.interfaces.cli.terminal import print_err, print_error

_OWN_MODULE = (
    "agents", "assess", "connections", "datasets", "deployments", "doctor", "fix", "init",
    "issues", "lessons", "monitors", "notifications", "optimize", "prompts", "rubric", "scan",
    "traces", "worker",
)  # fmt: skip
_SHARED_MODULES = {
    "access": ("keys", "audit", "secrets"),
    "approvals": ("cycle", "proposals"),
    "improvements": ("improvements", "checks"),
    "stack": ("up", "down", "status", "logs", "service", "backup", "restore"),
    "tasks": ("tasks", "activity"),
}
# Each command, with the module of this package that holds it and its name there.
_COMMANDS = {
    **{name: (name, name) for name in _OWN_MODULE},
    **{name: (module, name) for module, names in _SHARED_MODULES.items() for name in names},
    "open": ("access", "open_admin"),
    "demo": ("demo.command", "demo"),
    "mcp": ("mcp", "mcp"),
    "eval": ("evaluate", "evaluate"),
}


class _LazyGroup(click.Group):
    """Imports only the command that runs, so that a light one does not wait for the others."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name all are loaded, so that click can suggest one.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            module, attribute = _COMMANDS[name]
            self.add_command(getattr(import_module(f"{__package__}.{module}"), attribute))
        return super().get_command(ctx, cmd_name)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-ratchet", prog_name="ratchet")
def ratchet() -> None:
    """Make LLM agents better, and prove it. Start with `ratchet demo`."""


def main() -> None:
    """Run the command, and show an error that the user can mend without a traceback."""
    collect_less_often()
    # Under an ASCII locale, a prompt's accents must not end the report.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    try:
        ratchet()
    except RatchetError as error:
        print_error(error)
        sys.exit(1)
    except OSError as error:
        # A full disk or a home without permission is the user's to mend, and no bug.
        if error.filename is None:
            raise
        print_err(f"Error: cannot use {error.filename}: {error.strerror}.")
        sys.exit(1)
