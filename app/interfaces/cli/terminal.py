"""The two output streams. Users' text is printed as text: no markup, no control characters."""

import json
import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

import click
from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value, and nothing else."
)


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), style)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_items(items: list[Any]) -> None:
    """A whole list, in the shape of the API's pages."""
    print_json({"items": items, "next_cursor": None})


def print_error(error: Exception) -> None:
    err.print(plain("Error: ", "bold red"), plain(str(error).rstrip()), sep="")


def print_diff(lines: Iterable[str]) -> None:
    for line in lines:
        out.print(plain(line, _DIFF_STYLES.get(line[:1], "")))


def short_id(record_id: str) -> str:
    return record_id[:8]


def dollars(amount: float, digits: int = 4) -> str:
    """Without an exponent, however little a call costs."""
    return f"${Decimal(f'{amount:.{digits}g}'):f}"


def short_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"
