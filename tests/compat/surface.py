"""What programs can rely on, read from the code.

An entry, such as a route or a command, has members, and a member has facts. Members are named
like `in json.limits.max_calls` or `out 200 json.items.*.id`, where `*` is any item or key.
"""

from dataclasses import asdict
from functools import cache

import click

from app.config.keys import AgentTable
from app.config.reading import AgentConfig
from app.core import errors
from app.core.settings import Settings
from app.domain.access.keys import Caller
from app.domain.access.models import Scope
from app.domain.approvals.decisions import Stale, Unconfirmed
from app.domain.evaluation.scorers.catalogue import SCORER_NAMES
from app.domain.traces.budget import EvidenceBudgetFull
from app.integrations.case_files.columns import AmbiguousColumns
from app.integrations.notifiers.catalogue import NOTIFIERS
from app.integrations.providers.catalogue import PROVIDERS
from app.interfaces.cli.main import ratchet
from app.interfaces.json_schemas import json_schema
from app.interfaces.mcp.tools import chosen_tools, operations_by_tool, tool_of
from app.interfaces.rest.application import create_app
from app.interfaces.rest.errors import error_reply
from app.operations.catalogue import operations_by_name, operations_by_topic

_KEYWORDS = (
    "format", "enum", "default", "pattern", "minimum", "exclusiveMinimum", "minLength", "minItems",
    "maximum", "exclusiveMaximum", "maxLength", "maxItems",
)  # fmt: skip
_CLICK_TYPES = {"Int": "integer", "Float": "number", "Bool": "boolean"}


def surfaces():
    return {
        "rest": routes(_openapi()) | _probes() | _error_codes(),
        "mcp": _tools() | _tool_sets(),
        "cli": commands(ratchet),
        "settings": _settings(),
        "results": _task_results(),
    }


def named_shapes():
    """The members of each schema that the OpenAPI spec names."""
    spec = _openapi()
    return {
        name: {path: facts for path, facts in members(schema, "", spec).items() if path}
        for name, schema in spec["components"]["schemas"].items()
    }


def members(schema, path, document=None, required=False):
    """Flattens a JSON Schema. `document` is what its references point into."""
    schema = _merged(schema, document)
    facts = {"type": " ".join(sorted(schema["type"])) or None, "required": required or None}
    facts |= {keyword: schema.get(keyword) for keyword in _KEYWORDS}
    facts["enum"] = [value for value in facts["enum"] or () if value is not None] or None
    facts["closed"] = schema.get("additionalProperties") is False or None
    found = {path: _stated(facts)}
    for name, inner in schema.get("properties", {}).items():
        found |= members(inner, f"{path}.{name}", document, name in schema.get("required", ()))
    if isinstance(inner := schema.get("items", schema.get("additionalProperties")), dict):
        found |= members(inner, f"{path}.*", document)
    return found


def routes(spec):
    found = {}
    for path, item in spec["paths"].items():
        for method in item.keys() - {"parameters"}:
            route = item[method]
            entry = found[f"{method.upper()} {path}"] = {"name": {"is": route["operationId"]}}
            if operation := operations_by_name().get(route["operationId"]):
                scopes = [it.value for it in Scope if operation.is_open_to(Caller("", it))]
                entry["in key"] = {"enum": scopes}
            for each in item.get("parameters", []) + route.get("parameters", []):
                name = f"in {each['in']} {each['name']}"
                entry |= members(each["schema"], name, spec, each.get("required"))
            body = route.get("requestBody", {})
            entry |= _contents("in", body, spec, body.get("required"))
            for status, reply in route["responses"].items():
                # Every refusal has the shape of the default one.
                if status == "default" or int(status) < 400:
                    entry |= _contents(f"out {status}", _merged(reply, spec), spec)
    return found


def commands(command, name="ratchet"):
    entry, position = {}, 0
    for parameter in command.params:
        facts = _parameter_facts(parameter.to_info_dict())
        if isinstance(parameter, click.Argument):
            entry[f"in argument {(position := position + 1)}"] = facts
        else:
            entry |= {f"in {flag}": facts for flag in parameter.opts + parameter.secondary_opts}
    found = {name: entry}
    if isinstance(command, click.Group):
        if command.invoke_without_command:
            entry["in no subcommand"] = {}
        context = click.Context(command)
        for inner in command.list_commands(context):
            found |= commands(command.get_command(context, inner), f"{name} {inner}")
    return found


@cache
def _application():
    return create_app()


@cache
def _openapi():
    return _application().test_client().get("/api/openapi.json").json


def _probes():
    """The routes that the spec does not describe."""
    rules = _application().url_map.iter_rules()
    outside = ("probes.", "api-docs.")
    return {f"GET {rule}": {} for rule in rules if rule.endpoint.startswith(outside)}


def _error_codes():
    """A code is made from the name of its class."""
    kinds = [it for it in vars(errors).values() if isinstance(it, type)]
    kinds = [it for it in kinds if issubclass(it, Exception)]
    kinds += [AmbiguousColumns, EvidenceBudgetFull, Stale, Unconfirmed]
    replies = [error_reply(kind.__new__(kind, "")) for kind in kinds]
    return {"errors": {f"out {body['code']}": {"is": status} for body, status, _ in replies}}


def _task_results():
    spec = _openapi()
    return {kind: members(it, "out result", spec) for kind, it in spec["x-task-results"].items()}


def _tools():
    return {
        name: members(tool_of(name).input_schema, "in arguments")
        | members(tool_of(name).output_schema, "out result")
        for name in operations_by_tool()
    }


def _tool_sets():
    sets = {name: sorted(chosen_tools(name)) for name in ("core", "loop", *operations_by_topic())}
    return {"--tools": {f"out {name}": {"enum": tools} for name, tools in sorted(sets.items())}}


def _settings():
    variables = {}
    for name, schema in Settings.model_json_schema()["properties"].items():
        variables |= members(schema, f"in {name if name.isupper() else f'RATCHET_{name.upper()}'}")
    others = [field.variable for notifier in NOTIFIERS.values() for field in notifier.fields]
    for provider in PROVIDERS:
        others += [*provider.url_variables, *(each.variable for each in provider.credentials)]
    for name in others:
        variables.setdefault(f"in {name}", {})

    keys = members(json_schema(AgentTable), "in agent")
    for name, default in asdict(AgentConfig()).items():
        if f"in agent.{name}" in keys and default is not None:
            keys[f"in agent.{name}"]["default"] = default
    keys["in agent.scorer"]["enum"] = list(SCORER_NAMES)
    return {"environment": variables, "ratchet.toml": keys}


def _contents(name, message, spec, required=False):
    found = {}
    for media_type, content in message.get("content", {}).items():
        short = media_type.rpartition("/")[2]
        found |= members(content.get("schema", {}), f"{name} {short}", spec, required)
    return found


def _merged(schema, document):
    """One schema without references or alternatives, whose `type` is a set."""
    if reference := schema.get("$ref"):
        target = document
        for step in reference.split("/")[1:]:
            target = target[step]
        return _merged(target, document)
    given = schema.get("type", ())
    types, merged = {given} if isinstance(given, str) else set(given), {}
    for part in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        part = _merged(part, document)
        types |= part["type"]
        merged |= part
    if types and schema.get("nullable"):
        types.add("null")
    return merged | schema | {"type": types}


def _parameter_facts(info):
    kind = info["type"]
    basic = kind["param_type"].removesuffix("Range")
    is_plain = basic in (*_CLICK_TYPES, "String", "Choice")
    return _stated(
        {
            "type": _CLICK_TYPES.get(basic, "string"),
            "format": None if is_plain else kind["name"],
            "required": info["required"] or None,
            "enum": list(kind.get("choices", ())) or None,
            "default": None if callable(info["default"]) else info["default"],
            "exclusiveMinimum" if kind.get("min_open") else "minimum": kind.get("min"),
            "exclusiveMaximum" if kind.get("max_open") else "maximum": kind.get("max"),
            "many": info["multiple"] or info["nargs"] == -1 or None,
            "is": "a flag" if info.get("is_flag") else _count(info["nargs"]),
        }
    )


def _count(values):
    return f"{values} values" if values > 1 else None


def _stated(facts):
    return {name: value for name, value in facts.items() if value is not None}
