"""An agent's name, model and tools, as far as its code tells them."""

import re
from collections.abc import Iterator

from app.scanner.detection.definitions import Definition, decorated, option_calls, task_prompts
from app.scanner.found import FoundAgent
from app.scanner.frameworks import Kind
from app.scanner.resolution.names import assignments
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Document, Foreign, Instance, Term, Value
from app.scanner.syntax.tree import (
    Call,
    Class,
    Each,
    Expr,
    Function,
    Items,
    Joined,
    Language,
    Name,
    Table,
    Text,
    import_name,
    language_of,
    last_name,
)

_NAME_OPTIONS = ("name", "id", "role")
_MODEL_OPTIONS = (
    "model", "llm", "model_client", "chat_client", "client", "service", "options.model", "model_id",
    "model_name", "id", "ai_model_id", "model_type", "deployment_name", "azure_deployment",
)  # fmt: skip
_TOOL_OPTIONS = ("tools", "functions", "allowed_tools", "options.allowed_tools", "config.tools")
_TOOL_DECORATORS = ("tool", "tool_plain")
# These say less about an agent than the function or file around them.
_PLAIN_NAME = re.compile(
    r"_*(main|run|call|ask|chat|invoke|init|constructor|forward|default|agent|graph|builder|workflow"
    r"|graph_builder|app|options|result|response|res|stream|model|chain|handler|execute|get|post|.)_*",
    re.IGNORECASE,
)
_LONGEST_NAME = 100
_DEEPEST = 4


def describe(resolver: Resolver, definition: Definition) -> FoundAgent:
    site, recognised = definition.site, definition.recognised
    function = owning_function(site) if recognised.framework.kind == Kind.MODEL_CALL else None
    calls = option_calls(resolver, definition)
    tools = dict(
        _tools(
            resolver,
            [value for call in calls for value in options(resolver, call, _TOOL_OPTIONS)],
            _DEEPEST,
        )
    )
    for tool in decorated(resolver, definition.call, _TOOL_DECORATORS):
        tools[tool.name] = None
    is_python = language_of(site.path) is Language.PYTHON and recognised.called != UNRESOLVED
    return FoundAgent(
        name=_name(resolver, definition, function),
        path=site.path,
        line=function.line if function else site.line,
        framework=recognised.framework.name,
        anchor=".".join(_owner_names(site) if function else site.context),
        prompts=definition.prompts.best or task_prompts(resolver, definition.call),
        model=_model(resolver, definition),
        tools=[name for name in tools if name],
        tool_paths=sorted({path for path in tools.values() if path}),
        package=recognised.called.partition(".")[0] if is_python else None,
    )


def owning_function(call: Call) -> Function | None:
    return next(
        (each for each in call.scope.owners() if isinstance(each, Function) and each.name), None
    )


def _owner_names(call: Call) -> list[str]:
    return [owner.name for owner in call.scope.owners() if owner.name][::-1]


def _name(resolver: Resolver, definition: Definition, function: Function | None) -> str:
    site, framework = definition.site, definition.recognised.framework
    calls = option_calls(resolver, definition)
    for path in _NAME_OPTIONS if framework.kind == Kind.AGENT else ():
        declared = {
            name for call in calls for name in resolver.strings(options(resolver, call, [path]))
        }
        if len(declared) == 1 and (name := " ".join(declared.pop().split())):
            return name[:_LONGEST_NAME]
    # The variable of a call that runs a model holds the reply.
    around = _owner_names(site) if function or framework.messages else site.context
    telling = (name for name in reversed(around) if name.isidentifier() or "-" in name)
    return next(
        (name.strip("_") for name in telling if not _PLAIN_NAME.fullmatch(name)),
        import_name(site.path) or "agent",
    )[:_LONGEST_NAME]


def _model(resolver: Resolver, definition: Definition) -> str | None:
    """None where the code allows several."""
    given = [
        value
        for call in option_calls(resolver, definition)
        for value in options(resolver, call, [name for name in _MODEL_OPTIONS if name != "id"])
    ]
    if not given and not {"0", "."} & {*definition.recognised.framework.prompts}:
        call = definition.call
        is_run = definition.recognised.framework.kind == Kind.MODEL_CALL
        positional = (
            call.arguments
            if last_name(call.callee) == "pipe"
            else call.arguments[:1] * (not is_run)
        )
        given = resolver.each([*positional, call.receiver])
        # The first position may hold a name, which has no provider or version in it.
        given = [
            value
            for value in given
            if not re.fullmatch(r"[^:/\d]*", "".join(resolver.strings([value])) or "0")
        ]
    names = set(_model_names(resolver, given, _DEEPEST))
    return names.pop() if len(names) == 1 else None


def _model_names(resolver: Resolver, values: list[Value], depth: int) -> Iterator[str]:
    yield from (
        name for name in resolver.strings(values) if re.fullmatch(r"[\w@][^\s]{1,99}", name)
    )
    for value in values if depth else []:
        match value:
            case (
                Foreign(made_by=Term(expr=Call() as call) as made_by)
                | Instance(made_by=Term(expr=Call() as call) as made_by)
            ):
                inner = options(resolver, made_by, _MODEL_OPTIONS)
                if not inner and not re.match("getenv|get$|with|bind", last_name(call.callee)):
                    inner = resolver.each(call.arguments[:1], made_by.frame)
                yield from _model_names(
                    resolver, inner or resolver.each([call.receiver], made_by.frame), depth - 1
                )
            case Document() if isinstance(name := resolver.documents.value_at(value), str):
                yield name


def _tools(resolver: Resolver, values: list[Value], depth: int) -> Iterator[tuple[str, str | None]]:
    """Each tool's name, and the file of the project that defines it."""
    for value in values if depth else []:
        match value:
            case Term(expr=Items(items=items)):
                for item in items:
                    if isinstance(item, Each):
                        yield from _tools(
                            resolver, resolver.values(value.at(item.collection)), depth - 1
                        )
                    elif not _is_loop_variable(item):
                        yield _tool(resolver, value.at(item))
            case Term(expr=Joined(parts=parts)):
                yield from _tools(resolver, resolver.each(parts, value.frame), depth - 1)
            case Term(expr=Table(entries=entries)):
                yield from (
                    (name, _tool(resolver, value.at(entry))[1]) for name, entry in entries.items()
                )


def _is_loop_variable(expr: Expr) -> bool:
    return isinstance(expr, Name) and any(isinstance(value, Each) for value in assignments(expr))


def _tool(resolver: Resolver, term: Term) -> tuple[str, str | None]:
    values = resolver.values(term)
    declarations = [*values, *resolver.members(values, "function")]
    tables = [
        each for each in declarations if isinstance(each, Term) and isinstance(each.expr, Table)
    ]
    declared = resolver.strings(
        [*values, *resolver.members(tables, "name"), *resolver.members(tables, "type")]
    )
    expr: Expr = term.expr
    if isinstance(expr, Call):
        declared += resolver.strings(options(resolver, term, ["name"]))
    # Wrapped as in FunctionTool(search) or SearchTool().as_tool(), it is named by what is wrapped.
    if isinstance(expr, Call):
        wrapped = [
            *expr.arguments[:1],
            *(expr.keywords[key] for key in ("func", "fn", "agent") if key in expr.keywords),
            expr.receiver,
        ]
        for inner in wrapped:
            name, path = (
                _tool(resolver, term.at(inner))
                if last_name(inner) and not isinstance(inner, Text)
                else ("", None)
            )
            if path and re.search("tool|from_", last_name(expr.callee), re.IGNORECASE):
                return name, path
    return next(iter(declared), last_name(expr)), next(filter(None, map(_home, values)), None)


def _home(value: Value) -> str | None:
    match value:
        case (
            Term(expr=Function(scope=scope) | Class(scope=scope)) | Instance(of=Class(scope=scope))
        ):
            return scope.module.path
        case Foreign(made_by=Term(expr=Call() as call)):
            return call.path
    return None
