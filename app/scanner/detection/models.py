"""The model that an agent's code names."""

import re
from collections.abc import Iterator

from app.scanner.detection.definitions import AgentDefinition, option_calls
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Instance, Term, Value
from app.syntax import CallExpression, last_name

_OPTIONS = (
    "model", "llm", "model_client", "chat_client", "client", "service", "options.model", "model_id",
    "model_name", "ai_model_id", "model_type", "deployment_name", "azure_deployment",
)  # fmt: skip
# An agent's own id is no model.
_CLIENT_OPTIONS = (*_OPTIONS, "id")
_TAKES_NO_MODEL = re.compile("getenv|get$|with|bind")
_MODEL_NAME = re.compile(r"[\w@]\S{1,99}")
_PROVIDER_OR_VERSION = re.compile(r"[:/\d]")
_CHAT = re.compile(r"Chat(?!Prompt|Message)|init_chat_model")
_DEEPEST = 4


def model_of(resolver: Resolver, definition: AgentDefinition) -> str | None:
    """None where the code allows several."""
    calls = option_calls(resolver, definition)
    given = [value for call in calls for value in options(resolver, call, _OPTIONS)]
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
