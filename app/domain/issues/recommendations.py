"""What to do next, the most pressing first, each with the request that does it."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.issues.models import DIAGNOSIS, Issue, IssueState, Severity
from app.domain.issues.rules import RULES, Remedy
from app.domain.issues.summaries import RECENT, IssueSummary, summarise_issues

_WEIGHTS = {Severity.HIGH: 9, Severity.MEDIUM: 3, Severity.LOW: 1}


@dataclass(frozen=True)
class RecommendedRequest:
    """The HTTP request that carries out a recommendation."""

    method: str
    path: str
    body: dict[str, str]


@dataclass(frozen=True)
class Recommendation:
    """A Go or a Fix that is worth starting, and why."""

    remedy: Remedy
    agent: Agent | None
    title: str
    reason: str
    issue_ids: list[UUID]
    # Why the request would not work today. None when it would.
    obstacle: str | None

    @property
    def available(self) -> bool:
        """Whether its request would work today."""
        return self.obstacle is None

    @property
    def action(self) -> str:
        """The operation that it recommends."""
        return "fix" if self.remedy is Remedy.FIX else "go"

    @property
    def request(self) -> RecommendedRequest | None:
        """The HTTP request that starts it, or None without an agent."""
        if self.agent is None:
            return None
        is_fix = self.remedy is Remedy.FIX
        body = {"issue_id": str(self.issue_ids[0])} if is_fix else {"goal": self.remedy.value}
        return RecommendedRequest("POST", f"/api/agents/{self.agent.id}/{self.action}", body)


def recommend(session: Session, project_id: UUID) -> list[Recommendation]:
    """Return a project's recommendations, the most pressing first."""
    issues = select(Issue).where(Issue.project_id == project_id, Issue.state != IssueState.IGNORED)
    # One Go serves all issues of its agent and goal. A Fix serves one.
    groups: dict[tuple[Remedy, Agent | None, UUID | None], list[IssueSummary]] = defaultdict(list)
    for each in summarise_issues(session, session.scalars(issues.order_by(Issue.position)).all()):
        remedy = Remedy.FIX if each.issue.kind == DIAGNOSIS else RULES[each.issue.kind].remedy
        if remedy and _traces(each) and (each.agent is None or each.agent.active):
            groups[remedy, each.agent, each.issue.id if remedy is Remedy.FIX else None].append(each)
    ranked = sorted(groups.items(), key=lambda pair: _urgency(pair[1]), reverse=True)
    found = [_for_issues(remedy, agent, group) for (remedy, agent, _), group in ranked]
    for agent in agents_of(session, project_id):
        has_cases = agent.active and agent.declared.cases
        if has_cases and (Remedy.QUALITY, agent, None) not in groups:
            reason = "It has cases, so a change can be measured and verified."
            obstacle = _obstacle(agent)
            title = _go_title(Remedy.QUALITY, agent)
            found.append(Recommendation(Remedy.QUALITY, agent, title, reason, [], obstacle))
    return found


def _traces(each: IssueSummary) -> int:
    """Return how many traces count for an issue. A diagnosis that cites only code counts as one."""
    if each.issue.state is IssueState.CLOSED:
        return each.recurrence_count
    estimated = each.issue.size.count if each.issue.size else 0
    return max(each.occurrence_count, estimated) or int(each.issue.kind == DIAGNOSIS)


def _urgency(group: list[IssueSummary]) -> tuple[float, int]:
    weighted = [(_WEIGHTS[each.issue.severity], each) for each in group]
    # The traces that an estimate adds are taken to be as recent as the known ones.
    recent = sum(
        weight
        * min(
            each.recent_count * max(_traces(each) / (each.occurrence_count or 1), 1), _traces(each)
        )
        for weight, each in weighted
    )
    return recent, sum(weight * _traces(each) for weight, each in weighted)


def _for_issues(remedy: Remedy, agent: Agent | None, group: list[IssueSummary]) -> Recommendation:
    if remedy is Remedy.FIX:
        title, reason = f"Fix: {group[0].issue.title}", _evidence(group[0])
        reason = f"In {agent.name}. {reason}" if agent else reason
    else:
        title = _go_title(remedy, agent)
        reason = " ".join(f"{each.issue.title}. {_evidence(each)}" for each in group)
    issue_ids = [each.issue.id for each in group]
    return Recommendation(remedy, agent, title, reason, issue_ids, _obstacle(agent))


def _go_title(goal: Remedy, agent: Agent | None) -> str:
    return f"Go: improve the {goal} of {agent.name if agent else 'the agent'}"


def _evidence(each: IssueSummary) -> str:
    severity = f"{each.issue.severity.capitalize()} severity"
    if each.recurrence_count:
        return f"{severity}, and back in {counted(each.recurrence_count, 'trace')} since closing."
    seen = f"{counted(each.occurrence_count, 'trace')}" if each.occurrence_count else "the code"
    if each.recent_count < each.occurrence_count:
        seen += f", {each.recent_count:,} of them from the past {RECENT.days} days"
    return f"{severity}, seen {'by the model ' if each.issue.kind == DIAGNOSIS else ''}in {seen}."


def _obstacle(agent: Agent | None) -> str | None:
    if agent is None:
        return "No agent's selector takes these traces. Give one a selector, and assess again."
    if not agent.owned_paths:
        return f"{agent.name} owns no paths in a project's code, so nothing can be changed."
    return None
