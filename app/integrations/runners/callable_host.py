"""Serves a Python function over the runner's JSON lines: python callable_host.py MODULE:FUNCTION

A copy of this file runs in the project's own Python, which may be older than Ratchet's. So it uses
only the standard library, and nothing newer than Python 3.9.
"""

from __future__ import annotations

import asyncio
import atexit
import dataclasses
import enum
import gc
import importlib
import inspect
import json
import os
import re
import sys
import traceback
import typing
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_OUTAGES = re.compile(
    r"RateLimit|Throttl|ResourceExhausted|Overloaded|ServiceUnavailable|API(Connection|Timeout)"
    r"|Connect(Error|Timeout)|ReadTimeout|RemoteProtocol|Connection(Error|Refused|Reset)"
)
_OBJECTS_WHILE_LOADING = 200_000
_SESSION = re.compile(r"session|(session|thread|conversation|chat)_id")
_HISTORY = re.compile(r"(\w+_)?(history|messages)")
# The package and class of a framework's result, and the attribute that holds the answer.
_RESULTS = {
    ("agents", "RunResult"): "final_output",
    ("pydantic_ai", "AgentRunResult"): "output",
    ("langchain_core", "AIMessage"): "content",
    ("crewai", "CrewOutput"): "raw",
}


def load(target: str) -> Callable[..., Any]:
    """Import and return the function that MODULE:FUNCTION names."""
    module, _, attributes = target.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    found: Any = importlib.import_module(module)
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    if not callable(found):
        sys.exit(f"{target} is no function, but a {type(found).__name__}.")
    return typing.cast("Callable[..., Any]", found)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return a function's parameters, or none for one that does not tell."""
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def needs_new_process(function: Callable[..., Any]) -> bool:
    """Return whether a function could keep a conversation only in variables that outlast it."""
    names = list(parameters_of(function))
    is_told = any(map(_HISTORY.fullmatch, names)) or any(map(_SESSION.fullmatch, names[1:]))
    return bool(getattr(inspect.getmodule(function), "NEW_PROCESS", not is_told))


def answer(function: Callable[..., Any], case: dict[str, Any]) -> Any:
    """Call the function with a line's input, and with its session and history if it takes them."""
    value, is_turn = case["input"], "session" in case
    parameters = list(parameters_of(function).values())
    history = case.get("history") or []
    if is_turn and parameters and _HISTORY.fullmatch(parameters[0].name):
        value = [*history, {"role": "user", "content": value}]
    context: dict[str, Any] = {}
    for each in parameters[1:]:
        is_given = isinstance(value, dict) and each.name in value
        is_named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if is_named and not is_given and (is_turn or each.default is each.empty):
            if _SESSION.fullmatch(each.name):
                context[each.name] = case.get("session") or str(uuid.uuid4())
            elif _HISTORY.fullmatch(each.name):
                context[each.name] = history
    return call(function, value, context)


def call(function: Callable[..., Any], value: Any, context: dict[str, Any]) -> Any:
    """Call the function. An object's keys become its arguments, or a declared model's fields."""
    if not isinstance(value, dict):
        return function(value, **context)
    parameters = parameters_of(function)
    if value and value.keys() <= parameters.keys():
        return function(**value, **context)
    declared: Any = None
    with suppress(Exception):
        declared = typing.get_type_hints(function).get(next(iter(parameters)))
    is_model = hasattr(declared, "model_validate") or dataclasses.is_dataclass(declared)
    return function(declared(**value) if is_model else value, **context)


def finish(result: Any, loop: asyncio.AbstractEventLoop) -> Any:
    """Return the finished result. All cases share a loop, since a client cannot move to another."""
    if inspect.isawaitable(result):
        result = loop.run_until_complete(result)
    if inspect.isasyncgen(result) or inspect.isgenerator(result):
        chunks = loop.run_until_complete(_collect(result)) if inspect.isasyncgen(result) else result
        pieces = [_unwrapped(chunk) for chunk in chunks]
        return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces
    return _unwrapped(result)


async def _collect(chunks: Any) -> list[Any]:
    return [chunk async for chunk in chunks]


def _unwrapped(result: Any) -> Any:
    for kind in type(result).__mro__:
        if attribute := _RESULTS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return getattr(result, attribute)
    return result


def as_json(value: Any) -> Any:
    """Return a JSON value for an object that `json` cannot write."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__fields__"):
        return value.dict()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


def reply_with(output: Any) -> dict[str, Any]:
    """Return the reply for an output. With `{output, tool_calls}` it reports its calls."""
    if isinstance(output, dict) and output.keys() == {"output", "tool_calls"}:
        return output
    return {"output": output}


def failure(error: BaseException) -> dict[str, Any]:
    """Return the reply for an exception, which says whether trying again may help."""
    reply: dict[str, Any] = {"error": f"{type(error).__name__}: {error}"}
    for cause in _causes(error, set()):
        response = getattr(cause, "response", None)
        statuses = [
            getattr(holder, name, None)
            for holder in (cause, response)
            for name in ("status_code", "code")
        ]
        if any(map(_is_outage_status, statuses)) or _OUTAGES.search(type(cause).__name__):
            reply["retryable"] = True
            with suppress(AttributeError, TypeError, ValueError):
                holder: Any = cause if response is None else response
                reply["retry_after"] = float(holder.headers.get("retry-after"))
    return reply


def _causes(error: Any, seen: set[int]) -> Iterator[BaseException]:
    if isinstance(error, BaseException) and id(error) not in seen:
        seen.add(id(error))
        yield error
        for inner in (error.__cause__, error.__context__, *getattr(error, "exceptions", ())):
            yield from _causes(inner, seen)


def _is_outage_status(status: Any) -> bool:
    return isinstance(status, int) and (status in (408, 429) or 500 <= status < 600)


def main() -> None:
    """Answer each line of standard input."""
    # The protocol keeps the real pipes. The agent and its children get the log, and no input.
    cases, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    # Collecting garbage takes a third of the time in which a framework loads and exits. Some of it
    # loads only during the first case.
    usual_thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_WHILE_LOADING)
    atexit.register(gc.freeze)
    function = load(sys.argv.pop())
    for number, line in enumerate(cases):
        case = json.loads(line)
        try:
            output = finish(answer(function, case), loop)
            reply = reply_with(json.loads(json.dumps(output, default=as_json)))
        except Exception as error:
            traceback.print_exc()
            reply = failure(error)
        if "session" in case:
            reply["new_process"] = needs_new_process(function)
        replies.write(json.dumps({"id": case["id"], **reply}) + "\n")
        replies.flush()
        if number == 0:
            gc.freeze()
            gc.set_threshold(*usual_thresholds)


if __name__ == "__main__":
    main()
