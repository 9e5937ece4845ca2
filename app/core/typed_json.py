"""Converts dataclasses to JSON values and back, for task records and JSON columns."""

import json
from collections.abc import Hashable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import JSON, Dialect, TypeDecorator

from app.core.text import storable

_T = TypeVar("_T")


def to_json(value: object, kind: Any) -> Any:
    """Return `value` as the JSON value that Postgres will give back."""
    return json.loads(json.dumps(storable(_dump(value, kind))))


def from_json(data: Any, kind: type[_T]) -> _T:
    """Return a JSON value as a `kind`. Raises pydantic's ValidationError if it does not fit."""
    value: _T = adapter(cast(Hashable, kind)).validate_python(data)
    return value


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    """Return pydantic's adapter for a type. Building one is slow, so each is kept."""
    return TypeAdapter(kind)


def _dump(value: object, kind: Any) -> Any:
    try:
        return adapter(kind).dump_python(value, mode="json")
    # Pydantic refuses a lone surrogate in a key, which JSON from a model or a program may hold.
    except UnicodeEncodeError:
        return to_jsonable_python(storable(adapter(kind).dump_python(value)), inf_nan_mode="null")


class TypedJson(TypeDecorator[Any]):
    """A JSON column that holds one type, such as a dataclass or a list of them.

    Assign a new value to change it: SQLAlchemy does not see changes inside the old one.
    """

    impl = JSON
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__(none_as_null=True)
        self.kind = kind

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        """Convert a value to JSON for the database."""
        return None if value is None else _dump(value, self.kind)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        """Convert the database's JSON to the column's type."""
        return None if value is None else from_json(value, self.kind)
