"""Options and arguments that several commands share."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import click

from app.core import clock

_COLUMNS = {
    "input": "The column with the input. Several, joined by commas, become one object.",
    "expected": "The column with the expected answer, or `none`.",
    "group": "Cases with one value there share a split, and count once.",
}
LIMITS = ("max_calls", "max_seconds", "max_cost_usd")
_POSITIVE = click.FloatRange(min=0, min_open=True)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    """Return one decorator for several options, which `--help` lists in this order."""

    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value, and nothing else."
)

project_option = click.option(
    "--project",
    metavar="PROJECT",
    help="A project's name, id or folder. Not needed in its folder, or if it is the only one.",
)

agent_option = click.option("--agent", metavar="NAME", help="Only this agent, by name or id.")

auto_resume_option = click.option(
    "--auto-resume", is_flag=True, help="Go on by itself if its worker dies."
)
which_agent_option = click.option(
    "--agent", metavar="NAME", help="Which agent, where the project has several."
)
yes_option = click.option(
    "--yes",
    "accept_plan",
    is_flag=True,
    help="Accept the plan, even if it uses a .env file or runs a write tool. It answers no other "
    "question.",
)
column_options = together(
    *(
        click.option(f"--{role}-column", metavar="NAME", help=text)
        for role, text in _COLUMNS.items()
    )
)


def limit_options(calls_help: str, calls: int | None = None) -> Decorator:
    """Return the options that limit a task's calls, time and spend."""
    return together(
        click.option(
            "--max-calls",
            type=click.IntRange(min=1),
            metavar="N",
            default=calls,
            show_default=True,
            help=calls_help,
        ),
        click.option("--max-seconds", type=_POSITIVE, metavar="N", help="The most active time."),
        click.option(
            "--max-cost-usd", type=_POSITIVE, metavar="USD", help="The most spend. By default $10."
        ),
    )


def moment(text: str) -> str:
    """Return a local time, or an age such as 36h, as an ISO 8601 time."""
    try:
        if ago := re.fullmatch(r"(\d+) ?([mhdw])", text):
            return (clock.now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})).isoformat()
        return datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "Give a time such as 2026-12-24T09:00, or an age such as 36h."
        ) from None


window_options = together(
    click.option(
        "--since", type=moment, metavar="TIME", help="A local time, or an age: 90m, 36h, 7d."
    ),
    click.option("--until", type=moment, metavar="TIME", help="By default, now."),
)


def limit_option(default: int) -> Decorator:
    """Return the option that says how many records a list shows."""
    return click.option("--limit", type=click.IntRange(1, 1000), default=default, show_default=True)


repeats_option = click.option(
    "--repeats",
    type=click.IntRange(1, 20),
    metavar="N",
    help="Run each case so many times, and report pass^k.",
)
