"""Counts looks at a holdout, so that pressing Go again cannot buy a win."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.agents.models import Agent
from app.domain.evaluation.models import Case
from app.domain.improvements.models import HoldoutUse


def count_use(session: Session, agent_id: UUID, task_id: UUID, cases: Sequence[Case]) -> int:
    Agent.get(session, agent_id, lock=True)
    earlier = select(HoldoutUse).where(HoldoutUse.agent_id == agent_id)
    look = next_use(session.scalars(earlier.order_by(HoldoutUse.position)).all(), cases)
    look.agent_id, look.task_id = agent_id, task_id
    session.add(look)
    return look.use


def next_use(earlier: Sequence[HoldoutUse], cases: Sequence[Case]) -> HoldoutUse:
    """`earlier` are oldest first. The count starts again once half of the cases or more are fresh.

    The looks before such a start stay uncounted for as long as they cover no more than half.
    """
    current = {case.fingerprint for case in cases}
    seen, looks = set[str](), 0
    for look in earlier:
        if shared := current.intersection(look.fingerprints):
            starts_again = look.use == 1 and len(seen) <= len(current) / 2
            looks = 1 if starts_again else looks + 1
            seen |= shared
    use = looks + 1 if len(seen) > len(current) / 2 else 1
    return HoldoutUse(use=use, fingerprints=sorted(current))
