"""What the GenAI, OpenInference, OpenLLMetry and Langfuse attributes mean."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from app.integrations.trace_formats import conventions_nested as nested
from app.integrations.trace_formats.attributes import amount, count, kind_named, label
from app.integrations.trace_formats.span import Kind, Span, Status

Reader = Callable[[Any], Any]
# Its rank among its field's attributes, the attribute, the field, and how to read it.
Rule = tuple[int, str, str, Reader]


def _content(value: Any) -> Any:
    return value


def _first_label(value: Any) -> str | None:
    return label(value[0] if isinstance(value, list) and value else value)


# A field takes the first of its attributes that can be read, so old and new are never added.
_FIELDS: dict[str, tuple[Reader, str]] = {
    "kind": (
        kind_named,
        "openinference.span.kind langfuse.observation.type traceloop.span.kind"
        " gen_ai.operation.name llm.request.type",
    ),
    "agent": (label, "gen_ai.agent.name agent.name"),
    "model": (
        label,
        "gen_ai.response.model llm.model_name langfuse.observation.model.name"
        " gen_ai.request.model embedding.model_name",
    ),
    "tool": (label, "gen_ai.tool.name tool.name"),
    "input": (
        _content,
        "input.value langfuse.observation.input traceloop.entity.input gen_ai.input.messages"
        " gen_ai.tool.call.arguments gen_ai.prompt langfuse.trace.input",
    ),
    "output": (
        _content,
        "output.value langfuse.observation.output traceloop.entity.output gen_ai.output.messages"
        " gen_ai.tool.call.result gen_ai.completion final_result langfuse.trace.output",
    ),
    "finish_reason": (
        _first_label,
        "gen_ai.response.finish_reasons llm.finish_reason gen_ai.completion.0.finish_reason"
        " llm.response.finish_reason llm.response.stop_reason",
    ),
    "input_tokens": (
        count,
        "gen_ai.usage.input_tokens llm.token_count.prompt gen_ai.usage.prompt_tokens"
        " gen_ai.aggregated_usage.input_tokens",
    ),
    "output_tokens": (
        count,
        "gen_ai.usage.output_tokens llm.token_count.completion gen_ai.usage.completion_tokens"
        " gen_ai.aggregated_usage.output_tokens",
    ),
    "total_tokens": (
        count,
        "gen_ai.usage.total_tokens llm.token_count.total llm.usage.total_tokens",
    ),
    "cost_usd": (amount, "gen_ai.usage.cost llm.cost.total operation.cost"),
    "session_id": (label, "session.id langfuse.session.id gen_ai.conversation.id"),
    "service": (label, "service.name"),
    "environment": (
        label,
        "deployment.environment.name deployment.environment langfuse.environment",
    ),
    # Not langfuse.version, which applications use for a prompt's tag.
    "release": (label, "langfuse.release service.version"),
    "revision": (label, "vcs.ref.head.revision vcs.repository.ref.revision"),
}
_METADATA_KEYS = {
    "session_id": ("session_id", "thread_id", "conversation_id"),
    "environment": ("environment", "env"),
    "release": ("release", "version"),
    "revision": ("revision", "revision_id", "git_sha", "git_commit", "commit"),
}
_MOST_KEYS_KEPT = 1000


def normalise(span: Span, shared: dict[str, Any] | None = None) -> Span:
    """Fills the fields that are still unknown from attributes, events, resource and metadata.

    Attributes have flat, dotted names. Those that become the input, the output or metadata are
    moved there, so that they are stored once. It changes the span, returns it, and never raises.
    For many spans of one resource, pass its `resource_fields` as `shared`.
    """
    attributes = span.attributes
    rules, family_keys = _plan(attributes)
    for _, key, name, read in rules:
        if getattr(span, name) is None:
            setattr(span, name, attributes.pop(key) if read is _content else read(attributes[key]))
    if family_keys:
        nested.read_families(span, family_keys)
    if span.events:
        nested.read_events(span)
    for name, value in (resource_fields(span.resource) if shared is None else shared).items():
        if getattr(span, name) is None:
            setattr(span, name, value)
    if span.metadata:
        fill_from_metadata(span)
    if span.status == "error" or attributes.get("langfuse.observation.level") == "ERROR":
        _read_failure(span)
    _infer(span)
    return span


def fill_from_metadata(span: Span) -> None:
    """Takes an unknown session, environment, release or revision from the usual keys."""
    for name, keys in _METADATA_KEYS.items():
        for key in keys:
            if key in span.metadata and getattr(span, name) is None:
                setattr(span, name, label(span.metadata[key]))


def resource_fields(resource: dict[str, Any]) -> dict[str, Any]:
    """What a resource says of all its spans. Content and figures are a span's own."""
    found: dict[str, Any] = {}
    for _, key, name, read in _plan(resource)[0]:
        if read is label and found.get(name) is None:
            found[name] = read(resource[key])
    return found


def _plan(attributes: dict[str, Any]) -> tuple[list[Rule], list[str]]:
    """An application's spans have few different sets of attributes. A huge one is not kept."""
    make = _plan_for if len(attributes) <= _MOST_KEYS_KEPT else _plan_for.__wrapped__
    return make(tuple(attributes))


@lru_cache(maxsize=256)
def _plan_for(keys: tuple[str, ...]) -> tuple[list[Rule], list[str]]:
    return sorted(filter(None, map(_rules().get, keys))), list(filter(nested.family, keys))


@cache
def _rules() -> dict[str, Rule]:
    return {
        key: (rank, key, name, read)
        for name, (read, keys) in _FIELDS.items()
        for rank, key in enumerate(keys.split())
    }


def _read_failure(span: Span) -> None:
    span.status = Status.ERROR
    message = span.attributes.get("langfuse.observation.status_message")
    span.error = span.error or label(message or span.attributes.get("error.type"))


def _infer(span: Span) -> None:
    if span.kind is None:
        span.kind = Kind.TOOL if span.tool else Kind.MODEL if span.model else None
    if span.kind == "model":
        span.finish_reason = span.finish_reason or nested.finish_reason_in(span.output)
    elif span.kind == "tool" and span.tool is None:
        span.tool = label(span.attributes.get("traceloop.entity.name")) or span.name
    elif span.kind == "agent" and span.agent is None:
        span.agent = label(span.attributes.get("traceloop.entity.name")) or span.name
