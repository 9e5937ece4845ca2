"""Builds the commands that call one route and print its reply.

A route is written as its operation has it, such as `/api/issues/{issue_id}/close`. `_LOOKUPS` says
which of the command's parameters name each record in it. Any other placeholder takes the parameter
of its own name. The parameters that remain are the query or the body.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

import click

from app.core.unknowns import without_none
from app.interfaces.cli import lookups
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.options import Decorator, json_option, together
from app.interfaces.cli.terminal import View, print_json, print_list, print_reply

# By placeholder: the function that finds the record or its id, and the parameters that it takes.
_LOOKUPS: dict[str, tuple[Callable[..., Json | str], tuple[str, ...]]] = {
    "project_id": (lookups.choose_project, ("project",)),
    "agent_id": (lookups.choose_agent, ("project", "agent")),
    "agent": (lambda _, agent: lookups.escaped_slug(agent), ("agent",)),
    "channel_id": (lookups.choose_channel, ("name",)),
    "check_id": (lookups.find_check, ("check",)),
    "connection_id": (lookups.choose_connection, ("name", "project")),
    "improvement_id": (lookups.find_improvement, ("improvement",)),
    "issue_id": (lookups.find_issue, ("issue",)),
    "lesson_id": (lookups.find_lesson, ("lesson",)),
    "monitor_id": (lookups.choose_monitor, ("monitor",)),
    "proposal_id": (lookups.find_proposal, ("proposal",)),
}


class RouteCommand(click.Command):
    """A command that calls one route."""

    method: str
    route: str


class ListingGroup(click.Group):
    """A group that, without a subcommand, takes the options of its `list` and runs that."""

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        """Add a subcommand."""
        super().add_command(cmd, name)
        if cmd.name == "list":
            self.invoke_without_command, self.no_args_is_help = True, False
            self.subcommand_metavar = "[COMMAND] [ARGS]..."
            self.params, self.callback = list(cmd.params), self._list_by_default

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the subcommand. If an id stands in its place, name the command that shows it."""
        is_id = re.fullmatch(r"[0-9a-f][0-9a-f-]{3,}", args[0])
        if is_id and "show" in self.commands and not ctx.resilient_parsing:
            ctx.fail(
                f"{args[0]} is no command. To see it, run `{ctx.command_path} show {args[0]}`."
            )
        return super().resolve_command(ctx, args)

    def _list_by_default(self, **options: Any) -> None:
        context = click.get_current_context()
        if not context.invoked_subcommand:
            context.invoke(self.commands["list"], **options)


def list_command(
    group: click.Group | None,
    name: str,
    summary: str,
    route: str,
    *parameters: Decorator,
    row: View = "",
    empty: str = "",
    table: Callable[[Sequence[Json]], None] | None = None,
    query: Json | None = None,
    first_page: bool = False,
) -> click.Command:
    """Declare a command that prints a list: each item through `row`, or all through `table`.

    It reads every page unless `first_page` is set. `query` holds arguments that are always sent.
    """

    def run(client: Client, path: str, given: Json, as_json: bool) -> None:
        asked = without_none(given) | (query or {})
        if first_page:
            page = client.get(path, **asked)
        else:
            page = {"items": client.all(path, **asked), "next_cursor": None}
        if as_json:
            print_json(page)
        elif table:
            table(page["items"])
        else:
            print_list(page["items"], row, empty)

    return _command(group, name, summary, "GET", route, [*parameters, json_option], run)


def show_command(
    group: click.Group, name: str, summary: str, route: str, *parameters: Decorator, view: View
) -> click.Command:
    """Declare a command that prints one record."""

    def run(client: Client, path: str, given: Json, as_json: bool) -> None:
        print_reply(client.get(path, **without_none(given)), view, as_json)

    return _command(group, name, summary, "GET", route, [*parameters, json_option], run)


def action_command(
    group: click.Group,
    name: str,
    summary: str,
    route: str,
    *parameters: Decorator,
    view: View,
    has_json: bool = True,
) -> click.Command:
    """Declare a command that acts on a record, such as `remove`, and prints the reply."""

    def run(client: Client, path: str, given: Json, as_json: bool) -> None:
        print_reply(client.post(path, given or None), view, as_json)

    taken = [*parameters, json_option] if has_json else parameters
    return _command(group, name, summary, "POST", route, taken, run)


def _command(
    group: click.Group | None,
    name: str,
    summary: str,
    method: str,
    route: str,
    parameters: Sequence[Decorator],
    run: Callable[[Client, str, Json, bool], None],
) -> click.Command:
    @click.command(name, RouteCommand, help=summary)
    @together(*parameters)
    def command(as_json: bool = False, **given: Any) -> None:
        client = Client.connect()
        path = re.sub(r"\{(\w+)\}", lambda found: _take_id(client, found[1], given), route)
        run(client, path, given, as_json)

    command.method, command.route = method, route
    if group:
        group.add_command(command)
    return command


def _take_id(client: Client, placeholder: str, given: Json) -> str:
    """Return the text for a placeholder, and remove the parameters that gave it from `given`."""
    if placeholder not in _LOOKUPS:
        return quote(str(given.pop(placeholder)), safe="")
    find, names = _LOOKUPS[placeholder]
    found = find(client, *map(given.pop, names))
    return found if isinstance(found, str) else str(found["id"])
