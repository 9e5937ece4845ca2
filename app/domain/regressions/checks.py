"""The regression checks that guard an agent."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.regressions.models import RegressionCheck

# Every file of a check starts so, and no edit may write such a file.
CHECK_PREFIX = "ratchet_check"


@dataclass(frozen=True)
class FrozenCheck:
    id: str
    title: str
    command: str
    files: dict[str, str]
    runs: int = 1


def checks_of(session: Session, agent_id: UUID) -> list[FrozenCheck]:
    """Also those that Fix could not repair: they guard once a person has."""
    in_force = select(RegressionCheck).where(
        RegressionCheck.agent_id == agent_id, RegressionCheck.retired_at.is_(None)
    )
    return [
        FrozenCheck(str(check.id), check.title, check.command, check.files, check.runs)
        for check in session.scalars(in_force.order_by(RegressionCheck.position))
    ]


def retire(session: Session, check_id: UUID, person: str, note: str | None) -> RegressionCheck:
    """Retiring it again changes nothing."""
    check = RegressionCheck.get(session, check_id, lock=True)
    if check.retired_at is None:
        check.retired_at, check.retired_by, check.retirement_note = clock.now(), person, note
    return check
