"""An agent's name, place, prompts, model and tools, as far as its code tells them."""

import re

from app.core.text import one_line
from app.scanner.detection.definitions import AgentDefinition, option_calls, task_prompts
from app.scanner.detection.models import model_of
from app.scanner.detection.tools import tools_of
from app.scanner.found import FoundAgent
from app.scanner.frameworks import ConstructKind
from app.scanner.resolution.options import option
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED
from app.syntax import CallExpression, Language, import_name, language_of

_NAME_OPTIONS = ("name", "id", "role")
# These say less about an agent than the function or file around them.
_PLAIN_NAME = re.compile(
    r"_*(main|run|call|ask|chat|invoke|init|constructor|forward|default|agent|graph|builder|workflow"
    r"|graph_builder|app|options|result|response|res|stream|model|chain|handler|execute|get|post|solve|.)_*",
    re.IGNORECASE,
)
_LONGEST_NAME = 100


def describe(resolver: Resolver, definition: AgentDefinition) -> FoundAgent:
    site, function, called = definition.site, definition.function, definition.recognised.called
    tools = tools_of(resolver, definition)
    is_python = language_of(site.path) is Language.PYTHON and called != UNRESOLVED
    return FoundAgent(
        name=(_declared_name(resolver, definition) or _nearby_name(definition))[:_LONGEST_NAME],
        path=site.path,
        line=function.line if function else site.line,
        framework=definition.framework.name,
        anchor=".".join(_owner_names(site) if function else site.context),
        prompts=definition.prompts.best or task_prompts(resolver, definition.call),
        model=model_of(resolver, definition),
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
