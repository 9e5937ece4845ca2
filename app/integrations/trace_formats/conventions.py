"""Fills a span from the attributes that instrumentations write.

They are those of the GenAI conventions, OpenInference, OpenLLMetry, Langfuse, Vercel's AI SDK,
Mastra and LiteLLM.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from app.integrations.trace_formats.attributes import (
    amount,
    count,
    decoded,
    kind_named,
    label,
    mapping,
    score,
)
from app.integrations.trace_formats.span import Span, SpanEvent, SpanKind, SpanStatus
from app.integrations.trace_formats.usage import add_buckets, read_usage

_AttributeReader = Callable[[Any], Any]
# Its rank among its field's attributes, the attribute, the field, and how to read it.
_Rule = tuple[int, str, str, _AttributeReader]
_FINISH_REASON = re.compile(
    r'"(?:(?:finish|stop)(?:_r|R)eason|incomplete_details": ?\{"reason)": ?"([\w-]{1,40})"'
)
# Exceptions by which LangGraph and Pydantic AI pause a run or pass it on. They are no failures.
_PAUSES = re.compile(
    r"(?:[\w.]+\.)?(?:(?:Graph|Node)Interrupt|ParentCommand|ApprovalRequired|CallDeferred)\b"
    r"|Command\(|[(\[]Interrupt\(value="
)
# The attribute that keeps such an exception.
CONTROL_FLOW = "ratchet.control_flow"
_ONE_IN_A_LIST = re.compile(r"""\[\s*["']([^"']*)["']""")
_NUMBERED = re.compile(r"(\d{1,6})\.(?:message\.)?(.+)")
_MESSAGE_LISTS = {
    "llm.input_messages.": "input",
    "gen_ai.prompt.": "input",
    "llm.output_messages.": "output",
    "gen_ai.completion.": "output",
}
_LABEL_ENDINGS = ("version", "release", "revision", "sha", "commit")
_CONTENT_EVENTS = (".operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def _content(value: Any) -> Any:
    return value


def _first_label(value: Any) -> str | None:
    """Return the first of a list, which Mastra and LiteLLM write as JSON text."""
    if isinstance(value, str) and value.startswith("["):
        return label(found[1]) if (found := _ONE_IN_A_LIST.match(value)) else None
    return label(value[0] if isinstance(value, list) and value else value)


def _vercel_kind(operation: Any) -> SpanKind | None:
    name = str(operation)
    if name.startswith("ai.embed"):
        return SpanKind.EMBEDDING
    if name.endswith((".doGenerate", ".doStream")):
        return SpanKind.MODEL
    return SpanKind.TOOL if name == "ai.toolCall" else SpanKind.CHAIN


# A field takes the first of its attributes that can be read, so old and new are never added.
_FIELDS: dict[str, tuple[_AttributeReader, str]] = {
    "kind": (
        kind_named,
        "openinference.span.kind langfuse.observation.type traceloop.span.kind"
        " gen_ai.operation.name llm.request.type",
    ),
    "agent": (label, "gen_ai.agent.name agent.name ai.telemetry.functionId"),
    "model": (
        label,
        "gen_ai.response.model llm.model_name langfuse.observation.model.name"
        " gen_ai.request.model embedding.model_name ai.response.model ai.model.id",
    ),
    "tool": (label, "gen_ai.tool.name tool.name ai.toolCall.name"),
    "input": (
        _content,
        "input.value langfuse.observation.input traceloop.entity.input gen_ai.input.messages"
        " gen_ai.tool.call.arguments gen_ai.prompt ai.prompt.messages ai.prompt ai.toolCall.args"
        " ai.toolCall.input gen_ai.tool.input langfuse.trace.input",
    ),
    "output": (
        _content,
        "output.value langfuse.observation.output traceloop.entity.output gen_ai.output.messages"
        " gen_ai.tool.call.result gen_ai.completion final_result ai.response.object"
        " ai.response.text ai.result.object ai.result.text ai.toolCall.result ai.toolCall.output"
        " gen_ai.tool.output langfuse.trace.output",
    ),
    "finish_reason": (
        _first_label,
        "gen_ai.response.finish_reasons llm.finish_reason gen_ai.completion.0.finish_reason"
        " llm.response.finish_reason llm.response.stop_reason ai.response.finishReason"
        " ai.finishReason gen_ai.response.finish_reason",
    ),
    "input_tokens": (
        count,
        "gen_ai.usage.input_tokens llm.token_count.prompt gen_ai.usage.prompt_tokens"
        " gen_ai.aggregated_usage.input_tokens ai.usage.inputTokens ai.usage.promptTokens",
    ),
    "output_tokens": (
        count,
        "gen_ai.usage.output_tokens llm.token_count.completion gen_ai.usage.completion_tokens"
        " gen_ai.aggregated_usage.output_tokens ai.usage.outputTokens ai.usage.completionTokens",
    ),
    "total_tokens": (
        count,
        "gen_ai.usage.total_tokens llm.token_count.total llm.usage.total_tokens"
        " ai.usage.totalTokens ai.usage.tokens",
    ),
    "cost_usd": (
        amount,
        "gen_ai.usage.cost llm.cost.total operation.cost gen_ai.cost.total_cost"
        " litellm.cost.total gen_ai.usage.total_cost",
    ),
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
# The counts of cache reads, of cache writes and of reasoning. Each takes its first attribute.
_BUCKETS = [
    keys.split()
    for keys in (
        "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens"
        " gen_ai.usage.cached_input_tokens llm.token_count.prompt_details.cache_read"
        " ai.usage.cachedInputTokens",
        "gen_ai.usage.cache_creation.input_tokens gen_ai.usage.cache_creation_input_tokens"
        " gen_ai.usage.cache_write_input_tokens llm.token_count.prompt_details.cache_write",
        "gen_ai.usage.reasoning.output_tokens gen_ai.usage.reasoning_tokens"
        " gen_ai.usage.details.thoughts_tokens llm.token_count.completion_details.reasoning"
        " ai.usage.reasoningTokens",
    )
]
_COST_PARTS = {
    "gen_ai.cost.input_cost": "gen_ai.cost.output_cost",
    "gen_ai.usage.input_cost": "gen_ai.usage.output_cost",
    "llm.cost.prompt": "llm.cost.completion",
}
_METADATA_KEYS = {
    "agent": ("lc_agent_name",),
    "session_id": (
        *("session_id", "thread_id", "conversation_id"),
        *("sessionId", "threadId", "conversationId"),
    ),
    "environment": ("environment", "env"),
    "release": ("release", "version"),
    "revision": ("revision", "revision_id", "git_sha", "git_commit", "commit"),
}
_MOST_KEYS_KEPT = 1000


def apply_conventions(span: Span, shared: dict[str, Any] | None = None) -> Span:
    """Fill a span's unknown fields from its attributes, events, resource and metadata.

    Attributes that become the input, the output or metadata are moved there, so that they are
    stored once. It changes the span, returns it, and never raises. For many spans of one resource,
    pass its `resource_fields` as `shared`.
    """
    attributes = span.attributes
    rules, family_keys = _plan(attributes)
    for _, key, name, read in rules:
        if getattr(span, name) is None:
            setattr(span, name, attributes.pop(key) if read is _content else read(attributes[key]))
    if family_keys:
        _read_families(span, family_keys)
    if span.events:
        _read_events(span)
    for name, value in (resource_fields(span.resource) if shared is None else shared).items():
        if getattr(span, name) is None:
            setattr(span, name, value)
    if span.metadata:
        fill_from_metadata(span)
    if span.status == "error" or attributes.get("langfuse.observation.level") == "ERROR":
        _read_failure(span)
    _infer(span)
    return span


def reread(span: Span) -> Span:
    """Fill a stored span from what an earlier release left in its attributes, and return it."""
    span.finish_reason = _first_label(span.finish_reason)
    if span.span_id == span.trace_id:
        # A provider's row for a whole trace repeats attributes whose figures are not its own.
        if span.status is SpanStatus.ERROR:
            _read_failure(span)
        return span
    if span.kind is SpanKind.TOOL and span.tool == span.name and "tool.name" not in span.attributes:
        span.tool = None
    if "langfuse.observation.usage_details" in span.attributes:
        stored, span.input_tokens, span.output_tokens = replace(span), None, None
        apply_conventions(span)
        span.input_tokens = max(span.input_tokens or 0, stored.input_tokens or 0) or None
        span.output_tokens = max(span.output_tokens or 0, stored.output_tokens or 0) or None
    if "mastra.span.type" in span.attributes and span.agent == span.name:
        span.agent = None
    return apply_conventions(span)


def fill_from_metadata(span: Span) -> None:
    """Fill an unknown agent, session, environment, release or revision from the metadata."""
    for name, keys in _METADATA_KEYS.items():
        for key in keys:
            if key in span.metadata and getattr(span, name) is None:
                setattr(span, name, label(span.metadata[key]))


def resource_fields(resource: dict[str, Any]) -> dict[str, Any]:
    """Return the span fields that a resource sets for all its spans, such as the service."""
    found: dict[str, Any] = {}
    for _, key, name, read in _plan(resource)[0]:
        if read is label and found.get(name) is None:
            found[name] = read(resource[key])
    return found


def _plan(attributes: dict[str, Any]) -> tuple[list[_Rule], list[str]]:
    """Return the rules and family keys that apply to these attributes.

    The result is cached, since an application's spans have few different sets of attributes.
    """
    make = _plan_for if len(attributes) <= _MOST_KEYS_KEPT else _plan_for.__wrapped__
    return make(tuple(attributes))


@lru_cache(maxsize=256)
def _plan_for(keys: tuple[str, ...]) -> tuple[list[_Rule], list[str]]:
    return sorted(filter(None, map(_rules().get, keys))), list(filter(_family, keys))


@cache
def _rules() -> dict[str, _Rule]:
    return {
        key: (rank, key, name, read)
        for name, (read, keys) in _FIELDS.items()
        for rank, key in enumerate(keys.split())
    }


def _read_failure(span: Span) -> None:
    span.status = SpanStatus.ERROR
    keys = ("langfuse.observation.status_message", "error.message", "error.type")
    span.error = span.error or label(next(filter(None, map(span.attributes.get, keys)), None))
    raised = (it.attributes.get("exception.type") for it in span.events if it.name == "exception")
    said = (span.error, span.attributes.get("error.type"), *raised)
    if any(isinstance(text, str) and _PAUSES.match(text) for text in said):
        span.attributes.setdefault(CONTROL_FLOW, span.error or True)
        span.status, span.error = SpanStatus.UNSET, None


def _infer(span: Span) -> None:
    if span.kind is None:
        span.kind = SpanKind.TOOL if span.tool else SpanKind.MODEL if span.model else None
    if span.kind == "model":
        span.finish_reason = span.finish_reason or finish_reason_in(span.output)
    elif span.kind == "tool" and span.tool is None:
        # OpenInference records a handoff of the OpenAI Agents SDK as a tool.
        if str(span.name).lower().startswith("handoff to ") or span.name == "handoff":
            span.kind = SpanKind.HANDOFF
        else:
            span.tool = label(span.attributes.get("traceloop.entity.name")) or span.name
    elif span.kind == "agent" and span.agent is None:
        span.agent = label(span.attributes.get("traceloop.entity.name")) or span.name


def _read_families(span: Span, family_keys: list[str]) -> None:
    numbered: dict[str, list[str]] = {}
    for key in family_keys:
        prefix = _family(key)
        if prefix in _MESSAGE_LISTS:
            numbered.setdefault(prefix, []).append(key)
        else:
            _FAMILIES[prefix](span, key, key[len(prefix) :])
    for prefix, keys in numbered.items():
        if getattr(span, _MESSAGE_LISTS[prefix]) is None:
            setattr(span, _MESSAGE_LISTS[prefix], _messages(span, prefix, keys) or None)


def _read_events(span: Span) -> None:
    asked, answered = [], []
    for event in span.events:
        name, attributes = label(event.name) or "", event.attributes
        if name == "exception" and span.status is SpanStatus.ERROR and not span.error:
            parts = (label(attributes.get(f"exception.{part}")) for part in ("type", "message"))
            span.error = ": ".join(filter(None, parts)) or None
        elif name == "gen_ai.choice":
            answered.append(attributes)
            span.finish_reason = span.finish_reason or label(attributes.get("finish_reason"))
        elif name.endswith(_CONTENT_EVENTS):
            _read_content_event(span, attributes)
        elif said := _MESSAGE_EVENT.fullmatch(name):
            asked.append({"role": said[1], **attributes})
        else:
            _evaluation(span, attributes)
    if span.input is None:
        span.input = asked or None
    if span.output is None:
        span.output = answered or None


def _read_content_event(span: Span, attributes: dict[str, Any]) -> None:
    """Fill a span from an event that holds what its own attributes otherwise would."""
    for _, key, name, read in _plan(attributes)[0]:
        if getattr(span, name) is None:
            setattr(span, name, read(attributes[key]))


def with_events(span: Span, events: list[SpanEvent]) -> Span:
    """Return a span with more events, and with the messages that all its events then give.

    An event that it has already is not added again.
    """
    known = Counter(map(_event_key, span.events))
    added = []
    for event in events:
        known[key := _event_key(event)] -= 1
        if known[key] < 0:
            # With its keys in order, as they are once it is stored.
            added.append(SpanEvent(*json.loads(key)))
    if not added:
        return span
    so_far = Span("", "", events=span.events)
    _read_events(so_far)
    all_events = sorted([*span.events, *added], key=lambda event: event.time_ns or 0)
    joined = replace(span, events=all_events, scores=dict(span.scores))
    for name in ("input", "output"):
        if decoded(getattr(span, name)) == decoded(getattr(so_far, name)):
            setattr(joined, name, None)
    _read_events(joined)
    _infer(joined)
    return joined


def _event_key(event: SpanEvent) -> str:
    return json.dumps([event.name, event.time_ns, event.attributes], sort_keys=True)


def finish_reason_in(output: Any) -> str | None:
    """Return the finish reason from a model's reply, where some libraries record it."""
    found = _FINISH_REASON.search(output) if isinstance(output, str) else None
    return found[1] if found else None


def _messages(span: Span, prefix: str, keys: list[str]) -> list[dict[str, Any]]:
    messages: dict[int, dict[str, Any]] = {}
    for key in sorted(keys):
        if parts := _NUMBERED.fullmatch(key, len(prefix)):
            messages.setdefault(int(parts[1]), {})[parts[2]] = span.attributes.pop(key)
    return [messages[number] for number in sorted(messages)]


def _whole_metadata(span: Span, key: str, _: str) -> None:
    if found := mapping(span.attributes[key]):
        span.metadata = found | span.metadata
        del span.attributes[key]


def _metadata_entry(span: Span, key: str, name: str) -> None:
    span.metadata.setdefault(name, span.attributes.pop(key))


def _encoded_metadata_entry(span: Span, key: str, name: str) -> None:
    written = span.attributes.pop(key)
    value = decoded(written)
    # A release 1.10 or a revision 12345e7 only looks like a number.
    is_misread = type(value) in (int, float) and name.endswith(_LABEL_ENDINGS)
    span.metadata.setdefault(name, written if is_misread else value)


def _usage_details(span: Span, key: str, _: str) -> None:
    read_usage(span, mapping(span.attributes[key]))


def _cost_details(span: Span, key: str, _: str) -> None:
    costs = mapping(span.attributes[key])
    parts = [cost for cost in map(amount, costs.values()) if cost is not None]
    if span.cost_usd is None and parts:
        span.cost_usd = amount(costs.get("total", sum(parts)))


def _bucket(span: Span, key: str, _: str) -> None:
    if span.attributes[key]:
        counts = (next(filter(None, map(span.attributes.get, keys)), 0) for keys in _BUCKETS)
        add_buckets(span, *(count(each) or 0 for each in counts))


def _cost_parts(span: Span, key: str, _: str) -> None:
    if span.cost_usd is None:
        given, written = (amount(span.attributes.get(it)) for it in (key, _COST_PARTS[key]))
        span.cost_usd = None if given is None or written is None else given + written


def _vercel(span: Span, key: str, _: str) -> None:
    kind = _vercel_kind(span.attributes[key])
    span.kind = span.kind or (SpanKind.AGENT if kind is SpanKind.CHAIN and span.agent else kind)
    if not span.output and "ai.response.toolCalls" in span.attributes:
        span.output = span.attributes.pop("ai.response.toolCalls")


def _mastra(span: Span, key: str, _: str) -> None:
    attributes, kind = span.attributes, str(span.attributes[key]).lower()
    for name in ("input", "output"):
        if getattr(span, name) is None:
            # Before 1.0, its exporter wrote the bare name.
            given = attributes.pop(f"mastra.{kind}.{name}", None)
            setattr(span, name, attributes.pop(name, None) if given is None else given)
    if kind == "agent_run":
        span.kind = SpanKind.AGENT
        span.agent = span.agent or label(attributes.get("gen_ai.agent.id"))
    span.session_id = span.session_id or label(attributes.get("threadId"))
    if attributes.get("gen_ai.tool.success") is False:
        span.status = SpanStatus.ERROR


def _named_score(span: Span, key: str, name: str) -> None:
    if (value := score(span.attributes[key])) is not None:
        span.scores.setdefault(name, value)


def _root_mark(span: Span, key: str, _: str) -> None:
    span.is_root = span.is_root or span.attributes[key] in (True, "true")


def _evaluation(span: Span, attributes: dict[str, Any]) -> None:
    name = label(attributes.get("gen_ai.evaluation.name"))
    value = score(attributes.get("gen_ai.evaluation.score.value"))
    if name and value is not None:
        span.scores.setdefault(name, value)


# A name that ends in a dot stands for all that start with it.
_FAMILIES: dict[str, Callable[[Span, str, str], None]] = {
    "metadata": _whole_metadata,
    "langfuse.observation.metadata": _whole_metadata,
    "langfuse.trace.metadata": _whole_metadata,
    "metadata.": _metadata_entry,
    "traceloop.association.properties.": _metadata_entry,
    "langfuse.observation.metadata.": _encoded_metadata_entry,
    "langfuse.trace.metadata.": _encoded_metadata_entry,
    "langfuse.observation.usage_details": _usage_details,
    "langfuse.observation.cost_details": _cost_details,
    "langfuse.internal.is_app_root": _root_mark,
    "langfuse.internal.as_root": _root_mark,
    "ai.telemetry.metadata.": _metadata_entry,
    "ai.settings.context.": _metadata_entry,
    "mastra.metadata.": _metadata_entry,
    "ai.operationId": _vercel,
    "mastra.span.type": _mastra,
    **dict.fromkeys((key for keys in _BUCKETS for key in keys), _bucket),
    **dict.fromkeys(_COST_PARTS, _cost_parts),
    "ratchet.score.": _named_score,
    "gen_ai.evaluation.name": lambda span, *_: _evaluation(span, span.attributes),
}


@lru_cache(maxsize=4096)
def _family(key: str) -> str:
    for name in (*_FAMILIES, *_MESSAGE_LISTS):
        if key.startswith(name) if name.endswith(".") else key == name:
            return name
    return ""
