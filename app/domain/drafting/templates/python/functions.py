"""Calls one of the project's functions, with or without a case's input."""

from __future__ import annotations

import inspect
import re
import typing
from typing import Any

from .conversation import CONVERSATION
from .inputs import as_messages, as_text, input_name, is_chat, is_history
from .values import Field, build, converted, fields_of, is_record, options_of

_IS_SESSION = re.compile(r"(session|thread|conversation|chat|run|request|user)_?id$")


def arguments_for(function: Any, variables: dict[str, Any], given: dict[str, Any]) -> Any:
    """Add the required arguments that are not given: the module's variables, or built ones."""
    arguments = dict(given)
    for name, field in fields_of(function).items():
        if name in given or not field.is_required:
            continue
        own = [variables[key] for key in (name, name.upper()) if key in variables]
        if own := [each for each in own if not inspect.ismodule(each)]:
            arguments[name] = own[0]
        elif is_history(name):
            arguments[name] = []
        elif _IS_SESSION.search(name) and field.kind is not int:
            arguments[name] = CONVERSATION.id
        elif name == "config" and "RunnableConfig" in str(field.kind):
            arguments[name] = {"configurable": {"thread_id": CONVERSATION.id}}
        elif field.kind in (Any, str, int, float):
            raise TypeError(
                f"{function.__name__} needs `{name}`, and nothing gives it. A case whose input is "
                "an object gives its keys as arguments."
            )
        else:
            # A context or a state that is built for the function lasts through a conversation.
            built = CONVERSATION.kept.setdefault("built", {})
            key = (getattr(function, "__qualname__", ""), name)
            arguments[name] = built[key] = built[key] if key in built else build(field.kind, name)
    return arguments


def placed_input(owner: Any, case_input: Any) -> dict[str, Any]:
    """Return the arguments of a function, or the fields of a class, that carry the whole input."""
    fields = fields_of(owner)
    if isinstance(case_input, dict) and case_input and case_input.keys() <= fields.keys():
        return {name: converted(fields[name].kind, value) for name, value in case_input.items()}
    required = [name for name, field in fields.items() if field.is_required]
    history = next(filter(is_history, fields), None)
    name = input_name(required) or next(filter(is_history, required), None) or input_name(fields)
    texts = [name for name in required if fields[name].kind in (str, Any)]
    name = name or history or next(iter([*texts, *required, *fields]), None)
    if name is None:
        raise TypeError(f"{owner.__name__} has no parameter for a case's input.")
    if is_chat(case_input) and history:
        earlier = case_input if name == history else case_input[:-1]
        last = {name: case_input[-1].get("content")}
        return {**last, history: converted(fields[history].kind, list(earlier))}
    return {name: _shaped(name, fields[name], case_input)}


def placed_turn(function: Any, case_input: Any) -> dict[str, Any]:
    """Return the arguments that carry the input, and in a conversation its history and session."""
    if not CONVERSATION.has_turns:
        return placed_input(function, case_input)
    fields = fields_of(function)
    given = placed_input(function, case_input)
    for name, field in fields.items():
        kind = next(iter(options_of(field.kind)))
        if is_history(name) and (name not in given or not isinstance(case_input, dict)):
            earlier = [*CONVERSATION.history, *(as_messages(case_input) if name in given else [])]
            given[name] = converted(field.kind, earlier)
        elif name in given and is_record(kind):
            given[name] = build(kind, given=placed_turn(kind, case_input))
        elif _IS_SESSION.search(name) and not name.startswith("user") and kind is not int:
            given.setdefault(name, CONVERSATION.id)
    return given


def _shaped(name: str, field: Field, case_input: Any) -> Any:
    kinds = [kind for kind in options_of(field.kind) if kind is not type(None)]
    if kinds == [str]:
        return as_text(case_input)
    if is_history(name):
        return converted(field.kind, as_messages(case_input))
    if kinds and is_record(kinds[0]):
        return build(kinds[0], given=placed_input(kinds[0], case_input))
    takes_list = len(kinds) == 1 and (typing.get_origin(kinds[0]) or kinds[0]) is list
    if takes_list and not isinstance(case_input, list):
        takes_texts = typing.get_args(kinds[0]) == (str,)
        return [case_input] if takes_texts else converted(field.kind, as_messages(case_input))
    return case_input


def called(function: Any, variables: dict[str, Any], given: dict[str, Any]) -> Any:
    """Call a function with `given`, and with values found or built for its other parameters."""
    arguments = arguments_for(function, variables, given)
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_ONLY]
    return function(*(arguments.pop(name) for name in names if name in arguments), **arguments)
