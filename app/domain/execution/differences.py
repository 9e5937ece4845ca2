"""Finds the first step at which two rollouts of one case part."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.core.text import as_text, one_line, shorten
from app.domain.execution.rollouts import Rollout, ToolUse

_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class StepTaken:
    """What one side did where the two part."""

    # From 1. None where the side had no such step, or its requests were not seen.
    step: int | None
    text: str


@dataclass(frozen=True)
class FirstDifference:
    """The first step at which a candidate's rollout leaves the baseline's."""

    baseline: StepTaken
    candidate: StepTaken


@dataclass(frozen=True)
class _Action:
    step: int | None
    calls: Sequence[ToolUse] = ()
    said: str = ""

    def called(self) -> str:
        return ", ".join(sorted(map(_call_text, self.calls)))

    def told(self) -> str:
        results = sorted(f"{_call_text(use)} and got {use.result}" for use in self.calls)
        return f"{results} {self.said}"

    def taken(self, with_results: bool) -> StepTaken:
        calls = [
            _call_text(use) + (f" and got: {use.result}" if with_results and use.result else "")
            for use in self.calls
        ]
        text = " ".join([*([f"Called {', '.join(calls)}"] if calls else []), self.said])
        return StepTaken(self.step, shorten(one_line(text), _SHOWN_CHARACTERS))


def first_difference(baseline: Rollout, candidate: Rollout) -> FirstDifference | None:
    """Return where two rollouts part, or None if they did the same.

    A different call counts before different words, since a model seldom words a reply twice alike.
    """
    sides = _actions(baseline), _actions(candidate)
    for key in (_Action.called, _Action.told):
        if found := _first_unmatched(*sides, key):
            ended = StepTaken(None, "Took no further step.")
            old, new = (each.taken(key is _Action.told) if each else ended for each in found)
            return FirstDifference(old, new)
    return None


def _actions(rollout: Rollout) -> list[_Action]:
    uses = rollout.tool_calls
    actions = []
    for index, step in enumerate(rollout.steps):
        reply = step.reply
        said = f"Said: {reply.message.text}" if reply.message and reply.message.text else ""
        said = f"The request failed: {reply.error.message}" if reply.error else said
        actions.append(_Action(index + 1, [use for use in uses if use.step == index], said))
    actions += [_Action(None, [use]) for use in uses if use.step is None]
    end = f"The agent {rollout.error}" if rollout.text is None else f"Answered: {rollout.text}"
    return [*actions, _Action(None, said=end)]


def _first_unmatched(
    old: list[_Action], new: list[_Action], key: Callable[[_Action], str]
) -> tuple[_Action | None, _Action | None] | None:
    """Steps that run side by side, such as guardrails, come in any order. So order counts last."""
    first, second = _unmatched(old, new, key), _unmatched(new, old, key)
    if any(each and key(each) for each in (first, second)):
        return first, second
    if key is _Action.called:
        calls = ([each for each in side if each.calls] for side in (old, new))
        return next(((a, b) for a, b in zip(*calls, strict=False) if key(a) != key(b)), None)
    return None


def _unmatched(
    own: list[_Action], other: list[_Action], key: Callable[[_Action], str]
) -> _Action | None:
    """Return the first step that the other side lacks. One without a call stands in for none."""
    spare = Counter(map(key, other))
    for action in own:
        if key(action):
            spare[key(action)] -= 1
            if spare[key(action)] < 0:
                return action
    # What it did in place of the other's call: the reply after its own last call.
    after = max((index + 1 for index, each in enumerate(own) if each.calls), default=0)
    replies = [each for each in own[after:] if each.step] or own[after:]
    return replies[-1] if key is _Action.called and replies else None


def _call_text(use: ToolUse) -> str:
    arguments = use.arguments
    shown = (
        json.dumps(arguments, sort_keys=True, ensure_ascii=False)
        if isinstance(arguments, dict)
        else as_text(arguments)
    )
    return f"{use.name}({shown if arguments else ''})"
