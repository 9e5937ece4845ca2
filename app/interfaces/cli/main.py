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
# The sections of `ratchet --help`. The last one holds every command that is not named here.
_SECTIONS = {
    "Improve an agent": (
        "optimize", "improvements", "open", "demo", "scan", "init", "fix", "eval", "activity",
        "tasks",
    ),
    "Agents and cases": ("agents", "secrets", "datasets", "rubric", "checks", "lessons"),
    "Production": (
        "traces", "connections", "assess", "issues", "deployments", "monitors", "notifications",
    ),
    "The approval loop": ("prompts", "cycle", "proposals"),
}  # fmt: skip
_LAST_SECTION = "The service"
# Words that people try as commands, and whose spelling is too far off for click to suggest one.
_GUESSES = {
    **dict.fromkeys(("go", "run", "improve"), "To start a Go, run `ratchet optimize`."),
    **dict.fromkeys(("model", "models"), "Set RATCHET_MODEL, or choose a model in `ratchet open`."),
    "cases": "To see the cases, run `ratchet datasets`.",
    "help": "To see the commands, run `ratchet --help`.",
    "start": "To start the service, run `ratchet up`.",
    "stop": "To stop the service, run `ratchet down`.",
    "version": "To see the version, run `ratchet --version`.",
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _GUESSES and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. {_GUESSES[args[0]]}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rest = sorted(set(_COMMANDS).difference(*_SECTIONS.values()))
        width = max(map(len, _COMMANDS))
        for title, names in {**_SECTIONS, _LAST_SECTION: rest}.items():
            rows = [
                # The whole first sentence, which click would cut off at the end of the line.
                (name.ljust(width), command.get_short_help_str(sys.maxsize))
                for name in names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-ratchet", prog_name="ratchet")
def ratchet() -> None:
    """Make LLM agents better, and prove it.

    Run `ratchet optimize` in your agent's repository, or `ratchet demo` to see an example.
    """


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
