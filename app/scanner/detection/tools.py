"""Finds an agent's tools: their names and files, their descriptions, and the agents behind them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from app.scanner.codebase import is_test
from app.scanner.detection.parameters import Described, of_function, of_schema
from app.scanner.detection.references import agents_in, agents_run_by
from app.scanner.found import AgentReference, FoundLink, PromptSite
from app.scanner.graph import LinkKind
from app.scanner.prompts import PromptFinder, PromptRole
from app.scanner.resolution.names import assignments
from app.scanner.resolution.options import entries, options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Instance, Term, Value, is_function
from app.slots import SlotKind, SlotRole, entries_of
from app.syntax import (
    ANY_KEY,
    FALSE,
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

_DEEPEST = 4
_MOST_TOOLS = 200
_MOST_PARAMETERS = 60
_WRAPPER = re.compile("tool|from_", re.IGNORECASE)
_WRAPPED_KEYWORDS = ("func", "fn", "agent")
# The options of a call, or the keys of a table, that defines a tool.
_NAMES = ("name_override", "tool_name", "name", "1.name")
_DESCRIPTIONS = ("description_override", "tool_description", "description", "1.description")
_SCHEMAS = (
    "parameters", "input_schema", "args_schema", "schema", "params_json_schema", "1.schema",
    "parameters_json_schema",
)  # fmt: skip
_FUNCTIONS = ("0", "func", "fn", "function", "coroutine", "execute", "on_invoke_tool")
_METHODS = ("_run", "_arun", "run", "forward", "_call", "execute")


@dataclass
class FoundTool:
    """A tool as the code shows it."""

    name: str
    # The file of the project that defines it.
    path: str | None = None
    descriptions: list[PromptSite] = field(default_factory=list)
    # To the agents that it runs, or hands off to.
    links: list[FoundLink] = field(default_factory=list)


@dataclass
class _Definition:
    """What the layers of one tool say, such as a call and the function that it wraps."""

    names: list[str] = field(default_factory=list)
    description: list[Value] = field(default_factory=list)
    parameters: list[Described] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    links: list[FoundLink] = field(default_factory=list)


def tools_in(resolver: Resolver, lists: list[Value]) -> list[FoundTool]:
    """Return the tools in these lists or tables."""
    listed = islice(_listed(resolver, lists, _DEEPEST), _MOST_TOOLS)
    unpacked = (
        each for key, item in listed for each in _in_toolset(resolver, item) or [(key, item)]
    )
    # An item that is reached in several ways is read once.
    distinct = {
        getattr(item, "expr", item): (key, item) for key, item in islice(unpacked, _MOST_TOOLS)
    }
    return [_described(resolver, item, key) for key, item in distinct.values()]


def decorated_tool(resolver: Resolver, function: Function) -> FoundTool:
    """Return the tool that a function under `@agent.tool` is."""
    return _described(resolver, Term(function), "")


def description_sites(resolver: Resolver, texts: list[Value], role: SlotRole) -> list[PromptSite]:
    """Return the places in which a description is written."""
    finder = PromptFinder(resolver)
    tables = [each for each in texts if isinstance(getattr(each, "expr", None), MappingLiteral)]
    finder.add([each for each in texts if each not in tables], PromptRole.SYSTEM)
    return [replace(site, role=role) for site in finder.found.best if not is_test(site.path)]


def _listed(
    resolver: Resolver, values: list[Value], depth: int
) -> Iterator[tuple[str, Term | Document]]:
    """Yield each item, with its key if it stands in a table."""
    for value in values if depth else []:
        match value:
            case Term(expr=Items(items=items)):
                for item in items:
                    if isinstance(item, Each):
                        spread = resolver.values(value.at(item.collection))
                        yield from _listed(resolver, spread, depth - 1)
                    elif not _is_loop_variable(item):
                        yield "", value.at(item)
            case Term(expr=Joined(parts=parts)):
                yield from _listed(resolver, resolver.each(parts, value.frame), depth - 1)
            case Term(expr=MappingLiteral(entries=table)):
                yield from ((key, value.at(table[key])) for key in table if key != ANY_KEY)
            case Document(path=path, keys=keys):
                if isinstance(data := resolver.documents.value_at(value), list):
                    yield from (("", Document(path, (*keys, key))) for key in entries_of(data))


def _is_loop_variable(expr: Expr) -> bool:
    return isinstance(expr, Name) and any(isinstance(value, Each) for value in assignments(expr))


def _in_toolset(resolver: Resolver, item: Term | Document) -> list[tuple[str, Term | Document]]:
    """Return the tools in FunctionToolset(tools=[…]), or in Gemini's function_declarations."""
    values: list[Value] = resolver.values(item) if isinstance(item, Term) else [item]
    toolsets = [each for each in values if isinstance(each, Foreign) and "Toolset" in each.name]
    lists = _options_of(resolver, values, ["function_declarations"])
    lists += _options_of(resolver, [*toolsets], ["tools", "0"])
    return list(islice(_listed(resolver, lists, _DEEPEST), _MOST_TOOLS))


def _described(resolver: Resolver, item: Term | Document, key: str) -> FoundTool:
    resolver.begin()
    values: list[Value] = resolver.values(item) if isinstance(item, Term) else [item]
    name, path = _name_and_file(resolver, item) if isinstance(item, Term) else ("", item.path)
    definition = _Definition()
    _read(resolver, [] if resolver.is_out_of_steps else values, definition, _DEEPEST)
    name = key or next(iter(definition.names), name)
    role = SlotRole(SlotKind.TOOL_DESCRIPTION, name, tool=name)
    sites = description_sites(resolver, definition.description, role)
    for parameter, texts in definition.parameters[:_MOST_PARAMETERS]:
        role = SlotRole(
            SlotKind.PARAMETER_DESCRIPTION, f"{name}.{parameter}", None, name, parameter
        )
        sites += description_sites(resolver, texts, role) if texts else []
    run = [each for function in definition.functions for each in agents_run_by(resolver, function)]
    links = [*definition.links, *(FoundLink(LinkKind.TOOL, agent) for agent in run)]
    return FoundTool(
        name, path, sites, [replace(link, tool=name, is_described=bool(sites)) for link in links]
    )


def _read(resolver: Resolver, values: list[Value], found: _Definition, depth: int) -> None:
    """Add what these values say of a tool. What an outer layer has said stays."""
    for value in values if depth else []:
        match value:
            case Term(expr=Function() as function):
                _read_function(resolver, function, found)
            case Term(expr=Class() as of) | Instance(of=of):
                _read_class(resolver, value, of, found)
            case Term(expr=MappingLiteral()) | Document():
                _read_options(resolver, [value], found)
                _read(resolver, _options_of(resolver, [value], _FUNCTIONS[1:]), found, depth - 1)
            case Foreign(made_by=Term(expr=CallExpression() as call) as made_by):
                _read_options(resolver, [value], found)
                if links := _links_of(resolver, made_by, call):
                    found.links += links
                    # As in as_tool("name", "What it does").
                    found.names += resolver.strings(options(resolver, made_by, ["0"]))
                    found.description = found.description or options(resolver, made_by, ["1"])
                else:
                    inner = _options_of(resolver, [value], _FUNCTIONS)
                    _read(resolver, [*filter(is_function, inner)], found, depth - 1)


def _options_of(resolver: Resolver, holders: list[Value], names: Iterable[str]) -> list[Value]:
    found = []
    for holder in holders:
        match holder:
            case Foreign(made_by=Term() as call):
                found += options(resolver, call, names)
            case Term(expr=MappingLiteral()) | Document():
                found += [each for name in names for each in entries(resolver, [holder], name)]
    return found


def _read_options(resolver: Resolver, holders: list[Value], found: _Definition) -> None:
    names = _options_of(resolver, holders, _NAMES)
    found.names += resolver.strings(names) or [
        str(resolver.documents.value_at(each)) for each in names if isinstance(each, Document)
    ]
    found.description = found.description or _options_of(resolver, holders, _DESCRIPTIONS)
    found.parameters += of_schema(resolver, _options_of(resolver, holders, _SCHEMAS))


def _read_function(resolver: Resolver, function: Function, found: _Definition) -> None:
    marks = [each for each in function.decorators if isinstance(each, CallExpression)]
    marks = [each for each in marks if re.search("tool|function", last_name(each.callee))]
    for mark in marks:
        _read_options(resolver, [Foreign("", Term(mark))], found)
        # As in @tool("name") and @tool("name", "What it does", …).
        found.names += resolver.strings(resolver.each(mark.arguments[:1]))
        found.description = found.description or resolver.each(mark.arguments[1:2])
    with_docstring = all(mark.keywords.get("use_docstring_info") is not FALSE for mark in marks)
    if function.description and with_docstring and not found.description:
        found.description = [Term(function.description)]
    found.names += filter(None, [function.name] if function.name not in _FUNCTIONS else [])
    found.parameters += of_function(resolver, function, with_docstring)
    found.functions.append(function)
    if function.name.startswith("transfer_"):
        targets = agents_in(resolver, resolver.each(function.returns))
        found.links += [FoundLink(LinkKind.HANDOFF, agent) for agent in targets]


def _read_class(resolver: Resolver, value: Value, of: Class, found: _Definition) -> None:
    """Of a subclass of a framework's tool, or of a model that is given as a tool."""

    def held(*names: str) -> list[Value]:
        members = (each for name in names for each in resolver.members([value], name))
        return [each for each in members if not isinstance(each, Foreign) or each.made_by]

    if methods := [each.expr for each in held(*_METHODS) if isinstance(each, Term)]:
        found.names += resolver.strings(held("name"))
        found.description = found.description or held("description")
        found.parameters += of_schema(resolver, held(*_SCHEMAS, "inputs"))
        found.functions += [each for each in methods if isinstance(each, Function)]
    elif isinstance(value, Term):
        found.description = found.description or [value]
        found.parameters += of_schema(resolver, [value])


def _links_of(resolver: Resolver, made_by: Term, call: CallExpression) -> list[FoundLink]:
    match last_name(call.callee):
        case "as_tool" | "asTool":
            agents = agents_in(resolver, resolver.values(made_by.at(call.receiver)))
        case "AgentTool":
            agents = agents_in(resolver, options(resolver, made_by, ("agent", "0")))
        case "create_handoff_tool" | "createHandoffTool":
            names = resolver.strings(options(resolver, made_by, ("agent_name",)))
            return [FoundLink(LinkKind.HANDOFF, AgentReference(name=name)) for name in names]
        case _:
            return []
    return [FoundLink(LinkKind.TOOL, agent) for agent in agents]


def _name_and_file(resolver: Resolver, term: Term) -> tuple[str, str | None]:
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


def _wrapped_tool(resolver: Resolver, term: Term) -> tuple[str, str | None] | None:
    """FunctionTool(search) and search.as_tool() are named by what they wrap."""
    call = term.expr
    if not isinstance(call, CallExpression) or not _WRAPPER.search(last_name(call.callee)):
        return None
    by_keyword = [call.keywords[key] for key in _WRAPPED_KEYWORDS if key in call.keywords]
    named = filter(last_name, [*call.arguments[:1], *by_keyword, call.receiver])
    tools = (_name_and_file(resolver, term.at(inner)) for inner in named)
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
