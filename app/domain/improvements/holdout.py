"""Counts looks at a holdout, so that pressing Go again cannot buy a win."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.agents.models import Agent
from app.domain.evaluation.models import Case
from app.domain.improvements.models import HoldoutUse


def count_use(session: Session, agent_id: UUID, task_id: UUID, cases: Sequence[Case]) -> int:
    """Which look this is. It is the first again once half of the cases or more are fresh."""
    Agent.get(session, agent_id, lock=True)
    current = {case.fingerprint for case in cases}
    earlier = session.scalars(
        select(HoldoutUse.fingerprints).where(HoldoutUse.agent_id == agent_id)
    )
    overlaps = [shared for seen in earlier if (shared := current.intersection(seen))]
    is_reused = len(set().union(*overlaps)) > len(current) / 2
    use = 1 + len(overlaps) if is_reused else 1
    session.add(
        HoldoutUse(agent_id=agent_id, task_id=task_id, use=use, fingerprints=sorted(current))
    )
    return use
