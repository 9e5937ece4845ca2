"""The conventions that need more than one attribute's value: JSON, numbered keys and events."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from app.integrations.trace_formats.attributes import amount, count, decoded, label, mapping, score
from app.integrations.trace_formats.span import Span, Status

_FINISH_REASON = re.compile(r'"(?:finish|stop)_reason": ?"(\w{1,40})"')
_NUMBERED = re.compile(r"(\d{1,6})\.(?:message\.)?(.+)")
_MESSAGE_LISTS = {
    "llm.input_messages.": "input",
    "gen_ai.prompt.": "input",
    "llm.output_messages.": "output",
    "gen_ai.completion.": "output",
}
_LABEL_ENDINGS = ("version", "release", "revision", "sha", "commit")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def read_families(span: Span, family_keys: list[str]) -> None:
    numbered: dict[str, list[str]] = {}
    for key in family_keys:
        prefix = family(key)
        if prefix in _MESSAGE_LISTS:
            numbered.setdefault(prefix, []).append(key)
        else:
            _FAMILIES[prefix](span, key, key[len(prefix) :])
    for prefix, keys in numbered.items():
        if getattr(span, _MESSAGE_LISTS[prefix]) is None:
            setattr(span, _MESSAGE_LISTS[prefix], _messages(span, prefix, keys) or None)


def read_events(span: Span) -> None:
    asked, answered = [], []
    for event in span.events:
        name, attributes = label(event.get("name")) or "", mapping(event.get("attributes"))
        if name == "exception" and span.status is Status.ERROR and not span.error:
            parts = (label(attributes.get(f"exception.{part}")) for part in ("type", "message"))
            span.error = ": ".join(filter(None, parts)) or None
        elif name == "gen_ai.choice":
            answered.append(attributes)
            span.finish_reason = span.finish_reason or label(attributes.get("finish_reason"))
        elif said := _MESSAGE_EVENT.fullmatch(name):
            asked.append({"role": said[1], **attributes})
        else:
            _evaluation(span, attributes)
    if span.input is None:
        span.input = asked or None
    if span.output is None:
        span.output = answered or None


def finish_reason_in(output: Any) -> str | None:
    """Some instrumentations record it only inside the model's reply."""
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
    usage = mapping(span.attributes[key])
    for name, keys in (
        ("input_tokens", ("input", "input_tokens", "prompt_tokens")),
        ("output_tokens", ("output", "output_tokens", "completion_tokens")),
        ("total_tokens", ("total", "total_tokens")),
    ):
        if getattr(span, name) is None:
            setattr(span, name, next((count(usage[key]) for key in keys if key in usage), None))


def _cost_details(span: Span, key: str, _: str) -> None:
    costs = mapping(span.attributes[key])
    parts = [cost for cost in map(amount, costs.values()) if cost is not None]
    if span.cost_usd is None and parts:
        span.cost_usd = amount(costs.get("total", sum(parts)))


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
    "ratchet.score.": _named_score,
    "gen_ai.evaluation.name": lambda span, *_: _evaluation(span, span.attributes),
}


@lru_cache(maxsize=4096)
def family(key: str) -> str:
    for name in (*_FAMILIES, *_MESSAGE_LISTS):
        if key.startswith(name) if name.endswith(".") else key == name:
            return name
    return ""
