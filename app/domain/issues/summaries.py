"""Counts how often an issue was seen, and records what a person decided about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import exists, func, or_, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent
from app.domain.issues.models import Issue, IssueState, Occurrence
from app.domain.issues.rules import RULES

RECENT = timedelta(days=7)
# An older trace that is read late is no recurrence.
_RECURS = (Issue.state == IssueState.CLOSED) & (Occurrence.occurred_at > Issue.triaged_at)
# The issues that are open, or closed and seen again since.
UNRESOLVED = or_(
    Issue.state == IssueState.OPEN,
    exists().where(Occurrence.issue_id == Issue.id, ~Occurrence.withdrawn, _RECURS),
)


@dataclass(frozen=True)
class IssueSummary:
    """An issue with its counts. The issue's own fields read through."""

    issue: Issue
    agent: Agent | None
    occurrence_count: int
    recent_count: int
    # Runs that began after a person closed it.
    recurrence_count: int
    first_seen_at: datetime | None
    last_seen_at: datetime | None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.issue, name)

    @property
    def advice(self) -> str | None:
        """What its rule advises, or None for a diagnosis."""
        return RULES[self.issue.kind].advice if self.issue.kind in RULES else None


def summarise_issues(session: Session, issues: Sequence[Issue]) -> list[IssueSummary]:
    """Return each issue with its counts."""
    when = Occurrence.occurred_at
    figures = (
        select(
            Issue.id,
            Agent,
            func.count(when),
            func.count().filter(when >= clock.now() - RECENT),
            func.count().filter(_RECURS),
            func.min(when),
            func.max(when),
        )
        .select_from(Issue)
        .outerjoin(Agent, Agent.id == Issue.agent_id)
        .outerjoin(Occurrence, (Occurrence.issue_id == Issue.id) & ~Occurrence.withdrawn)
        .where(Issue.id.in_([issue.id for issue in issues]))
        .group_by(Issue.id, Agent.id)
    )
    by_id = {row[0]: row[1:] for row in session.execute(figures)}
    return [IssueSummary(issue, *by_id[issue.id]) for issue in issues]


def triage(
    session: Session, issue_id: UUID, state: IssueState, actor: str, note: str | None
) -> Issue:
    """Close, ignore or reopen an issue. Closing it again acknowledges a recurrence."""
    issue = Issue.get(session, issue_id, lock=True)
    if issue.state is state and not summarise_issues(session, [issue])[0].recurrence_count:
        raise Conflict(f"This issue is already {state}.")
    issue.state, issue.triage_note = state, note
    issue.triaged_by, issue.triaged_at = actor, clock.now()
    return issue


def require_own_issue(session: Session, agent: Agent, issue_id: UUID) -> None:
    """Refuse an issue of another agent or project."""
    issue = Issue.get(session, issue_id)
    if issue.project_id != agent.project_id:
        raise InvalidInput("That issue belongs to another project.")
    if issue.agent_id and issue.agent_id != agent.id:
        owner = Agent.get(session, issue.agent_id).name
        raise InvalidInput(f"That issue belongs to {owner}, and not to {agent.name}.")
