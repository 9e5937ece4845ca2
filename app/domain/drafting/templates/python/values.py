"""Builds the values that an agent needs beside its input, from their types."""

from __future__ import annotations

import collections.abc
import dataclasses
import datetime as dt
import enum
import inspect
import os
import re
import sys
import types
import typing
import uuid
from contextlib import suppress
from typing import Any

from .project import is_in_project

_DEEPEST = 5
_EMPTY = (str, int, float, bool, bytes, list, dict, set, tuple, frozenset)
_MAKER = re.compile(r"(create|make|build|new|default|initial)_")


@dataclasses.dataclass
class Field:
    """A parameter of a function, or a field of a class."""

    kind: Any
    is_required: bool


class Unbuilt:
    """Stands for a value that could not be built. A case fails if the agent uses it."""

    # Frameworks catch a tool's errors, so each use is also noted here.
    uses: typing.ClassVar[list[str]] = []

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        self.uses.append(f"The agent uses `{self._name}`, which cannot be built from its type.")
        raise TypeError(self.uses[-1])

    def __str__(self) -> str:
        return str(self.text)


def fields_of(owner: Any) -> dict[str, Field]:
    """Return the parameters of a function, or the fields of a class."""
    if hasattr(owner, "model_fields"):
        fields = owner.model_fields.items()
        return {name: Field(each.annotation, each.is_required()) for name, each in fields}
    if hasattr(owner, "__required_keys__"):
        hints = _hints(owner)
        return {name: Field(hints[name], name in owner.__required_keys__) for name in hints}
    try:
        parameters = inspect.signature(owner).parameters.values()
    except (TypeError, ValueError):
        return {}
    is_plain_class = inspect.isclass(owner) and not dataclasses.is_dataclass(owner)
    hints = _hints(owner.__init__ if is_plain_class else owner)
    return {
        each.name: Field(hints.get(each.name, Any), each.default is each.empty)
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _hints(owner: Any) -> dict[str, Any]:
    with suppress(Exception):
        return typing.get_type_hints(owner)
    # One name that is imported only for type checkers must not cost the other types.
    hints = {}
    variables = getattr(inspect.getmodule(owner), "__dict__", {})
    for name, kind in getattr(owner, "__annotations__", {}).items():
        hints[name] = Any
        with suppress(Exception):
            hints[name] = eval(kind, variables) if isinstance(kind, str) else kind
    return hints


def options_of(kind: Any) -> tuple[Any, ...]:
    """Return the members of a union, or else the one type."""
    is_union = typing.get_origin(kind) in (typing.Union, getattr(types, "UnionType", typing.Union))
    return typing.get_args(kind) if is_union else (kind,)


def is_record(kind: Any) -> bool:
    """Return whether a type is a Pydantic model, a TypedDict or a dataclass."""
    has_fields = hasattr(kind, "model_fields") or hasattr(kind, "__required_keys__")
    return inspect.isclass(kind) and (has_fields or dataclasses.is_dataclass(kind))


def converted(kind: Any, value: Any) -> Any:
    """Return a case's value as the declared type, where that is a class with fields."""
    for option in options_of(kind):
        if isinstance(value, dict) and is_record(option):
            return build(option, given=value)
        if isinstance(value, list) and typing.get_origin(option) is list:
            return [converted((*typing.get_args(option), Any)[0], each) for each in value]
    return value


def updated(value: Any, given: dict[str, Any]) -> Any:
    """Return a value that the project built, with the fields that a case gives."""
    for name, each in given.items():
        object.__setattr__(value, name, each)
    return value


def annotated_type(modules: list[types.ModuleType], wrappers: str) -> Any:
    """Return T from the first Wrapper[T] in the modules, for an agent that declares no context."""
    for module in modules:
        with suppress(OSError):
            for name in re.findall(rf"\b(?:{wrappers})\[[\"']?(\w+)", inspect.getsource(module)):
                if name != "Any" and inspect.isclass(kind := getattr(module, name, None)):
                    return kind
    return None


def build(kind: Any, name: str = "", given: dict[str, Any] | None = None, depth: int = 0) -> Any:
    """Return the plainest value of a type. `given` has values for the fields of a class."""
    if kind is None or type(None) in options_of(kind):
        return None
    kind = options_of(kind)[0]
    origin = typing.get_origin(kind) or kind
    if origin is typing.Literal:
        return typing.get_args(kind)[0]
    if origin is typing.Annotated:
        return build(typing.get_args(kind)[0], name, given, depth)
    if origin is Any or not inspect.isclass(origin) or depth > _DEEPEST:
        return Unbuilt(name)
    if (plain := _plain_value(origin, name)) is not None:
        return given if given and origin is dict else plain
    try:
        return _instance(origin, given or {}, depth)
    except Exception:
        if depth == 0:
            raise
        return Unbuilt(name)


def _plain_value(kind: type, name: str) -> Any:
    if kind is str and name.endswith(("key", "token", "url")):
        return os.environ.get(name.upper(), "")
    if kind in (str, int) and re.search("(^|_)id$", name):
        return kind(1)
    if issubclass(kind, enum.Enum):
        return next(iter(kind))
    makers: dict[type, Any] = {
        collections.abc.Sequence: list,
        collections.abc.Mapping: dict,
        dt.datetime: dt.datetime.now,
        dt.date: dt.date.today,
        uuid.UUID: uuid.uuid4,
    }
    return kind() if kind in _EMPTY else makers.get(kind, lambda: None)()


def _instance(kind: Any, given: dict[str, Any], depth: int) -> Any:
    if not given and (maker := _own_maker(kind)):
        return maker()
    if inspect.isabstract(kind):
        kind = next(each for each in kind.__subclasses__() if not inspect.isabstract(each))
    fields = fields_of(kind)
    values = {
        name: build(field.kind, name, depth=depth + 1)
        for name, field in fields.items()
        if field.is_required and name not in given
    }
    for name, value in given.items():
        values[name] = converted(fields[name].kind, value) if name in fields else value
    # Validation would refuse a stand-in, and often an empty value too.
    is_filled_in = hasattr(kind, "model_construct") and values.keys() - given.keys()
    is_settings = any(base.__name__ == "BaseSettings" for base in kind.__mro__)
    if is_settings:
        return kind(**given)
    return kind.model_construct(**values) if is_filled_in else kind(**values)


def _own_maker(kind: type) -> Any:
    """Return the project's function that makes this class from nothing, if it has one."""
    variables = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
    for name, function in list(variables.items()) if is_in_project(variables) else []:
        is_plain = inspect.isfunction(function) and not inspect.iscoroutinefunction(function)
        is_maker = is_plain and _MAKER.match(name)
        if is_maker and _hints(function).get("return") is kind and not fields_of(function):
            return function
    return None
