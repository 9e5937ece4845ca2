"""Each kind of break is caught in a real spec and a real command, and no addition is."""

import click
import pytest
from flask import Flask
from flask_smorest import Api, Blueprint
from marshmallow import Schema, fields
from marshmallow.validate import Length, OneOf, Range, Regexp

from tests.compat.breaks import breaks
from tests.compat.surface import commands, routes


def nested(name, **members):
    return Schema.from_dict({key: it for key, it in members.items() if it}, name=name)


def api(path="/orders", name="order", status=201, query=(), body=(), reply=(), line=()):
    """One route. An argument replaces fields by name, and None takes one away."""
    request = {
        "size": fields.Float(load_default=1, validate=Range(0, 10)),
        "speed": fields.String(validate=OneOf(["slow", "fast"])),
        "note": fields.String(allow_none=True),
        "to": fields.String(required=True),
    }
    lines = nested("Line", **{"price": fields.Float(required=True)} | dict(line))
    answer = {
        "id": fields.UUID(required=True),
        "count": fields.Integer(required=True),
        "state": fields.String(validate=OneOf(["open", "done"])),
        "lines": fields.List(fields.Nested(lines)),
        "gift": fields.Nested(nested("Gift", text=fields.String())),
    }
    blueprint, app = Blueprint("shop", __name__), Flask(__name__)

    @blueprint.post(path)
    @blueprint.doc(operationId=name)
    @blueprint.arguments(nested("Query", **{"q": fields.String()} | dict(query)), location="query")
    @blueprint.arguments(nested("Body", **request | dict(body)))
    @blueprint.response(status, nested("Reply", **answer | dict(reply)))
    def view():
        pass

    app.config.update(API_TITLE="Shop", API_VERSION="1", OPENAPI_VERSION="3.0.3")
    (described := Api(app)).register_blueprint(blueprint)
    return routes(described.spec.to_dict())


def size(kind=fields.Float, default=1, low=0, high=10):
    return {"body": {"size": kind(load_default=default, validate=Range(low, high))}}


def note(**options):
    return {"body": {"note": fields.String(**{"allow_none": True} | options)}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"path": "/purchases"}, "POST /orders: removed"),
        ({"name": "buy"}, "name: is was order"),
        ({"status": 200}, "out 201 json: removed"),
        ({"query": {"q": None}}, "in query q: removed"),
        ({"query": {"shop": fields.String(required=True)}}, "in query shop: new and required"),
        ({"body": {"note": None}}, "in json.note: removed"),
        ({"body": {"card": fields.String(required=True)}}, "in json.card: new and required"),
        (note(required=True), "note: required"),
        (note(allow_none=False), "note: type"),
        (note(validate=Length(max=9)), "note: maxLength"),
        (note(validate=Regexp("a+")), "note: pattern"),
        (note(validate=OneOf(["a"])), "note: enum"),
        (note(load_default="none"), "note: default"),
        ({"body": {"note": fields.UUID(allow_none=True)}}, "note: format"),
        ({"body": {"speed": fields.String(validate=OneOf(["slow"]))}}, "speed: enum"),
        (size(kind=fields.Integer), "size: type"),
        (size(default=2), "size: default"),
        (size(low=1), "size: minimum"),
        (size(high=9), "size: maximum"),
        ({"reply": {"lines": None}}, "out 201 json.lines: removed"),
        ({"reply": {"count": fields.Integer(required=True, allow_none=True)}}, "count: type"),
        ({"reply": {"count": fields.Float(required=True)}}, "count: type"),
        ({"reply": {"count": fields.Raw(required=True)}}, "count: type"),
        ({"reply": {"count": fields.Integer()}}, "count: required"),
        ({"reply": {"id": fields.String(required=True)}}, "id: format"),
        ({"reply": {"state": fields.String(validate=OneOf(["open", "over"]))}}, "state: enum"),
        ({"line": {"price": None}}, "lines.*.price: removed"),
        (
            {"reply": {"gift": fields.Nested(nested("G", text=fields.String()), allow_none=True)}},
            "gift: type",
        ),
    ],
)
def test_a_breaking_change_to_a_route_is_named(change, words):
    (found,) = breaks(api(), api(**change))
    assert words in found


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"query": {"shop": fields.String()}},
        {"body": {"card": fields.Nested(nested("Card", number=fields.String(required=True)))}},
        {"body": {"to": fields.String(load_default="home")}},
        {"body": {"to": fields.Raw(required=True)}},
        {"body": {"speed": fields.String(validate=OneOf(["slow", "fast", "now"]))}},
        size(low=-1, high=None),
        {"reply": {"total": fields.Float(required=True)}},
        {"reply": {"state": fields.String(validate=OneOf(["open", "done", "lost"]))}},
        {"line": {"price": fields.Integer(required=True)}},
    ],
)
def test_an_addition_to_a_route_breaks_nothing(change):
    assert breaks(api(), api(**change) | api(path="/refunds")) == []


def test_a_route_that_fewer_keys_may_call_is_a_break():
    for_readers, for_admins = api(name="list_projects"), api(name="add_project")
    assert any("in key: enum" in each for each in breaks(for_readers, for_admins))
    assert not any("in key" in each for each in breaks(for_admins, for_readers))


def cli(name="send", alone=True, **changes):
    parameters = {
        "file": click.Argument(["file"], required=False),
        "copies": click.Option(["--copies", "-c"], type=click.IntRange(1, 9), default=1),
        "speed": click.Option(["--speed"], type=click.Choice(["slow", "fast"])),
        "to": click.Option(["--to"], multiple=True),
        "quiet": click.Option(["--quiet"], is_flag=True, default=False),
    }
    command = click.Command(name, params=[it for it in (parameters | changes).values() if it])
    return commands(click.Group(commands=[command], invoke_without_command=alone))


def copies(flags=("--copies", "-c"), low=1, default=1):
    return {"copies": click.Option(flags, type=click.IntRange(low, 9), default=default)}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "post"}, "ratchet send: removed"),
        ({"alone": False}, "no subcommand: removed"),
        ({"quiet": None}, "--quiet: removed"),
        ({"quiet": click.Option(["--quiet"], type=bool, default=False)}, "--quiet: is was a flag"),
        (copies(flags=["--copies"]), "-c: removed"),
        (copies(default=2), "default was 1, and is 2"),
        (copies(low=2), "minimum was 1, and is 2"),
        ({"speed": click.Option(["--speed"], type=click.Choice(["slow"]))}, "--speed: enum"),
        ({"to": click.Option(["--to"])}, "--to: many"),
        ({"to": click.Option(["--to"], multiple=True, type=int)}, "--to: type"),
        ({"file": click.Argument(["file"])}, "argument 1: required"),
        ({"more": click.Argument(["more"])}, "argument 2: new and required"),
        ({"more": click.Option(["--key"], required=True)}, "--key: new and required"),
    ],
)
def test_a_breaking_change_to_a_command_is_named(change, words):
    found = breaks(cli(), cli(**change))
    assert found
    assert all(words in each for each in found)


@pytest.mark.parametrize(
    "change",
    [
        {"more": click.Option(["--colour"])},
        {"more": click.Argument(["more"], required=False)},
        {"file": click.Argument(["renamed"], nargs=-1)},
        copies(flags=["--copies", "-c", "--times"], low=0),
    ],
)
def test_an_addition_to_a_command_breaks_nothing(change):
    assert breaks(cli(), cli(**change) | cli(name="recall")) == []
