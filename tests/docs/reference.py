"""Writes the tables of commands.md and api.md in docs/reference: python -m tests.docs.reference."""

import inspect
import re

import click

from app.interfaces.cli.main import ratchet
from app.interfaces.mcp.tools import operations_by_tool
from app.operations.catalogue import operations_by_topic
from tests.docs.pages import PAGES

MARK = "<!-- Generated from here on: python -m tests.docs.reference -->\n"
# The page's first lines explain them.
_COMMON_OPTIONS = ("--json", "--project")


def commands(group=ratchet, words=("ratchet",)):
    """Every command, by the words that name it."""
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        command = found[(*words, name)] = group.get_command(context, name)
        if isinstance(command, click.Group):
            found |= commands(command, (*words, name))
    return found


def command_table():
    rows = [
        (f"`{' '.join([*words, *_arguments(command)])}`", _summary(command.help), _options(command))
        for words, command in commands().items()
        if not isinstance(command, click.Group) or command.invoke_without_command
    ]
    return _table(("Command", "Does", "Options"), rows)


def route_tables():
    topics = sorted(operations_by_topic().items())
    return "\n".join(f"### Topic `{name}`\n\n{_route_table(each)}" for name, each in topics)


def _route_table(operations):
    tools = {operation.name: f"`{name}`" for name, operation in operations_by_tool().items()}
    rows = [
        (
            re.sub(r"{(?!trace_id)\w+_id}", "{id}", f"`{each.method} {each.path}`{_scope(each)}"),
            tools.get(each.name, ""),
            _summary(inspect.getdoc(each.function)),
            ", ".join(_fields(each)),
        )
        for each in sorted(operations, key=lambda each: (each.path.split("/"), each.method))
    ]
    return _table(("Route", "Tool", "Does", "Fields"), rows)


def _arguments(command):
    context = click.Context(command)
    arguments = (each for each in command.params if isinstance(each, click.Argument))
    return [piece for each in arguments for piece in each.get_usage_pieces(context)]


def _options(command):
    context, lines = click.Context(command), []
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            usage, meaning = option.get_help_record(context)
            usage = re.sub(r"(INTEGER|FLOAT)( RANGE)?", "N", usage)
            # Ranges are left to --help.
            meaning = re.sub(r"(; )?([\d.]+<=?)?x[<>]=?[\d.]+", "", meaning).replace("[]", "")
            is_common = option.opts[0] in _COMMON_OPTIONS
            lines.append(f"`{option.opts[0]}`" if is_common else f"`{usage}` {meaning}".strip())
    return "<br>".join(lines)


def _scope(operation):
    usual = "admin" if operation.writes else "read"
    scopes = [scope for scope in (operation.scope, operation.also) if scope]
    return "" if scopes == [usual] else f" ({' or '.join(scopes)})"


def _fields(operation):
    for name, field in (operation.request().fields if operation.request else {}).items():
        if not (operation.method == "GET" and name in ("limit", "cursor")):
            shown = f"`{field.data_key or name}`"
            yield f"**{shown}**" if field.required else shown


def _summary(text):
    return text.split("\n\n")[0]


def _table(header, rows):
    def line(cells):
        escaped = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)]) + "\n"


TABLES = {"commands": command_table, "api": route_tables}

if __name__ == "__main__":
    for page, table in TABLES.items():
        introduction = PAGES[page].path.read_text("utf-8").partition(MARK)[0]
        PAGES[page].path.write_text(f"{introduction}{MARK}\n{table()}", "utf-8")
