"""The rollout: the whole record of one run of an agent on one case, with its steps."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import zip_longest
from typing import Any
from uuid import UUID

from app.conversations import ChatMessage, ModelReply, ModelRequest, Role, ToolCall, is_same_tool
from app.core.text import as_text
from app.core.unknowns import known_mean

# How frameworks and tools word a failure, since most APIs have no field for it.
_TOOL_FAILURE = re.compile(
    r'\W*(\w*(error|exception)\b\W{0,3}:(?!\s*(null|false|none|""))|error\b(?!")|traceback\b'
    r"|an error occurred)",
    re.IGNORECASE,
)
# Deliberately broken prompts hold it. Wherever it turns up, the broken prompt was in use.
BROKEN_MARK = "RatchetBrokeThis"


class ResultSource(StrEnum):
    """Where the result of a held tool call came from."""

    CASE = "case"
    RECORDING = "recording"
    SIMULATED = "simulated"
    # In a replay, the error for a call that the recording does not hold.
    UNRECORDED = "unrecorded"


@dataclass(frozen=True)
class HeldResult:
    """What a model was given for a tool call that was held back."""

    text: str
    source: ResultSource
    is_error: bool = False


@dataclass(frozen=True)
class ModelStep:
    """One request to a model, and its reply."""

    request: ModelRequest
    reply: ModelReply
    # Without its query, which may hold a key.
    url: str = ""
    seconds: float = 0
    cost_usd: float | None = None
    # For each tool call of the reply, its result if it was held back. Empty where none was.
    held: tuple[HeldResult | None, ...] = ()


@dataclass(frozen=True)
class ToolUse:
    """A tool call that a model made, with the result that the model was then given."""

    name: str
    arguments: Any
    # None when no later request carried a result, as for a call that ends the run.
    result: str | None
    is_error: bool
    # The index of the step whose reply made the call. None for a call that the agent reported.
    step: int | None
    # Where the result of a held call came from. None for a call that ran.
    held: ResultSource | None = None


@dataclass(frozen=True)
class Turn:
    """One message of the user in a conversation, and the agent's reply."""

    user: Any
    # None if the agent did not answer.
    reply: Any
    # How many of the rollout's steps, and of its tool calls, came before this turn.
    first_step: int = 0
    first_call: int = 0
    latency_ms: float | None = None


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
        calls = step.reply.message.tool_calls if step.reply.message else ()
        for call, held in zip_longest(calls, step.held[: len(calls)]):
            is_malformed = _is_malformed(call, step.request)
            later = [each for each in results if each[0] > index]
            fitting = [each for each in later if call.id and each[1].tool_call_id == call.id] or [
                each
                for each in later
                if each[1].tool_name == call.name or not (each[1].tool_name or each[1].tool_call_id)
            ]
            if fitting:
                results.remove(fitting[0])
            if held:
                # However the brain words a result, that is no doing of the agent.
                says_so = held.source is not ResultSource.SIMULATED and _TOOL_FAILURE.match(
                    held.text
                )
                has_failed = is_malformed or held.is_error or bool(says_so)
                uses.append(
                    ToolUse(call.name, call.arguments, held.text, has_failed, index, held.source)
                )
            elif fitting:
                result = fitting[0][1]
                has_failed = (
                    is_malformed or result.is_error or bool(_TOOL_FAILURE.match(result.text))
                )
                uses.append(ToolUse(call.name, call.arguments, result.text, has_failed, index))
            else:
                uses.append(ToolUse(call.name, call.arguments, None, is_malformed, index))
    return uses


def unseen_calls(reported: Sequence[ToolUse], seen: Sequence[ToolUse]) -> list[ToolUse]:
    """Return the reported calls of tools that no model was seen to call."""
    names = {call.name for call in seen}
    return [call for call in reported if not any(is_same_tool(name, call.name) for name in names)]


def _is_malformed(call: ToolCall, request: ModelRequest) -> bool:
    """Return whether a call's arguments are no JSON. A tool without a schema may take any text."""
    return isinstance(call.arguments, str) and not any(
        tool.name == call.name and tool.parameters is None for tool in request.tools
    )


def _identity(message: ChatMessage) -> Hashable:
    """Return what identifies a message. Frameworks change a reply's ids, spacing and reasoning."""
    calls = tuple(call.name for call in message.tool_calls)
    return message.role, message.text.strip(), calls, message.tool_call_id


class Ending(StrEnum):
    """How a run of the agent ended."""

    ANSWERED = "answered"
    # A rate limit, an outage or a refused key, which says nothing about the agent.
    RETRYABLE = "retryable"
    ERROR = "error"
    EXITED = "exited"
    KILLED = "killed"
    TIMED_OUT = "timed_out"
    FLOODED = "flooded"
    # A conversation or a loop of tool calls reached its limit.
    ENDLESS = "endless"


@dataclass(frozen=True)
class Rollout:
    """What an agent did on a case, and how that was scored. None always means unknown."""

    ending: Ending
    score: float | None = None
    # Any JSON value. Only a scorer gets it with its secrets unmasked.
    output: Any = None
    error: str | None = None
    log: str = ""
    # Of an answer, without the start of its process and without `paused_ms`.
    latency_ms: float | None = None
    # Time spent waiting out a rate limit, or waiting for room under the limit on cost.
    paused_ms: float = 0
    # The agent's own, without a judge's.
    cost_usd: float | None = None
    tokens: float | None = None
    # How many requests to a model were seen.
    requests: int = 0
    # Why the scorer gave this score, or why it gave none.
    feedback: str | None = None
    scorer_failed: bool = False
    # The index of the step, and the name of the tool, that the scorer found at fault.
    failed_step: int | None = None
    failed_tool: str | None = None
    # Empty unless the case is a conversation. `output` is then the last reply.
    turns: tuple[Turn, ...] = ()
    # The `tool_calls` of the agent's own answers.
    reported_calls: tuple[ToolUse, ...] = ()
    # For a retry: the seconds that the provider asked for, or else whether it is known to be down.
    retry_after: float | None = None
    is_outage: bool = False
    # Set by a search's objective: the score that guards quality, and a hash of the outputs.
    quality: float | None = None
    output_hash: str | None = None
    # Set where it stands for several runs of the case.
    repeats: tuple["Rollout", ...] = field(default=(), repr=False)
    answered_share: float | None = None
    id: UUID | None = None
    # A search holds thousands of rollouts, so their steps stay in the database until needed.
    load_steps: Callable[[], Sequence[ModelStep]] = field(default=tuple, repr=False, compare=False)

    @property
    def steps(self) -> Sequence[ModelStep]:
        """Its requests to models, in order."""
        return self.load_steps() if self.requests else ()

    @property
    def tool_calls(self) -> list[ToolUse]:
        """Its tool calls, turn by turn: those that the gateway saw, then reported ones."""
        seen = tool_uses(self.steps)
        reported, calls = unseen_calls(self.reported_calls, seen), list[ToolUse]()
        for turn in self.turns[1:]:
            while seen and (seen[0].step or 0) < turn.first_step:
                calls.append(seen.pop(0))
            while reported and len(calls) < turn.first_call:
                calls.append(reported.pop(0))
        return [*calls, *seen, *reported]

    @property
    def text(self) -> str | None:
        """The output as text, or None if the agent did not answer."""
        return as_text(self.output) if self.ending is Ending.ANSWERED else None

    @property
    def runs(self) -> tuple["Rollout", ...]:
        """The single runs that it stands for."""
        return self.repeats or (self,)

    @property
    def has_replied(self) -> bool:
        """Whether the agent answered, if only in a conversation that did not end."""
        is_endless = self.ending is Ending.ENDLESS and any(
            it.reply is not None for it in self.turns
        )
        return self.ending is Ending.ANSWERED or is_endless

    @property
    def is_missing(self) -> bool:
        """Whether something other than the agent kept the case from being measured."""
        return self.ending is Ending.RETRYABLE or self.scorer_failed

    @property
    def reliability(self) -> float | None:
        """The share of its runs that answered."""
        if self.ending is Ending.RETRYABLE:
            return None
        answered = float(self.ending is Ending.ANSWERED)
        return answered if self.answered_share is None else self.answered_share

    @property
    def has_failed(self) -> bool:
        """Whether the agent failed to answer in any of its runs."""
        return self.reliability is not None and self.reliability < 1


NOT_RUN = Rollout(Ending.RETRYABLE, error="was not asked")


def combine_repeats(repeats: Sequence[Rollout]) -> Rollout:
    """Return one rollout for several runs of a case: the worst of them, with the means of all."""
    measured = [each for each in repeats if not each.is_missing]
    if len(repeats) == 1 or not measured:
        return repeats[0]
    # The repeat without a cost may be the dear one.
    is_priced = all(each.cost_usd is not None for each in measured if each.reliability)
    return replace(
        min(measured, key=lambda each: (each.ending is Ending.ANSWERED, each.score or 0)),
        score=known_mean(each.score for each in measured),
        latency_ms=known_mean(each.latency_ms for each in repeats),
        cost_usd=known_mean(each.cost_usd for each in measured) if is_priced else None,
        tokens=known_mean(each.tokens for each in measured),
        answered_share=known_mean(each.reliability for each in repeats),
        repeats=tuple(repeats),
    )
