"""Writes a run's turns, steps and tool calls as text of a limited length, for a reader."""

from collections.abc import Sequence
from itertools import pairwise

from app.conversations import ChatMessage, Role
from app.core.text import as_text, counted, one_line, shorten
from app.domain.execution.rollouts import (
    ModelStep,
    Rollout,
    ToolUse,
    Turn,
    added_messages,
    tool_uses,
)

# Characters of each message: in and beside the step that failed, and elsewhere.
_DETAILED, _BRIEF = 1200, 120
_INSTRUCTIONS = 200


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
