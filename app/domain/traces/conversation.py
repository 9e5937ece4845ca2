"""A trace as a conversation: its model steps, its user's turns, and its tool calls.

Spans are decoded when they are read, so storing them costs nothing more.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy.orm import Session

from app.conversations import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    handoff_target,
    is_handoff,
)
from app.core.text import as_text
from app.domain.traces.actors import Actors, tool_name
from app.domain.traces.models import Trace
from app.domain.traces.reading import spans_of
from app.domain.traces.tree import tree_of
from app.integrations.trace_formats import (
    CLOSING_MESSAGES,
    CONTINUES,
    MOST_MESSAGES,
    Span,
    SpanKind,
    SpanStatus,
    answered,
    asked,
    content_setting,
    model_reply,
    model_request,
    read_messages,
    recorded,
    tool_arguments,
    tool_call_id,
    tool_result,
)

# How far back a result or a span looks for the call that it belongs to.
_MOST_OPEN_CALLS = 200
_AROUND_A_RUN = (SpanKind.AGENT, SpanKind.CHAIN, None)


@dataclass(frozen=True)
class TracedStep:
    """One call of a model. Its request holds all the messages that the model was given."""

    span_id: str
    agent: str | None
    request: ModelRequest
    reply: ModelReply
    # It ran within a tool or a guardrail, so it did not talk to the user.
    is_inner: bool = False


@dataclass
class TracedCall:
    """A tool call or a handoff, put together from the model's messages and the tool's span."""

    name: str
    arguments: Any
    # The tool's own span, or else that of the model step which asked for it.
    span_id: str
    # The agent that called it.
    agent: str | None
    id: str | None = None
    # As the model saw it, where that was recorded. None if the trace holds no result.
    result: str | None = None
    is_error: bool = False
    is_handoff: bool = False
    handed_to: str | None = None
    has_span: bool = False
    # It was made in an earlier turn than this trace's, and came with a request's history.
    is_earlier: bool = False


@dataclass(frozen=True)
class TracedMessage:
    """What the system prompt, the user or the assistant said, with the calls that it made."""

    role: Role
    text: str
    # The span in which it first appears.
    span_id: str
    agent: str | None = None
    calls: list[TracedCall] = field(default_factory=list)
    is_inner: bool = False


@dataclass(frozen=True)
class TraceConversation:
    """What was said and done in one trace."""

    steps: list[TracedStep]
    # Each message once, in order, although every request repeats the earlier ones.
    messages: list[TracedMessage]
    # What the user said, with turns that came as history. No prompt of an inner step is one.
    user_turns: list[str]
    # The run's own input: a text, earlier turns as `{role, content}`, or any other JSON value.
    input: Any
    answer: Any
    # A value was cut when it was stored.
    is_truncated: bool
    # For a trace without content: the setting of its instrumentation that would record it.
    missing_content: str | None

    @property
    def calls(self) -> list[TracedCall]:
        """All tool calls and handoffs, also those that came as history."""
        return [call for message in self.messages for call in message.calls]

    @property
    def tool_calls(self) -> list[TracedCall]:
        """The tool calls that this trace made, in order, without handoffs."""
        return [call for call in self.calls if not call.is_handoff and not call.is_earlier]

    @property
    def handoffs(self) -> list[TracedCall]:
        """The handoffs that this trace made, in order."""
        return [call for call in self.calls if call.is_handoff and not call.is_earlier]


def conversation_of(session: Session, trace: Trace) -> TraceConversation:
    """Return a stored trace as a conversation. Secrets in it are not masked."""
    return read_conversation(spans_of(session, trace))


def read_conversation(ordered: Sequence[Span]) -> TraceConversation:
    """Return the conversation in a trace's spans, given in the order of `spans_of`."""
    tree = tree_of(ordered)
    actors = Actors(tree, ordered)
    transcript = _Transcript(actors)
    # Many frameworks leave the root empty, and record the run on a span within it.
    around = [
        span
        for span in [*filter(None, [tree.root]), *actors.spans]
        if span.kind in _AROUND_A_RUN and not actors.tool_above(span)
        if span is tree.root or span.kind is SpanKind.AGENT or not transcript.steps
    ]
    first = next((span for span in around if recorded(span.input)), None)
    last = next((it for it in [*around[:1], *around[:0:-1]] if recorded(it.output)), None)
    given = asked(as_text(first.input)) if first else None
    answer = answered(as_text(last.output)) if last else None
    messages = transcript.messages
    outer = [it for it in messages if it.text and not it.is_inner]
    turns = _user_turns(given, transcript)
    if given is None and turns:
        given = turns[0] if len(turns) == 1 else _as_turns(outer)
    replies = [it.text for it in outer if it.role is Role.ASSISTANT]
    if first and given and not any(it.role is Role.USER for it in outer):
        messages[:0] = [TracedMessage(Role.USER, it, first.span_id) for it in turns]
    if last and answer and not replies:
        messages.append(TracedMessage(Role.ASSISTANT, as_text(answer), last.span_id, last.agent))
    if last is None or (last is not tree.root and transcript.last_reply):
        answer = transcript.last_reply
    if tree.root:
        closing = read_messages(tree.root.attributes.get(CLOSING_MESSAGES), Role.USER)
        messages += [TracedMessage(it.role, it.text, tree.root.span_id) for it in closing]
    has_content = any(message.text for message in messages)
    return TraceConversation(
        transcript.steps,
        messages,
        turns,
        given,
        answer,
        any(span.truncated for span in actors.spans),
        None if has_content else content_setting(actors.spans),
    )


def _as_turns(messages: list[TracedMessage]) -> list[dict[str, str]]:
    said = [{"role": it.role.value, "content": it.text} for it in messages]
    last = max(at for at, turn in enumerate(said) if turn["role"] == Role.USER)
    return [turn for turn in said[: last + 1] if turn["role"] != Role.SYSTEM]


def _user_turns(given: Any, transcript: "_Transcript") -> list[str]:
    """Return the user's turns. The run's own input says which of a model's messages they are.

    Programs also write in the user's role: a template around the input, or a request to try again.
    """
    seen = transcript.user_turns
    if isinstance(given, dict) and len(given) == 1:
        (given,) = given.values()
    if isinstance(given, str):
        own = [given]
    elif isinstance(given, list):
        turns = read_messages(given, Role.USER)
        own = [turn.text for turn in turns if turn.role is Role.USER]
    else:
        own = []
    if not own or transcript.spans_turns:
        return seen or ([as_text(given)] if given else [])
    if own[-1] in seen and len(own) == 1:
        return seen[: len(seen) - seen[::-1].index(own[-1])]
    return own


class _Transcript:
    """Goes through a trace's spans by start, and keeps what each adds to the conversation."""

    def __init__(self, actors: Actors) -> None:
        self._actors = actors
        self.steps: list[TracedStep] = []
        self.messages: list[TracedMessage] = []
        self.user_turns: list[str] = []
        self.last_reply: str | None = None
        # The trace holds a whole conversation, and not one turn of it.
        self.spans_turns = False
        self._said: Counter[tuple[Role, str]] = Counter()
        self._calls: list[TracedCall] = []
        self._alike: dict[tuple[str, str], list[TracedCall]] = defaultdict(list)
        self._answered: set[int] = set()
        self._read()

    def _read(self) -> None:
        steps = self._model_steps()
        calls = {span.span_id for span in self._actors.calls}
        around_tools = {span.parent_id for span in self._actors.calls}
        # Some frameworks record a whole tool loop as one model call, whose reply comes last.
        waiting: list[tuple[Span, TracedStep]] = []
        for span in self._actors.spans:
            while waiting and (span.start_ns or 0) >= (waiting[-1][0].end_ns or 0):
                self._reply(waiting.pop()[1])
            if step := steps.get(span.span_id):
                self._request(span, step)
                has_calls = step.reply.message and step.reply.message.tool_calls
                if has_calls or span.span_id not in around_tools:
                    self._reply(step)
                else:
                    waiting.append((span, step))
            elif span.span_id in calls:
                self._tool(span)
        for _, step in reversed(waiting):
            self._reply(step)

    def _model_steps(self) -> dict[str, TracedStep]:
        """Return the steps by span. Of a call that two layers recorded, the fuller one counts."""
        actors, steps = self._actors, {}
        guarded: set[str] = set()
        for span in actors.spans:
            parent = actors.parent_of(span)
            if span.kind is SpanKind.GUARDRAIL or (parent and parent.span_id in guarded):
                guarded.add(span.span_id)
            if span.kind is SpanKind.MODEL:
                is_inner = span.span_id in guarded or actors.tool_above(span) is not None
                steps[span.span_id] = TracedStep(
                    span.span_id,
                    actors.agent_of(span),
                    model_request(span),
                    model_reply(span),
                    is_inner,
                )
        doubled = set()
        for span in actors.spans:
            if (step := steps.get(span.span_id)) and span.parent_id in steps:
                is_full = step.request.messages and step.reply.message
                doubled.add(span.parent_id if is_full else span.span_id)
        return {span_id: step for span_id, step in steps.items() if span_id not in doubled}

    def _request(self, span: Span, step: TracedStep) -> None:
        given = step.request.messages
        continues = span.attributes.get(CONTINUES) is True
        self.spans_turns = self.spans_turns or continues
        is_first = all(earlier.is_inner for earlier in self.steps[-_MOST_OPEN_CALLS:])
        has_history = continues or any(message.role is Role.ASSISTANT for message in given)
        said = self._said.copy() if continues else Counter[tuple[Role, str]]()
        called: Counter[tuple[str, str]] = Counter()
        open_calls: list[TracedCall] = []
        last_turn = max((at for at, it in enumerate(given) if it.role is Role.USER), default=0)
        for position, message in enumerate(given):
            if message.role is Role.TOOL:
                self._result(message, open_calls)
                continue
            key = message.role, message.text.strip()
            said[key] += 1
            is_new = bool(key[1]) and said[key] > self._said[key]
            self._said[key] = max(self._said[key], said[key])
            new_calls = []
            for call in message.tool_calls:
                called[_identity(call)] += 1
                if (known := self._known(call, called[_identity(call)])) is None:
                    new_calls.append(known := self._new_call(call, step))
                    known.is_earlier = is_first and position < last_turn
                open_calls.append(known)
            self._add(step, message.role, message.text if is_new else "", new_calls)
            is_turn = message.role is Role.USER and (is_first or has_history)
            if is_new and is_turn and not step.is_inner:
                self.user_turns.append(message.text)
        if continues and self.steps:
            before = self.steps[-1]
            earlier = (*before.request.messages, *filter(None, [before.reply.message]))
            whole = (*earlier, *given)[-MOST_MESSAGES:]
            step = replace(step, request=replace(before.request, messages=whole))
        self.steps.append(step)

    def _reply(self, step: TracedStep) -> None:
        if message := step.reply.message:
            self._said[Role.ASSISTANT, message.text.strip()] += 1
            calls = [self._new_call(call, step) for call in message.tool_calls]
            self._add(step, Role.ASSISTANT, message.text, calls)
            if message.text and not step.is_inner:
                self.last_reply = message.text

    def _add(self, step: TracedStep, role: Role, text: str, calls: list[TracedCall]) -> None:
        if text or calls:
            agent = None if role is Role.USER else step.agent
            self.messages.append(
                TracedMessage(role, text, step.span_id, agent, calls, step.is_inner)
            )

    def _new_call(self, asked_for: ToolCall, step: TracedStep) -> TracedCall:
        name, arguments, names = asked_for.name, asked_for.arguments, self._actors.names
        call = TracedCall(name, arguments, step.span_id, step.agent, asked_for.id or None)
        if is_handoff(name, names):
            call.is_handoff, call.handed_to = True, handoff_target(name, names, arguments)
        self._calls.append(call)
        self._alike[_identity(call)].append(call)
        return call

    def _known(self, call: ToolCall, nth: int) -> TracedCall | None:
        """Return the call that a request repeats. Ids alone do not tell, since some are reused."""
        alike = self._alike[_identity(call)]
        if len(same := [it for it in alike if call.id and it.id == call.id]) == 1:
            return same[0]
        if nth <= len(alike):
            return alike[nth - 1]
        for known in self._recent:
            is_same = known.id == call.id if known.id else known.has_span
            if known.name == call.name and is_same and id(known) not in self._answered:
                # Only its span was seen so far, which may hold the arguments in another form.
                known.arguments, known.id = call.arguments, call.id or None
                self._alike[_identity(call)].append(known)
                return known
        return None

    @property
    def _recent(self) -> list[TracedCall]:
        return self._calls[-_MOST_OPEN_CALLS:]

    def _result(self, message: ChatMessage, open_calls: list[TracedCall]) -> None:
        unanswered = [call for call in self._recent if id(call) not in self._answered]
        for call in open_calls or unanswered:
            if message.tool_call_id and call.id:
                fits = message.tool_call_id == call.id
            else:
                fits = message.tool_name in (None, call.name)
            if fits:
                open_calls[:] = [other for other in open_calls if other is not call]
                if id(call) not in self._answered:
                    self._answered.add(id(call))
                    call.result, call.is_error = message.text, call.is_error or message.is_error
                return

    def _tool(self, span: Span) -> None:
        actors, name, call_id = self._actors, tool_name(span), tool_call_id(span)
        own = TracedCall(name, tool_arguments(span), span.span_id, actors.agent_of(span), call_id)
        waiting = [
            call
            for call in reversed(self._recent)
            if not (call.has_span or call.is_earlier or id(call) in self._answered)
        ]
        namesakes = [it for it in waiting[::-1] if it.name == name]
        fitting = [
            *(it for it in waiting if call_id and it.id == call_id),
            *(it for it in namesakes if _identity(it) == _identity(own)),
            *(it for it in namesakes if not (call_id and it.id)),
        ]
        if span.kind is SpanKind.HANDOFF:
            # Its span does not name the tool by which the model asked for it.
            fitting += [it for it in waiting if it.is_handoff] or waiting[:1]
        if fitting:
            call = fitting[0]
        else:
            call, is_inner = own, actors.tool_above(span) is not None
            self._calls.append(call)
            self._alike[_identity(call)].append(call)
            self.messages.append(
                TracedMessage(Role.ASSISTANT, "", span.span_id, call.agent, [call], is_inner)
            )
        call.span_id, call.has_span, call.agent = span.span_id, True, call.agent or own.agent
        call.result, call.is_error = tool_result(span), span.status is SpanStatus.ERROR
        if actors.is_handoff(span):
            call.is_handoff, call.handed_to = True, actors.handed_to(span) or call.handed_to


def _identity(call: ToolCall | TracedCall) -> tuple[str, str]:
    try:
        return call.name, json.dumps(call.arguments, sort_keys=True)
    except RecursionError:
        return call.name, ""
