"""Stores rollouts with their secrets masked, and reads them back."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.conversations import ChatMessage, ToolDefinition
from app.core.database import transaction
from app.core.encryption import decrypt, encrypt
from app.core.text import mask, shorten, storable
from app.domain.execution.models import RolloutRow
from app.domain.execution.rollouts import Rollout
from app.domain.execution.steps import ModelStep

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
    shown = _masked(json.loads(exact, parse_constant=str), secrets)
    masked = replace(
        rollout,
        id=uuid4(),
        output=shown,
        error=rollout.error and kept(rollout.error),
        log=kept(rollout.log),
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
    values = {name: getattr(row, name) for name in _COLUMNS}
    return Rollout(**values, load_steps=partial(_load_steps, row.id))


def unmasked_output(row: RolloutRow) -> Any:
    return json.loads(decrypt(row.encrypted_output)) if row.encrypted_output else row.output


def rollouts_by_id(session: Session, ids: Iterable[UUID]) -> dict[UUID, Rollout]:
    rows = session.scalars(select(RolloutRow).where(RolloutRow.id.in_(list(ids))))
    return {row.id: rollout_of(row) for row in rows}


def store_score(session: Session, scored: Rollout, case_id: UUID, revision: str) -> None:
    session.connection().execute(
        update(RolloutRow).where(RolloutRow.id == scored.id),
        {
            "score": scored.score,
            "feedback": scored.feedback,
            "scorer_failed": scored.scorer_failed,
            "case_id": case_id,
            "revision": revision,
        },
    )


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


def _load_steps(rollout_id: UUID) -> list[ModelStep]:
    with transaction() as session:
        return unpacked(session.scalar(select(RolloutRow.steps).filter_by(id=rollout_id)))


def _packed(steps: Sequence[ModelStep], secrets: Sequence[str]) -> bytes:
    """Equal messages and tools are the same objects here, since the gateway shares them."""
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
    return zlib.compress(json.dumps(_masked(plain, secrets, _LONGEST_TEXT)).encode(), 1)


def _masked(value: Any, secrets: Sequence[str], longest: int | None = None) -> Any:
    """Mask every string in a JSON value, also where it holds a secret as escaped JSON."""
    forms = {form for secret in secrets for form in (secret, json.dumps(secret)[1:-1])}

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            text = storable(mask(item, forms))
            return shorten(text, longest) if longest else text
        if isinstance(item, dict):
            return {walk(key): walk(each) for key, each in item.items()}
        if isinstance(item, list):
            return [walk(each) for each in item]
        return mask(str(item), forms) if str(item) in forms else item

    return walk(value)
