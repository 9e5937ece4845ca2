"""The options that limit a task."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

LIMITS = ("max_calls", "max_seconds", "max_cost_usd")
_POSITIVE = click.FloatRange(min=0, min_open=True)

Command = TypeVar("Command", bound=Callable[..., Any])


def limit_options(calls_help: str, calls: int | None = None) -> Callable[[Command], Command]:
    options = (
        click.option(
            "--max-calls",
            type=click.IntRange(min=1),
            metavar="N",
            default=calls,
            show_default=True,
            help=calls_help,
        ),
        click.option("--max-seconds", type=_POSITIVE, metavar="N", help="The most active time."),
        click.option("--max-cost-usd", type=_POSITIVE, metavar="USD", help="The most spend."),
    )

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add
