"""The rollout: the whole record of one run of an agent on one case, its steps and their summary."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import pairwise, zip_longest
from typing import Any
from uuid import UUID

from app.conversations import ChatMessage, ModelReply, ModelRequest, Role, ToolCall, is_same_tool
from app.core.text import as_text, counted, one_line, shorten
from app.core.unknowns import known_mean

# How frameworks and tools word a failure, since most APIs have no field for it.
_TOOL_FAILURE = re.compile(
    r'\W*(\w*(error|exception)\b\W{0,3}:(?!\s*(null|false|none|""))|error\b(?!")|traceback\b'
    r"|an error occurred)",
    re.IGNORECASE,
)
# Deliberately broken prompts hold it. Wherever it turns up, the broken prompt was in use.
BROKEN_MARK = "RatchetBrokeThis"
# Characters of each message: in and beside the step that failed, and elsewhere.
_DETAILED, _BRIEF = 1200, 120
_INSTRUCTIONS = 200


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


def transcript(rollout: Rollout, room: int) -> str:
    """Return the turns and tool calls as text of at most `room` characters, for a reviewer.

    It holds none of the agent's prompts. It is empty for a single reply without tool calls.
    """
    calls = rollout.tool_calls
    if not rollout.turns and all(call.step is not None for call in calls):
        return summarise(rollout.steps, room, with_prompts=False)
    lines = [] if rollout.turns else [_call_parts(call) for call in calls]
    for turn, own in zip(rollout.turns, calls_by_turn(rollout.turns, calls), strict=True):
        lines += [["User: ", as_text(turn.user)], *map(_call_parts, own)]
        lines += [] if turn.reply is None else [["Agent: ", as_text(turn.reply)]]
    # Long messages are cut first, so that every turn and call is still named.
    for length in (room, _DETAILED, _DETAILED // 3, _BRIEF, _BRIEF // 3):
        text = "\n".join("".join(_cut_parts(parts, length)) for parts in lines)
        if len(text) <= room:
            break
    return shorten(text, room)


def calls_by_turn(turns: Sequence[Turn], calls: Sequence[ToolUse]) -> list[Sequence[ToolUse]]:
    """Return the tool calls of each turn."""
    starts = [*(turn.first_call for turn in turns), len(calls)]
    return [calls[start:end] for start, end in pairwise(starts)]


def _call_parts(call: ToolUse) -> list[str]:
    """Return a call's line as labels and texts in turn."""
    label = "Failed tool call" if call.is_error else "Tool call"
    result = [")"] if call.result is None else [") -> ", call.result]
    return [f"{label}: {call.name}(", as_text(call.arguments), *result]


def _cut_parts(parts: Sequence[str], length: int) -> list[str]:
    # On one line, so that no reply can pass for a line of another speaker.
    return [shorten(one_line(it), length) if at % 2 else it for at, it in enumerate(parts)]


def summarise(
    steps: Sequence[ModelStep], room: int, *, with_prompts: bool = True, focus: int | None = None
) -> str:
    """Return the steps as text of at most `room` characters.

    It is empty for a single plain reply, which adds nothing to the case's input and output.
    `with_prompts=False` leaves out all that the agent's own prompts could have put there.
    The step at `focus`, by default the first that failed, is the last to be shortened.
    """
    uses = tool_uses(steps)
    if len(steps) <= 1 and not uses and not any(map(_fault, steps)):
        return ""
    added = added_messages(steps) if with_prompts else [[] for _ in steps]
    centre = _failed_step(steps, uses) if focus is None else focus

    def described(index: int, length: int) -> str:
        own = [use for use in uses if use.step == index]
        return _step_text(index, steps[index], added[index], own, length)

    texts = {index: described(index, _DETAILED) for index in range(len(steps))}
    farthest_first = sorted(texts, key=lambda index: -abs(index - centre))[:-1]
    for index in farthest_first:
        if _length(texts) > room:
            texts[index] = described(index, _BRIEF)
    # The first and last steps go last, since they show how the run began and ended.
    for index in sorted(farthest_first, key=lambda index: index in (0, len(steps) - 1)):
        if _length(texts) > room:
            del texts[index]
    lines, expected = [], 0
    for index in [*texts, len(steps)]:
        lines += [f"({counted(index - expected, 'step')} left out)"] if index > expected else []
        lines += [texts[index]] if index in texts else []
        expected = index + 1
    return shorten("\n".join(lines), room)


def _failed_step(steps: Sequence[ModelStep], uses: Sequence[ToolUse]) -> int:
    """Return the first step at which a tool or the model failed, or else the last one."""
    failed = [use.step for use in uses if use.is_error and use.step is not None]
    failed += [index for index, step in enumerate(steps) if _fault(step)]
    return min(failed, default=len(steps) - 1)


def _fault(step: ModelStep) -> str | None:
    if step.reply.error:
        return f"The request failed: {step.reply.error.message}"
    return "The reply was cut off at its limit." if step.reply.is_cut_off else None


def _step_text(
    index: int, step: ModelStep, added: Sequence[ChatMessage], uses: Sequence[ToolUse], length: int
) -> str:
    def cut(text: str) -> str:
        return shorten(one_line(text), length)

    lines = [f"Step {index + 1}"]
    for message in added:
        if message.role is Role.SYSTEM:
            lines.append(f"Instructions: {shorten(cut(message.text), _INSTRUCTIONS)}")
    # Earlier user messages of a request are examples or history.
    asked = [message for message in added if message.role is Role.USER]
    lines += [f"User: {cut(message.text)}" for message in asked[-1:]]
    if step.reply.message and step.reply.message.text:
        lines.append(f"Model: {cut(step.reply.message.text)}")
    for use in uses:
        result = "" if use.result is None else f" -> {cut(use.result)}"
        lines.append(f"Tool call: {use.name}({cut(as_text(use.arguments))}){result}")
    lines += [cut(fault)] if (fault := _fault(step)) else []
    return "\n  ".join(lines)


def _length(texts: dict[int, str]) -> int:
    """Return the length of the texts, with two lines that may say what was left out."""
    return sum(len(text) + 1 for text in texts.values()) + 50
