"""Stores rollouts with their secrets masked, and reads them back."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, TypeVar
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from app.conversations import ChatMessage, ToolDefinition
from app.core.database import transaction
from app.core.encryption import decrypt, encrypt
from app.core.text import mask, shorten, storable
from app.core.typed_json import from_json
from app.domain.execution.models import RolloutRow
from app.domain.execution.rollouts import ModelStep, Rollout, ToolUse, Turn
from app.domain.secrets import mask_json

_Part = TypeVar("_Part", Turn, ToolUse)

_LONGEST_LOG = 4000
_LONGEST_TEXT = 200_000
_COLUMNS = [each.name for each in fields(Rollout) if each.name in RolloutRow.__table__.c]


@dataclass(frozen=True)
class _PackedStep:
    """A step whose messages and tools are indexes, since each request repeats the last."""

    step: ModelStep
    messages: list[int]
    tools: list[int]


@dataclass(frozen=True)
class _PackedSteps:
    steps: list[_PackedStep]
    messages: list[ChatMessage]
    tools: list[ToolDefinition]


_PACKED = TypeAdapter(_PackedSteps)


def new_row(
    rollout: Rollout, task_id: UUID, case_id: UUID, revision: str, secrets: Sequence[str]
) -> RolloutRow:
    """Return the row for a rollout that a runner has just given."""

    def kept(text: str) -> str:
        return str(storable(shorten(mask(text, secrets), _LONGEST_LOG)))

    # Postgres has no NaN in its JSON.
    exact = json.dumps(rollout.output)
    shown = mask_json(json.loads(exact, parse_constant=str), secrets)
    masked = replace(
        rollout,
        id=uuid4(),
        output=shown,
        error=rollout.error and kept(rollout.error),
        log=kept(rollout.log),
        turns=tuple(_masked(turn, secrets) for turn in rollout.turns),
        reported_calls=tuple(_masked(call, secrets) for call in rollout.reported_calls),
    )
    return RolloutRow(
        **{name: getattr(masked, name) for name in _COLUMNS},
        task_id=task_id,
        case_id=case_id,
        revision=revision,
        # Masking could change the score, so the scorer gets the output as it came.
        encrypted_output=None if json.dumps(shown) == exact else encrypt(exact),
        steps=_packed(rollout.steps, secrets) if rollout.requests else None,
    )


def rollout_of(row: RolloutRow) -> Rollout:
    """Return a stored rollout. Its steps are loaded when they are first used."""
    values = {name: getattr(row, name) for name in _COLUMNS}
    return Rollout(**values, load_steps=partial(_load_steps, row.id))


def unmasked_output(row: RolloutRow) -> Any:
    """Return the output as the agent gave it, which only a scorer may see."""
    return json.loads(decrypt(row.encrypted_output)) if row.encrypted_output else row.output


def rollouts_by_id(session: Session, ids: Iterable[UUID]) -> dict[UUID, Rollout]:
    """Return the stored rollouts with these ids."""
    rows = session.scalars(select(RolloutRow).where(RolloutRow.id.in_(list(ids))))
    return {row.id: rollout_of(row) for row in rows}


def store_grades(session: Session, graded: Iterable[tuple[Rollout, UUID, str]]) -> None:
    """Store the grades of rollouts, each with its case and revision."""
    rows = [
        {
            "rollout_id": scored.id,
            "score": scored.score,
            "feedback": scored.feedback,
            "scorer_failed": scored.scorer_failed,
            "failed_step": scored.failed_step,
            "failed_tool": scored.failed_tool,
            "case_id": case_id,
            "revision": revision,
        }
        for scored, case_id, revision in graded
    ]
    by_id = update(RolloutRow).where(RolloutRow.id == bindparam("rollout_id"))
    session.connection().execute(by_id, rows)


def unpacked(stored: bytes | None) -> list[ModelStep]:
    """Return the steps in a row's `steps` column."""
    if stored is None:
        return []
    packed = _PACKED.validate_python(json.loads(zlib.decompress(stored)))
    return [
        replace(
            each.step,
            request=replace(
                each.step.request,
                messages=tuple(packed.messages[index] for index in each.messages),
                tools=tuple(packed.tools[index] for index in each.tools),
            ),
        )
        for each in packed.steps
    ]


def _masked(part: _Part, secrets: Sequence[str]) -> _Part:
    plain = json.loads(json.dumps(part, default=vars), parse_constant=str)
    return from_json(storable(mask_json(plain, secrets, _LONGEST_TEXT)), type(part))


def _load_steps(rollout_id: UUID) -> list[ModelStep]:
    with transaction() as session:
        return unpacked(session.scalar(select(RolloutRow.steps).filter_by(id=rollout_id)))


def _packed(steps: Sequence[ModelStep], secrets: Sequence[str]) -> bytes:
    """Return steps as masked, compressed JSON. The gateway has made equal messages one object."""
    messages = {id(each): each for step in steps for each in step.request.messages}
    tools = {id(each): each for step in steps for each in step.request.tools}
    places = {key: index for pool in (messages, tools) for index, key in enumerate(pool)}
    packed = _PackedSteps(
        [
            _PackedStep(
                replace(step, request=replace(step.request, messages=(), tools=())),
                [places[id(each)] for each in step.request.messages],
                [places[id(each)] for each in step.request.tools],
            )
            for step in steps
        ],
        list(messages.values()),
        list(tools.values()),
    )
    plain = json.loads(json.dumps(packed, default=vars), parse_constant=str)
    return zlib.compress(json.dumps(mask_json(plain, secrets, _LONGEST_TEXT)).encode(), 1)
