"""Writes a trace for the brain: one record a span, with what it adds to the conversation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from app.conversations import Role
from app.core.database import Json
from app.core.text import as_data, as_text
from app.core.unknowns import without_none
from app.domain.issues.runs import Run
from app.domain.traces import TracedCall
from app.integrations.trace_formats import CONTROL_FLOW, Span, SpanKind, SpanStatus

_LONGEST_NAME, _LONGEST_DESCRIPTION = 200, 400
_SHORTEST_TEXT, _LONGEST_TEXT = 150, 6000
# What a record takes beside its texts, and how much JSON's escapes add to those.
_RECORD_CHARACTERS, _ESCAPED = 130, 1.12


class _Text(str):
    """A text that may be shortened."""


class TraceRecords:
    """The records of one run. A message stands once, in the span that first holds it."""

    def __init__(self, run: Run, instruction_label: Callable[[str], str]) -> None:
        """`instruction_label` gives the label of a system prompt or a list of tools."""
        self._run, self._label = run, instruction_label
        self._said: dict[str, list[Json]] = defaultdict(list)
        self._calls: dict[str, TracedCall] = {}
        self._read_tools()
        self._read_messages()
        self._steps = {step.span_id for step in run.conversation.steps}
        self._contents = {span.span_id: self._content(span) for span in run.spans}
        self._lengths = [len(text) for text in _texts(list(self._contents.values()))]

    @property
    def characters(self) -> int:
        """About how long the records are when no ordinary text is shortened."""
        return self._size(_LONGEST_TEXT)

    def within(self, room: int, flagged: set[str]) -> dict[str, str]:
        """Return the records that fit, by span id in their order.

        The longest texts are shortened first. Only then are spans left out, the flagged ones last.
        """
        run, limit = self._run, _LONGEST_TEXT
        while limit > _SHORTEST_TEXT and self._size(limit) > room:
            limit = max(limit * 3 // 4, _SHORTEST_TEXT)

        def interest(span: Span) -> tuple[bool, ...]:
            is_step = span.kind in (SpanKind.MODEL, SpanKind.TOOL)
            return span.span_id in flagged, span is run.root, bool(span.error), is_step

        while True:
            shown, left = {}, room
            for span in sorted(run.spans, key=interest, reverse=True):
                record = self._record(span, limit)
                if (left := left - len(record) - 1) < 0:
                    break
                shown[span.span_id] = record
            if left >= 0 or limit == _SHORTEST_TEXT:
                return {it.span_id: shown[it.span_id] for it in run.spans if it.span_id in shown}
            limit = max(limit * 3 // 4, _SHORTEST_TEXT)

    def _size(self, limit: int) -> int:
        texts = sum(min(length, limit) for length in self._lengths)
        return round(texts * _ESCAPED) + _RECORD_CHARACTERS * len(self._contents)

    def _read_tools(self) -> None:
        """Note the tools that the model was offered, wherever they change."""
        earlier = None
        for step in self._run.conversation.steps:
            if step.request.tools and step.request.tools != earlier:
                earlier = step.request.tools
                lines = (
                    f"{tool.name}: {tool.description[:_LONGEST_DESCRIPTION]}" for tool in earlier
                )
                self._said[step.span_id].append({"tools": self._label("\n".join(lines))})

    def _read_messages(self) -> None:
        for message in self._run.conversation.messages:
            said = self._said[message.span_id]
            if message.role is Role.SYSTEM:
                said.append({"instructions": self._label(message.text)})
            elif message.text:
                said.append({message.role.value: _Text(message.text)})
            for call in message.calls:
                if call.has_span:
                    self._calls[call.span_id] = call
                if call.span_id != message.span_id:
                    said.append({"calls": _Text(call.name)})
                elif not call.has_span:
                    said.append({"calls": _Text(call.name), **_call(call)})

    def _content(self, span: Span) -> Json:
        run, said = self._run, self._said.get(span.span_id)
        content = {"error": _text(span.error), "said": said or None}
        if call := self._calls.get(span.span_id):
            fields = _call(call)
            return content | fields | ({"result": None} if call.result == span.error else {})
        if span.span_id in self._steps:
            return content
        if span is run.root and run.conversation.input is not None:
            shown = set(_texts(list(self._said.values())))
            texts = {"input": run.conversation.input, "output": run.conversation.answer}
            return content | {key: _text(it) for key, it in texts.items() if _text(it) not in shown}
        # A framework's own spans repeat the messages of the model steps within them.
        is_repetition = span.kind in (SpanKind.AGENT, SpanKind.CHAIN, SpanKind.MODEL)
        has_steps = any(step.request.messages for step in run.conversation.steps[:1])
        if said or (is_repetition and has_steps and span is not run.root and not span.error):
            return content
        return content | {"input": _text(span.input), "output": _text(span.output)}

    def _record(self, span: Span, limit: int) -> str:
        run = self._run
        is_step = span.span_id in self._steps or span.span_id in self._calls
        names = {
            "name": span.name,
            "agent": run.agent_of(span) if is_step and len(run.trace.agents) > 1 else None,
            "finish_reason": span.finish_reason,
        }
        known = {
            "span": span.span_id,
            "parent": None if run.root and span.parent_id == run.root.span_id else span.parent_id,
            "kind": span.kind,
            **{key: it and run.masker.excerpt(it, _LONGEST_NAME) for key, it in names.items()},
            "status": span.status if span.status is SpanStatus.ERROR else None,
            "paused": True if CONTROL_FLOW in span.attributes else None,
            "ms": span.latency_ms and round(span.latency_ms),
            **self._fitted(self._contents[span.span_id], limit),
        }
        return as_data(without_none(known))

    def _fitted(self, value: Any, limit: int) -> Any:
        if isinstance(value, _Text):
            return self._run.masker.excerpt(value, limit)
        if isinstance(value, dict):
            return without_none({key: self._fitted(item, limit) for key, item in value.items()})
        return [self._fitted(item, limit) for item in value] if isinstance(value, list) else value


def _call(call: TracedCall) -> Json:
    if call.is_handoff:
        return {"hands_off_to": _Text(call.handed_to or "another agent")}
    failed = True if call.is_error and not call.has_span else None
    return {"arguments": _text(call.arguments), "result": _text(call.result), "failed": failed}


def _text(value: Any) -> _Text | None:
    return None if value is None else _Text(as_text(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, _Text):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
