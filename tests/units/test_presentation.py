"""How values are written, and the commands that are declared by their route."""

import click
import pytest

from app.core.diffs import diff_lines
from app.interfaces import presentation
from app.interfaces.cli.builder import RouteCommand
from app.interfaces.cli.main import ratchet
from app.operations.catalogue import operations_by_name


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (presentation.usd, 1234.5, "$1,234.50"),
        (presentation.usd, -0.004, "-$0.004"),
        (presentation.usd, 0.00000012, "$0.00000012"),
        (presentation.usd, 0.3 - 0.1 - 0.2, "$0"),
        (presentation.duration, 0.5, "0.5 ms"),
        (presentation.duration, 1250, "1.25 s"),
        (presentation.duration, 180_000, "3 min"),
        (presentation.short_percent, 0.5, "50%"),
        (presentation.points, 0.1, "+10.0"),
        (presentation.short_points, -0.1, "-10"),
        (presentation.short_revision, "release-candidate", "release-candidate"),
    ],
)
def test_values_are_written_in_their_usual_form(write, value, text):
    assert write(value) == text


def test_a_patch_is_split_at_line_feeds_only():
    lines = diff_lines("--- a\r\n+++ b\n@@ -1 +1 @@\n-old\x0c\n+new\n same\n")
    assert [line.kind for line in lines] == ["file", "file", "place", "removed", "added", ""]


def test_a_changed_line_that_looks_like_a_header_is_a_changed_line():
    file = "diff --git a/q b/q\nindex 1..2\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- a/old\n+++ b/new\n"
    kinds = [*["file"] * 4, "place", "removed", "added"]
    assert [line.kind for line in diff_lines(file * 2)] == kinds * 2


def declared(command):
    if isinstance(command, RouteCommand):
        yield command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from declared(command.get_command(context, name))


def test_each_declared_command_calls_the_route_of_an_operation():
    routes = {(each.method, each.path) for each in operations_by_name().values()}
    called = {(command.method, command.route) for command in declared(ratchet)}
    assert called
    assert called <= routes
