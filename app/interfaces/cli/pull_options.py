"""Windows and selectors, as people type them."""

import re
from datetime import datetime, timedelta

import click

from app.core import clock
from app.interfaces.cli.option_groups import together

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str) -> str:
    try:
        if ago := re.fullmatch(r"(\d+) ?([mhdw])", text):
            return (clock.now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})).isoformat()
        return datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "Give a time such as 2026-12-24T09:00, or an age such as 36h."
        ) from None


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals and value):
        raise click.BadParameter("Give KEY=VALUE.")
    return key, value


window_options = together(
    click.option(
        "--since", type=moment, metavar="TIME", help="A local time, or an age: 90m, 36h, 7d."
    ),
    click.option("--until", type=moment, metavar="TIME", help="By default, now."),
)
