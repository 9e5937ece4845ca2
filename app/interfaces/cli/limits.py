"""The options that limit a task."""

import click

from app.interfaces.cli.option_groups import Decorator, together

LIMITS = ("max_calls", "max_seconds", "max_cost_usd")
_POSITIVE = click.FloatRange(min=0, min_open=True)


def limit_options(calls_help: str, calls: int | None = None) -> Decorator:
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
