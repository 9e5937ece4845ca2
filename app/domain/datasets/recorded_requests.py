"""What an application put into its model requests, kept with a case so that they can be replayed.

The model's replies and the tools' results are left out, since a replay gets its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Protocol

from app.conversations import ChatMessage, ModelReply, ModelRequest, Role, ToolDefinition
from app.core.text import as_text


class RecordedStep(Protocol):
    """One request of a trace, with its reply."""

    @property
    def request(self) -> ModelRequest:
        """What the model was sent."""

    @property
    def reply(self) -> ModelReply:
        """What it answered."""


@dataclass(frozen=True)
class RequestSetup:
    """The instructions and tools of a request."""

    instructions: tuple[str, ...]
    tools: tuple[ToolDefinition, ...]


@dataclass(frozen=True)
class RecordedTurn:
    """The messages that the application added before the model was to answer the user again."""

    messages: tuple[ChatMessage, ...]
    # Indexes of setups: one that starts with this turn, and by tool, one that its call starts.
    setup: int | None = None
    setup_after: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class RecordedRequests:
    """The requests of one conversation with a model."""

    model: str | None
    setups: tuple[RequestSetup, ...]
    turns: tuple[RecordedTurn, ...]
    # Whether tool calls and their results stayed in the history of later turns.
    keeps_tool_calls: bool = True


def continues(earlier: RecordedStep, later: RecordedStep) -> bool:
    """Return whether a request holds the user's messages of an earlier one, and its reply."""
    return _after_reply(earlier, later) is not None


def recorded_requests(
    steps: Sequence[RecordedStep], user_turns: Sequence[str]
) -> RecordedRequests | None:
    """Return the longest conversation among a run's steps, or None if they hold no message.

    The others, such as a guardrail's or a sub-agent's, are built by code that a replay lacks. So
    is a message in the user's role that holds none of `user_turns`, such as a request to try again.
    """
    threads: list[list[RecordedStep]] = []
    for step in steps:
        if step.reply.message and _said(step):
            thread = next((each for each in reversed(threads) if continues(each[-1], step)), [])
            if not thread and any(message.role is Role.USER for message in _said(step)):
                threads.append(thread)
            thread.append(step)
    if not threads:
        return None
    thread = max(reversed(threads), key=len)
    setups = [_setup(thread[0])]
    turns, keeps_tool_calls, has_called = [RecordedTurn(tuple(_said(thread[0])), 0)], True, False
    for earlier, step in pairwise(thread):
        assert earlier.reply.message
        calls, changed = earlier.reply.message.tool_calls, None
        if (setup := _setup(step)) != _setup(earlier):
            setups += [] if setup in setups else [setup]
            changed = setups.index(setup)
        has_called |= bool(calls)
        added = [it for it in _after_reply(earlier, step) or () if it.role is Role.USER]
        if any(turn.strip() in message.text for message in added for turn in user_turns):
            turns.append(RecordedTurn(tuple(added), changed))
            keeps_tool_calls &= not has_called or any(it.tool_calls for it in _said(step))
        elif changed is not None:
            turns[-1].setup_after.update((call.name, changed) for call in calls)
    return RecordedRequests(thread[0].request.model, tuple(setups), tuple(turns), keeps_tool_calls)


def tools_by_calls(calls: Iterable[tuple[str, Any]]) -> tuple[ToolDefinition, ...]:
    """Return tools with the names and arguments of these calls, and without descriptions."""
    parameters: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, arguments in calls:
        parameters[name] |= {key: {} for key in arguments} if isinstance(arguments, dict) else {}
    return tuple(
        ToolDefinition(name, "", {"type": "object", "properties": dict(sorted(known.items()))})
        for name, known in sorted(parameters.items())
    )


def with_tools(requests: RecordedRequests, tools: tuple[ToolDefinition, ...]) -> RecordedRequests:
    """Return the requests with these tools in every setup."""
    return replace(requests, setups=tuple(replace(it, tools=tools) for it in requests.setups))


def _said(step: RecordedStep) -> list[ChatMessage]:
    return [message for message in step.request.messages if message.role is not Role.SYSTEM]


def _setup(step: RecordedStep) -> RequestSetup:
    system = (each.text for each in step.request.messages if each.role is Role.SYSTEM)
    return RequestSetup(tuple(system), step.request.tools)


def _after_reply(earlier: RecordedStep, later: RecordedStep) -> list[ChatMessage] | None:
    """Return the messages that follow the earlier step's reply in the later request, or None.

    An application may drop old messages, so only the last of the user's has to be there.
    """
    reply, messages = earlier.reply.message, _said(later)
    asked = [each.text for each in _said(earlier) if each.role is Role.USER][-1:]
    if reply is None or not {each.text for each in messages}.issuperset(asked):
        return None
    for at in reversed(range(len(messages))):
        if messages[at].role is Role.ASSISTANT and _is_same(messages[at], reply):
            return messages[at + 1 :]
    return None


def _is_same(message: ChatMessage, reply: ChatMessage) -> bool:
    if reply.tool_calls:
        return reply.tool_calls[-1].name in (call.name for call in message.tool_calls)
    return message.text.strip() == reply.text.strip()


def with_user_turns(
    recorded: RecordedRequests, old: Sequence[Any], new: Sequence[Any]
) -> RecordedRequests | None:
    """Return the requests with the user's words edited, or None if they cannot be found there."""
    if len(old) != len(new):
        return None
    turns = list(recorded.turns)
    # Earlier turns of the user are history in the first request.
    history = len(old) - len(turns)
    for number, (was, now) in enumerate(zip(map(as_text, old), map(as_text, new), strict=True)):
        if was == now:
            continue
        at = max(number - history, 0)
        messages = list(turns[at].messages)
        found = [n for n, it in enumerate(messages) if it.role is Role.USER and was in it.text]
        if not found:
            return None
        message = messages[found[-1]]
        messages[found[-1]] = replace(message, text=now.join(message.text.rsplit(was, 1)))
        turns[at] = replace(turns[at], messages=tuple(messages))
    return replace(recorded, turns=tuple(turns))
