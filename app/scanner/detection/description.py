"""Describes an agent from its code: its name, place, prompts, model and tools."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.core.text import one_line
from app.scanner.detection.definitions import AgentDefinition, decorated, option_calls, task_prompts
from app.scanner.detection.links import links_of
from app.scanner.detection.references import position_of
from app.scanner.detection.tools import FoundTool, decorated_tool, description_sites, tools_in
from app.scanner.found import FoundAgent, PromptSite
from app.scanner.frameworks import ConstructKind
from app.scanner.resolution.options import option, options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Document, Foreign, Instance, Term, Value
from app.slots import SlotKind, SlotRole
from app.syntax import (
    CallExpression,
    Language,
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
_TOOL_OPTIONS = (
    "tools", "functions", "allowed_tools", "options.allowed_tools", "config.tools", "toolsets",
)  # fmt: skip
_DECORATORS = ("tool", "tool_plain")
# By framework, the option whose text other agents read before they turn to this one.
_SUMMARIES = {
    "openai-agents": "handoff_description",
    "google-adk": "description",
    "mastra": "description",
}


def describe(resolver: Resolver, definition: AgentDefinition) -> FoundAgent:
    """Return the agent that a definition stands for."""
    site, function, called = definition.site, definition.function, definition.recognised.called
    tools = _tools_of(resolver, definition)
    is_python = language_of(site.path) is Language.PYTHON and called != UNRESOLVED
    agent = FoundAgent(
        name=(_declared_name(resolver, definition) or _nearby_name(definition))[:_LONGEST_NAME],
        path=site.path,
        line=function.line if function else site.line,
        framework=definition.framework.name,
        anchor=".".join(_owner_names(site) if function else site.context),
        prompts=definition.prompts.best or task_prompts(resolver, definition.call),
        model=_model_of(resolver, definition),
        package=called.partition(".")[0] if is_python else None,
        runs_at_once=bool(definition.framework.messages),
        calls=[position_of(site)],
        links=links_of(resolver, option_calls(resolver, definition)),
        summary=_summary_of(resolver, definition),
    )
    return with_tools(agent, tools)


def _summary_of(resolver: Resolver, definition: AgentDefinition) -> list[PromptSite]:
    if (name := _SUMMARIES.get(definition.framework.name)) is None:
        return []
    calls = option_calls(resolver, definition)
    texts = [value for call in calls for value in option(resolver, call, name)]
    return description_sites(resolver, texts, SlotRole(SlotKind.TOOL_DESCRIPTION))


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


def _tools_of(resolver: Resolver, definition: AgentDefinition) -> list[FoundTool]:
    calls = option_calls(resolver, definition)
    # As in create_react_agent(model, tools).
    by_position = (
        ("1",) if re.fullmatch(r"create_\w*agent", last_name(definition.call.callee)) else ()
    )
    paths = (*_TOOL_OPTIONS, *by_position)
    given = [value for call in calls for value in options(resolver, call, paths)]
    marked = decorated(resolver, definition.call, _DECORATORS)
    return [
        *tools_in(resolver, given),
        *(decorated_tool(resolver, function) for function in marked),
    ]


def with_tools(agent: FoundAgent, tools: list[FoundTool]) -> FoundAgent:
    """Return the agent with these tools beside its own."""
    descriptions = [site for tool in tools for site in tool.descriptions]
    paths = {*agent.tool_paths, *(site.path for site in descriptions)}
    paths.update(tool.path for tool in tools if tool.path)
    return replace(
        agent,
        tools=list(dict.fromkeys([*agent.tools, *(tool.name for tool in tools if tool.name)])),
        tool_paths=sorted(paths),
        descriptions=list(dict.fromkeys([*agent.descriptions, *descriptions])),
        links=[*agent.links, *(link for tool in tools for link in tool.links)],
    )
