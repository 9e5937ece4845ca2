"""Reads files of one conversation a row: `{id, messages, reward}`, or as tau-bench writes them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from app.conversations import ChatMessage, JsonObject, Role, ToolCall
from app.core.text import as_text, digest
from app.integrations.file_parsing import truncated
from app.integrations.trace_formats.attributes import mapping
from app.integrations.trace_formats.payloads import read_instructions, read_messages
from app.integrations.trace_formats.plain import PlainRuns, columns_of
from app.integrations.trace_formats.row import BadRow, Item, TraceRow, folded, non_empty
from app.integrations.trace_formats.span import Span, SpanKind, SpanStatus

MOST_MESSAGES = 5000
# On a model span whose input holds only what was said since the model's last reply. To repeat the
# history in each span would take space by the square of a conversation's length.
CONTINUES = "ratchet.input.continues"
# On the root: what was said after the model's last reply.
CLOSING_MESSAGES = "ratchet.closing_messages"
_LISTS = ("messages", "traj", "trajectory", "conversation", "conversations")
_TAKEN = {folded(name) for name in (*_LISTS, "tools", "system")}
_FAILED = re.compile(r"\s*(?:Error|ERROR|\w+(?:Error|Exception))(?::| executing| -|$)|\s*error:")


def recognises(row: TraceRow) -> bool:
    """Return whether a row holds a conversation, and no input and output of a plain run."""
    if not row.has_any(*_LISTS) or columns_of(tuple(row.fields)).named.keys() & {"input", "output"}:
        return False
    is_header = all(value is None for value in row.fields.values())
    return is_header or any(isinstance(it, dict | list) for it in islice(row.items(*_LISTS), 3))


class ConversationRows:
    """The reader for one file of conversations. Other columns are read as those of plain runs."""

    def __init__(self) -> None:
        self._runs = PlainRuns()

    def __call__(self, row: TraceRow) -> Iterator[Item]:
        """Yield a root, a model span for each assistant message and a tool span for each call."""
        written = [truncated(it) for it in islice(row.items(*_LISTS), MOST_MESSAGES + 1)]
        messages = _messages(row, written)
        fields = {name: value for name, value in row.fields.items() if folded(name) not in _TAKEN}
        # A row without an id gets one from its content, of which the digest stands for the rest.
        fields["input"] = digest(written)
        for root in self._runs(TraceRow(fields, row.notation, row.is_cells)):
            if isinstance(root, Span):
                if row.has("task_id", "trial"):
                    # The trials of one task are not independent.
                    root.session_id = root.session_id or f"task-{row.text('task_id')}"
                tools = [truncated(tool) for tool in row.items("tools")]
                yield from _Conversation(root, tools).spans(messages)


def _messages(row: TraceRow, written: list[Any]) -> list[ChatMessage]:
    if not written:
        raise BadRow("its `messages` is not a list of messages", row.get(*_LISTS))
    if len(written) > MOST_MESSAGES:
        raise BadRow(f"it has over {MOST_MESSAGES:,} messages")
    messages = read_instructions(row.get("system"))
    for message in written:
        if not (read := read_messages([message], Role.USER)):
            raise BadRow("one of its messages has no known `role`", message)
        messages += read
    return messages


class _Conversation:
    def __init__(self, root: Span, tools: list[Any]) -> None:
        self._root, self._tools = root, tools
        self._spans: list[Span] = []
        self._open: list[tuple[ToolCall, Span]] = []

    def spans(self, messages: list[ChatMessage]) -> list[Span]:
        root, unread = self._root, list[ChatMessage]()
        model, root.model = root.model, None
        root.kind = SpanKind.AGENT if root.agent else SpanKind.CHAIN
        root.name = root.name or "conversation"
        root.input = next((it.text for it in messages if it.role is Role.USER), None)
        for message in messages:
            if message.role is Role.ASSISTANT:
                self._model_step(model, unread, message)
                root.output, unread = message.text or root.output, []
            else:
                unread.append(self._result(message) if message.role is Role.TOOL else message)
        if closing := [_written(it) for it in unread if it.role is not Role.TOOL]:
            root.attributes[CLOSING_MESSAGES] = closing
        return [root, *self._spans]

    def _model_step(self, model: str | None, given: list[ChatMessage], reply: ChatMessage) -> None:
        is_first = not self._spans
        span = self._add(model or "model", SpanKind.MODEL)
        span.model, span.input, span.output = model, list(map(_written, given)), _written(reply)
        span.attributes[CONTINUES] = True
        if is_first and self._tools:
            span.attributes["gen_ai.tool.definitions"] = self._tools
        self._open = []
        for call in reply.tool_calls:
            tool = self._add(call.name, SpanKind.TOOL)
            tool.tool, tool.input = call.name or None, call.arguments
            tool.attributes = non_empty({"gen_ai.tool.call.id": call.id})
            self._open.append((call, tool))

    def _result(self, message: ChatMessage) -> ChatMessage:
        """Give a result to the open call that it answers."""
        for position, (call, span) in enumerate(self._open):
            by_id = message.tool_call_id and call.id
            if message.tool_call_id == call.id if by_id else message.tool_name in (None, call.name):
                text = span.output = message.text
                if message.is_error or _FAILED.match(text[:200]) or mapping(text).get("error"):
                    span.status, span.error = SpanStatus.ERROR, text
                del self._open[position]
                break
        return message

    def _add(self, name: str, kind: SpanKind) -> Span:
        root = self._root
        # The steps have no times, so their ids give their order.
        span_id = f"{len(self._spans) + 1:05}"
        span = Span(root.trace_id, span_id, root.span_id, name, finished=True, kind=kind)
        span.version = root.version
        self._spans.append(span)
        return span


def _written(message: ChatMessage) -> JsonObject:
    """Return a message in OpenAI's form."""
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": as_text(call.arguments)}}
        for call in message.tool_calls
    ]
    rest = {"tool_calls": calls, "tool_call_id": message.tool_call_id, "name": message.tool_name}
    return {"role": message.role.value, "content": message.text, **non_empty(rest)}
