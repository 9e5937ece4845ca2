"""Finds all operations, and calls one by name for MCP and the web admin."""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any
from uuid import UUID

from marshmallow import Schema, ValidationError, fields, validate

from app import operations
from app.core.database import Json
from app.domain.access import Caller
from app.operations.operation import PATH_TYPES, Operation
from schemas.common import Text

# A topic is a public name: a tag in the OpenAPI spec, and a set of MCP tools. It is the name of a
# module of this package, unless that is listed here.
_TOPICS = {
    "agents": ("agent_prompt",),
    "datasets": ("cases",),
    "improvements": ("rollouts", "blind_review", "rubrics", "pull_requests"),
    "model": ("model_choice",),
    "projects": ("secrets",),
}


def operations_by_topic() -> dict[str, list[Operation]]:
    """Return all operations, grouped by topic."""
    topic_of = {module: topic for topic, modules in _TOPICS.items() for module in modules}
    topics: dict[str, list[Operation]] = {}
    for module in iter_modules(operations.__path__):
        members = vars(import_module(f"{operations.__name__}.{module.name}")).values()
        if found := [member for member in members if isinstance(member, Operation)]:
            topics.setdefault(topic_of.get(module.name, module.name), []).extend(found)
    return topics


@cache
def operations_by_name() -> dict[str, Operation]:
    """Return all operations by name."""
    return {each.name: each for topic in operations_by_topic().values() for each in topic}


@cache
def ids_schema(operation: Operation) -> type[Schema]:
    """Return the schema of the ids that REST takes in an operation's path."""
    kinds: dict[type, Any] = {
        UUID: lambda: fields.UUID(required=True),
        str: lambda: Text(required=True, validate=validate.Length(min=1)),
        int: lambda: fields.Integer(required=True, validate=validate.Range(0, 2**31 - 1)),
    }
    names = re.findall(r"\{(\w+)\}", operation.path)
    return Schema.from_dict({name: kinds[PATH_TYPES.get(name, UUID)]() for name in names})


def call(
    operation: Operation,
    caller: Caller,
    given: Json,
    idempotency_key: str | None = None,
    named_project: str | None = None,
) -> Any:
    """Validate and perform an operation. `given` holds the path's ids and the request's fields."""
    of_path = ids_schema(operation)()
    ids = of_path.load({name: value for name, value in given.items() if name in of_path.fields})
    operation.admit(caller, ids)
    rest = {name: value for name, value in given.items() if name not in ids}
    arguments = (operation.request or Schema)().load(rest)
    return operation.perform(caller, arguments | ids, idempotency_key, named_project)


def problems_by_field(error: ValidationError) -> dict[str, list[str]]:
    """Return an error's messages by dotted field name, empty for the whole request."""

    def flatten(problems: Any, path: tuple[str, ...]) -> dict[str, list[str]]:
        if not isinstance(problems, dict):
            texts = problems if isinstance(problems, list) else [problems]
            return {".".join(part for part in path if part != "_schema"): list(map(str, texts))}
        return {
            name: texts
            for part, inner in problems.items()
            for name, texts in flatten(inner, (*path, str(part))).items()
        }

    return flatten(error.messages, () if isinstance(error.messages, dict) else (error.field_name,))
