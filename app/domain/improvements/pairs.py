"""Draws a finalist's holdout pairs at random, for a judge or a person to compare."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Uuid, any_, literal, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from app.conversations import Role
from app.core.text import as_text
from app.domain.datasets import Case
from app.domain.execution import Ending, Rollout, ToolUse, calls_by_turn, rollouts_by_id
from app.domain.improvements.models import Improvement

_PREFERENCES = {"won": 1, "tied": 0, "lost": -1}
_READ_AT_ONCE = 50


@dataclass(frozen=True)
class ShownMessage:
    """One thing that was said or done in a run."""

    role: Role
    # For a tool call, its result. None where there was no result, or no answer.
    text: str | None
    tool: str | None = None
    arguments: Any = None
    is_error: bool = False


@dataclass(frozen=True)
class HoldoutPair:
    """The baseline's and a finalist's run of one holdout case."""

    case: Case
    baseline: Rollout
    candidate: Rollout
    # By the scores: 1 if the candidate won, -1 if it lost, and 0 for a tie.
    scored: int

    @property
    def is_alike(self) -> bool:
        """Whether both sides said and did the same."""
        before, after = self.baseline, self.candidate
        return before.text == after.text and messages_of(before) == messages_of(after)


def draw_pairs(
    session: Session, improvement: Improvement, generator: random.Random
) -> Iterator[HoldoutPair]:
    """Yield one scored pair of each unit, in random order."""
    compared = improvement.compared_cases
    scored = [
        case_id
        for case_id, each in compared.items()
        if each.outcome in _PREFERENCES and each.baseline and each.candidate
    ]
    listed = select(Case.unit, Case.id).where(Case.id == any_(literal(scored, ARRAY(Uuid))))
    rows = list(session.execute(listed.order_by(Case.position)))
    generator.shuffle(rows)
    # Shuffled again, since a large unit would otherwise tend to come first.
    ids: list[UUID] = list({row.unit: row.id for row in rows}.values())
    generator.shuffle(ids)
    for start in range(0, len(ids), _READ_AT_ONCE):
        part = {case_id: compared[case_id] for case_id in ids[start : start + _READ_AT_ONCE]}
        wanted = [side[0] for each in part.values() for side in (each.baseline, each.candidate)]
        runs = rollouts_by_id(session, wanted)
        for case_id, each in part.items():
            sides = runs[each.baseline[0]], runs[each.candidate[0]]
            if all(side.ending is not Ending.RETRYABLE for side in sides):
                yield HoldoutPair(Case.get(session, case_id), *sides, _PREFERENCES[each.outcome])


def messages_of(rollout: Rollout) -> list[ShownMessage]:
    """Return a run's turns and tool calls. Prompts, models and errors would tell its side."""
    calls = rollout.tool_calls
    if not rollout.turns:
        return [*map(_shown_call, calls), ShownMessage(Role.ASSISTANT, rollout.text)]
    return [
        message
        for turn, own in zip(rollout.turns, calls_by_turn(rollout.turns, calls), strict=True)
        for message in (
            ShownMessage(Role.USER, as_text(turn.user)),
            *map(_shown_call, own),
            ShownMessage(Role.ASSISTANT, None if turn.reply is None else as_text(turn.reply)),
        )
    ]


def _shown_call(call: ToolUse) -> ShownMessage:
    return ShownMessage(Role.TOOL, call.result, call.name, call.arguments, call.is_error)
