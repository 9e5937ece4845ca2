"""Prints to the two output streams. Users' text stays text: no markup, no control characters."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.core.diffs import DiffLine
from app.core.errors import RatchetError
from app.core.offers import Interface, worded
from app.interfaces.presentation import tone

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DIFF_STYLES = {"added": "green", "removed": "red", "place": "cyan", "file": "bold"}
_TONE_STYLES = {"good": "bold green", "bad": "bold red"}


out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Return text that is safe to print, with its control characters replaced."""
    return Text(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), style)


# How a reply is shown: a template of its fields, or a function that prints it.
View = str | Callable[[dict[str, Any]], None]


def print_out(text: str, style: str = "") -> None:
    """Print text on standard output."""
    out.print(plain(text, style))


def print_err(text: str, style: str = "") -> None:
    """Print text on standard error."""
    err.print(plain(text, style))


def print_columns(*cells: str | None) -> None:
    """Print the cells that are not empty, on one line."""
    print_out("  ".join(filter(None, cells)))


def print_notes(notes: Iterable[str]) -> None:
    """Print each note on a line of its own."""
    for note in notes:
        print_out(f"Note: {note}")


def print_json(value: Any) -> None:
    """Print a value as JSON."""
    print(json.dumps(value, indent=2))


def print_items(items: Sequence[Any]) -> None:
    """Print a whole list as JSON, in the shape of the API's pages."""
    print_json({"items": items, "next_cursor": None})


def print_reply(reply: dict[str, Any], view: View, as_json: bool = False) -> None:
    """Print a reply through its view, or as JSON."""
    if as_json:
        print_json(reply)
    elif isinstance(view, str):
        print_out(view.format_map(reply))
    else:
        view(reply)


def print_list(items: Sequence[Any], view: View, empty: str, as_json: bool = False) -> None:
    """Print each item through the view, or `empty` if there is none, or all as JSON."""
    if as_json:
        print_items(items)
        return
    for item in items:
        print_reply(item, view)
    if not items and empty:
        print_out(empty)


def print_trial(trial: dict[str, Any], view: View, as_json: bool) -> None:
    """Print the reply of a `test` route, and raise with its message if the test failed."""
    if trial["ok"] or as_json:
        print_reply(trial, view, as_json)
    if not trial["ok"]:
        raise RatchetError(trial["message"])


def message_of(error: Exception) -> str:
    """Return an error's message, with the commands that take its next steps."""
    return worded(str(error), Interface.COMMAND_LINE)


def print_error(error: Exception) -> None:
    """Print an error's message on standard error."""
    err.print(plain("Error: ", "bold red"), plain(message_of(error).rstrip()), sep="")


def print_diff(lines: Iterable[DiffLine]) -> None:
    """Print the lines of a patch in colour."""
    for line in lines:
        print_out(line.text, _DIFF_STYLES.get(line.kind, ""))


def new_table(*headings: str) -> Table:
    """Return an empty table without borders."""
    return Table(*headings, box=None, pad_edge=False, header_style="bold")


def verdict_style(verdict: str) -> str:
    """Return the style of a production verdict."""
    undecided = "bold" if verdict == "no_material_change" else "bold yellow"
    return _TONE_STYLES.get(tone(verdict), undecided)
