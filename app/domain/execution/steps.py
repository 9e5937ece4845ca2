"""The steps of a rollout: each request to a model, and the conversation that they make up."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from app.conversations import ChatMessage, ModelReply, ModelRequest, Role

# How frameworks and tools word a failure, since most APIs have no field for it.
_TOOL_FAILURE = re.compile(
    r'\W*(\w*(error|exception)\b\W{0,3}:(?!\s*(null|false|none|""))|error\b(?!")|traceback\b'
    r"|an error occurred)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ModelStep:
    """One request to a model, and its reply."""

    request: ModelRequest
    reply: ModelReply
    # Without its query, which may hold a key.
    url: str = ""
    seconds: float = 0
    cost_usd: float | None = None


@dataclass(frozen=True)
class ToolUse:
    """A tool call that a model made, with the result that the model was then given."""

    name: str
    arguments: Any
    # None when no later request carried a result, as for a call that ends the run.
    result: str | None
    is_error: bool
    # The index of the step whose reply made the call.
    step: int


def added_messages(steps: Sequence[ModelStep]) -> list[list[ChatMessage]]:
    """Return, for each step, the messages of its request that no earlier step had."""
    seen: Counter[Hashable] = Counter()
    added: list[list[ChatMessage]] = []
    for step in steps:
        sent: Counter[Hashable] = Counter()
        added.append([])
        for message in step.request.messages:
            sent[key := _identity(message)] += 1
            if sent[key] > seen[key]:
                added[-1].append(message)
        if step.reply.message:
            sent[_identity(step.reply.message)] += 1
        seen |= sent
    return added


def conversation(steps: Sequence[ModelStep]) -> list[ChatMessage]:
    """Return every message of a run once, in order."""
    return [
        message
        for step, added in zip(steps, added_messages(steps), strict=True)
        for message in (*added, step.reply.message)
        if message
    ]


def tool_uses(steps: Sequence[ModelStep]) -> list[ToolUse]:
    """Return every tool call in order. Results are matched by id, or else by name and order."""
    results = [
        (index, message)
        for index, messages in enumerate(added_messages(steps))
        for message in messages
        if message.role is Role.TOOL
    ]
    uses = []
    for index, step in enumerate(steps):
        for call in step.reply.message.tool_calls if step.reply.message else ():
            later = [each for each in results if each[0] > index]
            fitting = [each for each in later if call.id and each[1].tool_call_id == call.id] or [
                each
                for each in later
                if each[1].tool_name == call.name or not (each[1].tool_name or each[1].tool_call_id)
            ]
            if fitting:
                results.remove(fitting[0])
                result = fitting[0][1]
                has_failed = result.is_error or bool(_TOOL_FAILURE.match(result.text))
                uses.append(ToolUse(call.name, call.arguments, result.text, has_failed, index))
            else:
                uses.append(ToolUse(call.name, call.arguments, None, False, index))
    return uses


def _identity(message: ChatMessage) -> Hashable:
    """Frameworks send a reply back with other ids and spacing, and without its reasoning."""
    calls = tuple(call.name for call in message.tool_calls)
    return message.role, message.text.strip(), calls, message.tool_call_id
