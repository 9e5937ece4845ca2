"""Stores findings as issues, so that finding them again adds nothing. No issue changes state."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from app.domain.agents import Agent
from app.domain.issues.models import DIAGNOSIS, Issue, IssueSize, Occurrence, Severity
from app.domain.traces import Selector, Trace, cite, lock_evidence

_MOST_SPANS = 10
# An issue can show in thousands of traces. Only its first so many are kept from deletion.
_MOST_CITED = 20


@dataclass(frozen=True)
class FoundOccurrence:
    """The spans of one trace that show a finding."""

    trace: Trace
    agent: Agent | None
    span_ids: list[str]
    detail: str


@dataclass(frozen=True)
class IssueIdentity:
    """What makes two findings one issue."""

    agent_id: UUID | None
    kind: str
    signature: str


@dataclass(frozen=True)
class Finding:
    """A fault that was found in one assessment, with the traces that show it."""

    title: str
    severity: Severity
    occurrences: list[FoundOccurrence]
    threshold: float | None = None
    size: IssueSize | None = None


@dataclass
class RecordedIssues:
    """The issues that were found, and how much of that was new."""

    issue_ids: list[UUID]
    new_issue_ids: list[UUID]
    new_occurrences: int = 0


class IssueRecorder:
    """Stores findings. It locks the project's evidence, so assessments record in turn."""

    def __init__(self, session: Session, project_id: UUID) -> None:
        lock_evidence(session, project_id)
        self._session, self._project_id = session, project_id
        self.recorded = RecordedIssues([], [])

    def record_all(self, findings: Mapping[IssueIdentity, Finding]) -> None:
        """Store each finding under its known issue, or under a new one."""
        stored = self._session.scalars(select(Issue).where(Issue.project_id == self._project_id))
        known = {
            IssueIdentity(issue.agent_id, issue.kind, issue.signature): issue for issue in stored
        }
        unclaimed: dict[tuple[str, str], list[Issue]] = defaultdict(list)
        for identity, issue in known.items():
            if identity not in findings:
                unclaimed[identity.kind, identity.signature].append(issue)
        for identity, finding in findings.items():
            alike = unclaimed[identity.kind, identity.signature]
            found = known.get(identity) or self._reassigned(alike, identity, finding)
            issue = found or self.open(identity, finding)
            issue.threshold = finding.threshold
            issue.resize(finding.size)
            self.add_occurrences(issue, finding.occurrences)

    def open(self, identity: IssueIdentity, finding: Finding) -> Issue:
        """Add a new issue."""
        issue = Issue(project_id=self._project_id, title=finding.title, **vars(identity))
        issue.severity = finding.severity
        self._session.add(issue)
        self._session.flush()
        self.recorded.new_issue_ids.append(issue.id)
        return issue

    def add_occurrences(self, issue: Issue, occurrences: list[FoundOccurrence]) -> None:
        """Store an issue's occurrences, and cite the traces of its first ones."""
        self.recorded.issue_ids.append(issue.id)
        trace_ids = [found.trace.trace_id for found in occurrences]
        present = select(Trace.trace_id).filter_by(project_id=self._project_id)
        existing = set(self._session.scalars(present.where(Trace.trace_id.in_(trace_ids))))
        stored = {each.trace_id: each for each in self._occurrences(issue, trace_ids)}
        count = self._session.scalar(select(func.count()).where(Occurrence.issue_id == issue.id))
        new = [each for each in trace_ids if each in existing and each not in stored]
        cite(self._session, self._project_id, issue, new[: max(_MOST_CITED - (count or 0), 0)])
        for found in occurrences:
            trace = found.trace
            if trace.trace_id not in existing:
                continue
            occurrence = stored.get(trace.trace_id)
            if occurrence is None:
                occurrence = Occurrence(issue_id=issue.id, trace_id=trace.trace_id)
                self._session.add(occurrence)
                self.recorded.new_occurrences += 1
            elif occurrence.digest == trace.digest:
                continue
            occurrence.digest, occurrence.occurred_at = trace.digest, trace.dated_at
            occurrence.span_ids = list(dict.fromkeys(found.span_ids))[:_MOST_SPANS]
            occurrence.detail, occurrence.withdrawn = found.detail, False
            selector = found.agent.effective_selector if found.agent else Selector()
            occurrence.environment = selector.value("environment", trace)
            occurrence.release = selector.value("release", trace)

    def withdraw_outdated(self, examined: Iterable[Trace]) -> None:
        """Withdraw the occurrences that changed traces no longer show. Call it last."""
        digests = {trace.trace_id: trace.digest for trace in examined}
        outdated = (
            select(Occurrence, Trace.digest)
            .join(Issue)
            .join(Trace, Trace.trace_id == Occurrence.trace_id)
            .where(Issue.project_id == self._project_id, Trace.project_id == self._project_id)
            .where(Issue.kind != DIAGNOSIS, Occurrence.trace_id.in_(digests))
            .where(Occurrence.digest != Trace.digest)
        )
        for occurrence, current in self._session.execute(outdated):
            if digests[occurrence.trace_id] == current:
                occurrence.withdrawn = True

    def _reassigned(
        self, alike: list[Issue], identity: IssueIdentity, finding: Finding
    ) -> Issue | None:
        """Return the issue of these traces from when they were another agent's, and move it."""
        trace_ids = [found.trace.trace_id for found in finding.occurrences]
        for issue in alike:
            if self._occurrences(issue, trace_ids):
                alike.remove(issue)
                issue.agent_id = identity.agent_id or issue.agent_id
                return issue
        return None

    def _occurrences(self, issue: Issue, trace_ids: list[str]) -> list[Occurrence]:
        among = Occurrence.issue_id == issue.id, Occurrence.trace_id.in_(trace_ids)
        return list(self._session.scalars(select(Occurrence).where(*among)))


def drop_deleted_occurrences(session: Session, project_id: UUID) -> None:
    """Remove the occurrences whose traces were deleted. Their details quote those traces."""
    issues = select(Issue.id).filter_by(project_id=project_id)
    is_kept = exists().where(Trace.project_id == project_id, Trace.trace_id == Occurrence.trace_id)
    session.connection().execute(
        delete(Occurrence).where(Occurrence.issue_id.in_(issues), ~is_kept)
    )
