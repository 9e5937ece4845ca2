"""Describes an agent from its code: its name, place, prompts, model and tools."""

import re
from collections.abc import Iterator

from app.core.text import one_line
from app.scanner.detection.definitions import AgentDefinition, decorated, option_calls, task_prompts
from app.scanner.found import FoundAgent
from app.scanner.frameworks import ConstructKind
from app.scanner.resolution.names import assignments
from app.scanner.resolution.options import option, options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Document, Foreign, Instance, Term, Value
from app.syntax import (
    ANY_KEY,
    CallExpression,
    Class,
    Each,
    Expr,
    Function,
    Items,
    Joined,
    Language,
    MappingLiteral,
    Name,
    import_name,
    language_of,
    last_name,
)

_NAME_OPTIONS = ("name", "id", "role")
# These say less about an agent than the function or file around them.
_PLAIN_NAME = re.compile(
    r"_*(main|run|call|ask|chat|invoke|init|constructor|forward|default|agent|graph|builder|workflow"
    r"|graph_builder|app|options|result|response|res|stream|model|chain|handler|execute|get|post|solve|.)_*",
    re.IGNORECASE,
)
_LONGEST_NAME = 100
_MODEL_OPTIONS = (
    "model", "llm", "model_client", "chat_client", "client", "service", "options.model", "model_id",
    "model_name", "ai_model_id", "model_type", "deployment_name", "azure_deployment",
)  # fmt: skip
# An agent's own id is no model.
_CLIENT_OPTIONS = (*_MODEL_OPTIONS, "id")
_TAKES_NO_MODEL = re.compile("getenv|get$|with|bind")
_MODEL_NAME = re.compile(r"[\w@]\S{1,99}")
_PROVIDER_OR_VERSION = re.compile(r"[:/\d]")
_CHAT = re.compile(r"Chat(?!Prompt|Message)|init_chat_model")
_DEEPEST = 4
_TOOL_OPTIONS = ("tools", "functions", "allowed_tools", "options.allowed_tools", "config.tools")
_DECORATORS = ("tool", "tool_plain")
_WRAPPER = re.compile("tool|from_", re.IGNORECASE)
_WRAPPED_KEYWORDS = ("func", "fn", "agent")

# Its name, and the file of the project that defines it.
_Tool = tuple[str, str | None]


def describe(resolver: Resolver, definition: AgentDefinition) -> FoundAgent:
    """Return the agent that a definition stands for."""
    site, function, called = definition.site, definition.function, definition.recognised.called
    tools = _tools_of(resolver, definition)
    is_python = language_of(site.path) is Language.PYTHON and called != UNRESOLVED
    return FoundAgent(
        name=(_declared_name(resolver, definition) or _nearby_name(definition))[:_LONGEST_NAME],
        path=site.path,
        line=function.line if function else site.line,
        framework=definition.framework.name,
        anchor=".".join(_owner_names(site) if function else site.context),
        prompts=definition.prompts.best or task_prompts(resolver, definition.call),
        model=_model_of(resolver, definition),
        tools=[name for name in tools if name],
        tool_paths=sorted({path for path in tools.values() if path}),
        package=called.partition(".")[0] if is_python else None,
    )


def _declared_name(resolver: Resolver, definition: AgentDefinition) -> str | None:
    calls = option_calls(resolver, definition)
    for path in _NAME_OPTIONS if definition.framework.kind == ConstructKind.AGENT else ():
        names = {name for call in calls for name in resolver.strings(option(resolver, call, path))}
        if len(names) == 1 and (name := one_line(names.pop())):
            return name
    return None


def _nearby_name(definition: AgentDefinition) -> str:
    site = definition.site
    # The variable of a call that runs a model holds the reply.
    around = _owner_names(site) if definition.framework.messages else site.context
    for name in reversed(around):
        if (name.isidentifier() or "-" in name) and not _PLAIN_NAME.fullmatch(name):
            return name.strip("_")
    return import_name(site.path) or "agent"


def _owner_names(call: CallExpression) -> list[str]:
    return [owner.name for owner in call.scope.owners() if owner.name][::-1]


def _model_of(resolver: Resolver, definition: AgentDefinition) -> str | None:
    """Return the model that the code names, or None where it allows several."""
    calls = option_calls(resolver, definition)
    given = [value for call in calls for value in options(resolver, call, _MODEL_OPTIONS)]
    names = set(_names_in(resolver, given or _by_position(resolver, definition), _DEEPEST))
    return names.pop() if len(names) == 1 else None


def chat_models(resolver: Resolver, runnables: list[Value]) -> set[str]:
    """Return the names of the LangChain chat models among the things that a node invokes."""
    chats = [each for each in runnables if isinstance(each, Foreign) and _CHAT.search(each.name)]
    return set(_names_in(resolver, [*chats], _DEEPEST))


def _by_position(resolver: Resolver, definition: AgentDefinition) -> list[Value]:
    """As in Agent("openai:NAME"), prompt | model, or model.invoke(…)."""
    call = definition.call
    if "0" in definition.framework.prompts:
        return []
    takes_model = not definition.is_model_call or last_name(call.callee) == "pipe"
    given = resolver.each([*(call.arguments[:1] if takes_model else []), call.receiver])
    # The first position may also hold the agent's name.
    return [
        value for value in given if all(map(_PROVIDER_OR_VERSION.search, resolver.strings([value])))
    ]


def _names_in(resolver: Resolver, values: list[Value], depth: int) -> Iterator[str]:
    yield from filter(_MODEL_NAME.fullmatch, resolver.strings(values))
    for value in values if depth else []:
        match value:
            case Foreign(made_by=Term() as made_by) | Instance(made_by=Term() as made_by):
                yield from _names_in(resolver, _given_to_client(resolver, made_by), depth - 1)
            case Document() if isinstance(name := resolver.documents.value_at(value), str):
                yield name


def _given_to_client(resolver: Resolver, made_by: Term) -> list[Value]:
    call = made_by.expr
    assert isinstance(call, CallExpression)
    given = options(resolver, made_by, _CLIENT_OPTIONS)
    if not given and not _TAKES_NO_MODEL.match(last_name(call.callee)):
        given = resolver.each(call.arguments[:1], made_by.frame)
    return given or resolver.each([call.receiver], made_by.frame)


def _tools_of(resolver: Resolver, definition: AgentDefinition) -> dict[str, str | None]:
    """Return an agent's tools by name, each with its file."""
    calls = option_calls(resolver, definition)
    given = [value for call in calls for value in options(resolver, call, _TOOL_OPTIONS)]
    tools = dict(_tools_in(resolver, given, _DEEPEST))
    return tools | {tool.name: None for tool in decorated(resolver, definition.call, _DECORATORS)}


def files_of_tools(resolver: Resolver, lists: list[Value]) -> set[str]:
    """Return the project's files that define the tools in these lists."""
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
