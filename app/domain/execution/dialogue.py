"""Takes an agent through a conversation, turn by turn, and makes one rollout of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from app.conversations import JsonObject, objects
from app.core.errors import Unavailable
from app.core.text import as_text, counted
from app.domain.datasets import Case
from app.domain.execution.rollouts import Ending, Rollout, Turn, tool_uses, unseen_calls
from app.integrations.brains import Busy

# Gives a simulated user's next message after these turns, or None once the user is done.
Simulator = Callable[[Sequence[Turn]], str | None]
# Gives the agent a message after the earlier ones, and returns the rollout of that turn alone.
AskTurn = Callable[[Any, list[JsonObject]], Rollout]

SIMULATOR_FAILED = "could not be measured, since the simulated user failed."
# A rollout keeps no more steps than this, and a call that is lost could not be scored.
_MOST_STEPS = 300


def converse(
    case: Case,
    simulator: Simulator | None,
    max_turns: int,
    ask: AskTurn,
    complete: Callable[[Rollout], Rollout] = lambda rollout: rollout,
) -> Rollout:
    """Say the case's scripted turns, and then the simulator's, until one side ends or fails.

    `complete` adds what was seen from outside the agent to the sum of its turns so far.
    """
    script, history = case.turns or [], _opening(case)
    answers: list[Rollout] = []
    turns: list[Turn] = []
    so_far = Rollout(Ending.ANSWERED)
    while so_far.ending is Ending.ANSWERED:
        try:
            if len(turns) < len(script):
                message = script[len(turns)]
            elif simulator is None or (message := simulator(turns)) is None:
                break
        except Unavailable as error:
            reason = f"{SIMULATOR_FAILED} {error}"
            wait = error.wait_seconds if isinstance(error, Busy) else None
            so_far = replace(_unanswered(so_far, Ending.RETRYABLE, reason), retry_after=wait)
            break
        if len(turns) >= max(max_turns, len(script)):
            reason = f"did not finish the conversation in {counted(len(turns), 'turn')} (max_turns)"
            so_far = _unanswered(so_far, Ending.ENDLESS, reason)
            break
        answers.append(answer := ask(message, history))
        before, so_far = so_far, complete(_summed(answers))
        turns.append(Turn(message, so_far.output, before.requests, latency_ms=answer.latency_ms))
        history = [*history, _message("user", message), _message("assistant", answer.output)]
        if so_far.requests > _MOST_STEPS and so_far.ending is Ending.ANSWERED:
            reason = f"made over {_MOST_STEPS} requests to its model in one conversation"
            so_far = _unanswered(so_far, Ending.ENDLESS, reason)
    seen, reported = tool_uses(so_far.steps), 0
    for at, (turn, answer) in enumerate(zip(turns, answers, strict=True)):
        earlier = sum((use.step or 0) < turn.first_step for use in seen)
        turns[at] = replace(turn, first_call=earlier + reported)
        reported += len(unseen_calls(answer.reported_calls, seen))
    return replace(so_far, turns=tuple(turns))


def _opening(case: Case) -> list[JsonObject]:
    """Return what a recorded chat says before its first question, such as its own instructions."""
    messages = objects(case.input) if case.input != case.turns else []
    asked = (at for at, message in enumerate(messages) if message.get("role") == "user")
    return messages[: next(asked, 0)]


def _message(role: str, content: Any) -> JsonObject:
    has_parts = role == "user" and any("type" in part for part in objects(content))
    return {"role": role, "content": content if has_parts else as_text(content)}


def _summed(answers: Sequence[Rollout]) -> Rollout:
    """Return the last turn's rollout, with the time, cost, log and calls of all."""
    last, steps = answers[-1], [step for answer in answers for step in answer.steps]
    answered = [each for each in answers if each.ending is Ending.ANSWERED]

    def total(name: str) -> float | None:
        known = [value for each in answers if (value := getattr(each, name)) is not None]
        is_whole = known and all(getattr(each, name) is not None for each in answered)
        return sum(known) if is_whole else None

    return replace(
        last,
        log="\n".join(each.log for each in answers if each.log)[-3000:],
        latency_ms=None if last.latency_ms is None else total("latency_ms"),
        paused_ms=total("paused_ms") or 0,
        cost_usd=total("cost_usd"),
        tokens=total("tokens"),
        reported_calls=tuple(call for answer in answers for call in answer.reported_calls),
        requests=len(steps),
        load_steps=lambda: steps,
    )


def _unanswered(rollout: Rollout, ending: Ending, reason: str) -> Rollout:
    return replace(rollout, ending=ending, error=reason, output=None, latency_ms=None)
