"""Calls an operation by its name, for the interfaces that have no route of their own for it."""

import re
from functools import cache
from typing import Any
from uuid import UUID

from marshmallow import Schema, ValidationError, fields, validate

from app.core.database import Json
from app.domain.access import Caller
from app.operations.catalogue import operations_by_topic
from app.operations.operation import PATH_TYPES, Operation
from schemas.common import Text


@cache
def operations_by_name() -> dict[str, Operation]:
    return {each.name: each for topic in operations_by_topic().values() for each in topic}


@cache
def ids_schema(operation: Operation) -> type[Schema]:
    """What REST takes in the path."""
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
    """`given` holds the ids of the path beside the fields of the request."""
    of_path = ids_schema(operation)()
    ids = of_path.load({name: value for name, value in given.items() if name in of_path.fields})
    operation.admit(caller, ids)
    rest = {name: value for name, value in given.items() if name not in ids}
    arguments = (operation.request or Schema)().load(rest)
    return operation.perform(caller, arguments | ids, idempotency_key, named_project)


def problems_by_field(error: ValidationError) -> dict[str, list[str]]:
    """Under names such as `limits.max_calls`. Those of the whole request have an empty one."""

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
