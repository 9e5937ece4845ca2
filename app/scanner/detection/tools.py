"""An agent's tools, and the files that define them."""

import re
from collections.abc import Iterator

from app.scanner.detection.definitions import AgentDefinition, decorated, option_calls
from app.scanner.resolution.names import assignments
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Foreign, Instance, Term, Value
from app.syntax import (
    ANY_KEY,
    CallExpression,
    Class,
    Each,
    Expr,
    Function,
    Items,
    Joined,
    MappingLiteral,
    Name,
    last_name,
)

_OPTIONS = ("tools", "functions", "allowed_tools", "options.allowed_tools", "config.tools")
_DECORATORS = ("tool", "tool_plain")
_WRAPPER = re.compile("tool|from_", re.IGNORECASE)
_WRAPPED_KEYWORDS = ("func", "fn", "agent")
_DEEPEST = 4

# Its name, and the file of the project that defines it.
_Tool = tuple[str, str | None]


def tools_of(resolver: Resolver, definition: AgentDefinition) -> dict[str, str | None]:
    """By name, each with its file."""
    calls = option_calls(resolver, definition)
    given = [value for call in calls for value in options(resolver, call, _OPTIONS)]
    tools = dict(_tools_in(resolver, given, _DEEPEST))
    return tools | {tool.name: None for tool in decorated(resolver, definition.call, _DECORATORS)}


def files_of_tools(resolver: Resolver, lists: list[Value]) -> set[str]:
    return {path for _, path in _tools_in(resolver, lists, _DEEPEST) if path}


def _tools_in(resolver: Resolver, values: list[Value], depth: int) -> Iterator[_Tool]:
    for value in values if depth else []:
        match value:
            case Term(expr=Items(items=items)):
                for item in items:
                    if isinstance(item, Each):
                        spread = resolver.values(value.at(item.collection))
                        yield from _tools_in(resolver, spread, depth - 1)
                    elif not _is_loop_variable(item):
                        yield _tool(resolver, value.at(item))
            case Term(expr=Joined(parts=parts)):
                yield from _tools_in(resolver, resolver.each(parts, value.frame), depth - 1)
            case Term(expr=MappingLiteral(entries=entries)):
                for name in (key for key in entries if key != ANY_KEY):
                    yield name, _tool(resolver, value.at(entries[name]))[1]


def _is_loop_variable(expr: Expr) -> bool:
    return isinstance(expr, Name) and any(isinstance(value, Each) for value in assignments(expr))


def _tool(resolver: Resolver, term: Term) -> _Tool:
    if wrapped := _wrapped_tool(resolver, term):
        return wrapped
    values = resolver.values(term)
    # As in the SDKs: {"type": "function", "function": {"name": …}}
    schemas = [
        each
        for each in (*values, *resolver.members(values, "function"))
        if isinstance(each, Term) and isinstance(each.expr, MappingLiteral)
    ]
    names = [*values, *resolver.members(schemas, "name"), *resolver.members(schemas, "type")]
    if isinstance(term.expr, CallExpression):
        names += options(resolver, term, ["name"])
    name = next(iter(resolver.strings(names)), last_name(term.expr))
    return name, next(filter(None, map(_home, values)), None)


def _wrapped_tool(resolver: Resolver, term: Term) -> _Tool | None:
    """FunctionTool(search) and search.as_tool() are named by what they wrap."""
    call = term.expr
    if not isinstance(call, CallExpression) or not _WRAPPER.search(last_name(call.callee)):
        return None
    by_keyword = [call.keywords[key] for key in _WRAPPED_KEYWORDS if key in call.keywords]
    named = filter(last_name, [*call.arguments[:1], *by_keyword, call.receiver])
    tools = (_tool(resolver, term.at(inner)) for inner in named)
    return next(((name, path) for name, path in tools if path), None)


def _home(value: Value) -> str | None:
    match value:
        case (
            Term(expr=Function(scope=scope) | Class(scope=scope)) | Instance(of=Class(scope=scope))
        ):
            return scope.module.path
        case Foreign(made_by=Term(expr=CallExpression() as call)):
            return call.path
    return None
