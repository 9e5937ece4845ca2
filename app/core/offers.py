"""Finds the next steps that are marked in a message, and words them for an interface."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from urllib.parse import parse_qsl, quote

from app.core.next_steps import NextStep

# The second ending is that of a mark which was cut when its message was shortened.
_MARK = re.compile(r"\[([^\[\]]+)\]\(next:(\w*)(?:\?([^\s()…]*))?[)…]")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# An id, a slug, or the name of a field, an option or a variable.
_IDENTIFIER = re.compile(r"\w[\w.-]*")
# The fields of replies that hold Ratchet's messages.
_MESSAGE_FIELDS = {
    "advice", "basis", "cause", "caveat", "detail", "ending", "error", "failure", "feedback",
    "message", "next_step", "note", "notes", "obstacle", "partial_reason", "problem", "problems",
    "reason", "reasons", "revision_note", "stage", "stop", "stopped", "suggestion", "summary",
    "verdict", "waiting_for", "warnings",
}  # fmt: skip
# `text` is a message in a question, an alert and a lesson. Elsewhere it is a user's own.
_BESIDE_A_MESSAGE_TEXT = {"choices", "title"}
_USERS_FIELDS = {
    "also_accepted", "arguments", "assertions", "attributes", "expected", "expected_tools", "input",
    "metadata", "output", "production_answer", "recorded_calls", "resource", "spans",
    "tool_results", "turns",
}  # fmt: skip
# What the command line sends, so that the service words its messages for a terminal.
COMMAND_LINE_AGENT = "ratchet-cli"


class Interface(StrEnum):
    """An interface whose messages are plain text."""

    COMMAND_LINE = "command_line"
    REST = "rest"
    MCP = "mcp"


@dataclass(frozen=True)
class Offer:
    """A next step as one message offers it."""

    step: NextStep
    text: str
    values: Mapping[str, str]

    @property
    def code(self) -> str:
        """The name by which a program knows the step."""
        return self.step.name.lower()

    @property
    def page(self) -> str:
        """The path of the web admin's page on which the step is taken."""
        pages = self.step.value.pages
        page = next(it for it in pages if self.values.keys() >= set(_PLACEHOLDER.findall(it)))
        return page.format_map({name: quote(it, safe="") for name, it in self.values.items()})

    @property
    def route(self) -> str | None:
        """The method and path that take the step. An id that is not known stays in braces."""
        route = self.step.value.route
        return route and _PLACEHOLDER.sub(lambda it: self.values.get(it[1], it[0]), route)

    @property
    def tool(self) -> str | None:
        """The MCP tool that takes the step."""
        return self.step.value.tool

    @property
    def command(self) -> str:
        """The command or setting that takes the step. An unknown id is written as MONITOR."""

        def value_of(name: re.Match[str]) -> str:
            if name[1] == "option":
                field = self.values.get("field", "").rpartition(".")[2]
                return self.values.get("option") or field.replace("_", "-")
            return shlex.quote(self.values.get(name[1], name[1].removesuffix("_id").upper()))

        return _PLACEHOLDER.sub(value_of, self.step.value.command)

    def way_in(self, interface: Interface) -> str:
        """Return how to take the step in an interface."""
        field = f"`{self.values['field']}` in " if "field" in self.values else ""
        if interface is Interface.MCP and self.tool:
            return f"{field}the tool {self.tool}"
        if interface is not Interface.COMMAND_LINE and self.route:
            return f"{field}{self.route}"
        return self.command


def message_parts(message: str, ids: Mapping[str, Any] | None = None) -> Iterator[str | Offer]:
    """Yield a message's plain passages and its offers. `ids` are those that the reader is at."""
    known, start = {name: str(value) for name, value in (ids or {}).items() if value}, 0
    for mark in _MARK.finditer(message):
        yield message[start : mark.start()]
        words, code, query = mark.groups()
        if mark[0].endswith(")") and (step := NextStep.__members__.get(code.upper())):
            yield Offer(step, words, known | _values_in(query or ""))
        else:
            yield words
        start = mark.end()
    yield message[start:]


def _values_in(query: str) -> dict[str, str]:
    """Return a mark's values, but none that could change the meaning of a command or a route.

    A message may quote an agent's error or a trace, and such a text can imitate a mark. Only a
    connection's `name` is free text, and it is used only in a command, in quotes.
    """
    return {
        key: value
        for key, value in parse_qsl(query)
        if _IDENTIFIER.fullmatch(value) or (key == "name" and value.isprintable())
    }


def offers_in(message: str, ids: Mapping[str, Any] | None = None) -> list[Offer]:
    """Return the next steps that a message offers."""
    return [part for part in message_parts(message, ids) if isinstance(part, Offer)]


def without_marks(message: str) -> str:
    """Return a message's words alone."""
    return _MARK.sub(r"\1", message)


def worded(message: str, interface: Interface, ids: Mapping[str, Any] | None = None) -> str:
    """Return a message that says, after each offer, how to take it in this interface."""
    return "".join(
        part if isinstance(part, str) else f"{part.text} ({part.way_in(interface)})"
        for part in message_parts(message, ids)
    )


def with_messages(reply: Any, rewrite: Callable[[str], str], is_message: bool = False) -> Any:
    """Return a reply in which each message that has a mark is rewritten. Users' data is kept."""
    if isinstance(reply, str):
        return rewrite(reply) if is_message and "](next:" in reply else reply
    if isinstance(reply, list):
        return [with_messages(item, rewrite, is_message) for item in reply]
    if not isinstance(reply, dict):
        return reply
    has_text = not _BESIDE_A_MESSAGE_TEXT.isdisjoint(reply)
    return {
        name: value
        if name in _USERS_FIELDS
        else with_messages(value, rewrite, name in _MESSAGE_FIELDS or (name == "text" and has_text))
        for name, value in reply.items()
    }


def worded_reply(reply: Any, interface: Interface, ids: Mapping[str, Any] | None = None) -> Any:
    """Return a reply whose messages are worded for an interface."""
    return with_messages(reply, lambda message: worded(message, interface, ids))
