"""Stores the brain's findings. Its wording varies, so they are also matched by what they cite."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.text import digest, normalise, storable
from app.domain.agents import Agent
from app.domain.issues.briefing import Briefing
from app.domain.issues.diagnoses import Diagnosis, DiagnosisReply
from app.domain.issues.models import DIAGNOSIS, Issue, Occurrence, Reviewer
from app.domain.issues.recording import Finding, IssueIdentity, Recorded, Recorder, Sighting
from app.domain.issues.reviews import Opinion, store_opinions
from app.domain.traces import cite

_LINES_AROUND = 3


@dataclass(frozen=True)
class Consultation:
    project_id: UUID
    agent: Agent | None
    model: str
    revision: str | None
    briefing: Briefing

    def record(self, session: Session, reading: DiagnosisReply) -> Recorded:
        recorder = Recorder(session, self.project_id)
        taken: set[UUID] = set()
        for diagnosis in reading.diagnoses:
            issue = self._issue_for(session, recorder, diagnosis, taken)
            taken.add(issue.id)
            if diagnosis.known or issue.diagnosis is None:
                issue.diagnosis = self._as_stored(diagnosis)
            by_trace: dict[str, list[str]] = {}
            for trace_id, span_id in diagnosis.spans:
                by_trace.setdefault(trace_id, []).append(span_id)
            # A rule's count of traces is measured, so the brain adds nothing to it.
            if issue.kind == DIAGNOSIS:
                sightings = [
                    Sighting(self.briefing.traces[trace_id], self.agent, spans, diagnosis.title)
                    for trace_id, spans in by_trace.items()
                ]
                recorder.add_occurrences(issue, sightings)
            cite(session, self.project_id, issue, by_trace)
        opinions = [
            Opinion(issue.id, self.briefing.traces[trace_id], recurs, Reviewer.BRAIN, self.model)
            for issue, trace_id, recurs in reading.reviews
        ]
        store_opinions(session, self.project_id, opinions)
        return recorder.recorded

    def _issue_for(
        self, session: Session, recorder: Recorder, diagnosis: Diagnosis, taken: set[UUID]
    ) -> Issue:
        """Two findings of one reply are two faults, also where they cite the same place."""
        if diagnosis.known:
            return Issue.get(session, diagnosis.known.id)
        agent_id = self.agent.id if self.agent else None
        signature = digest(normalise(diagnosis.title))
        earlier = select(Issue).filter_by(project_id=self.project_id, kind=DIAGNOSIS)
        issues = session.scalars(earlier.order_by(Issue.position)).all()
        own = [issue for issue in issues if issue.agent_id == agent_id]
        among = (
            select(Occurrence)
            .join(Issue)
            .where(Issue.project_id == self.project_id, Issue.kind == DIAGNOSIS)
            .where(Occurrence.trace_id.in_({trace_id for trace_id, _ in diagnosis.spans}))
        )
        same_span = {
            each.issue_id
            for each in session.scalars(among)
            if any((each.trace_id, span_id) in diagnosis.spans for span_id in each.span_ids)
        }
        matches = [
            *(issue for issue in own if issue.signature == signature),
            *(issue for issue in issues if issue.id in same_span - taken),
            *(issue for issue in own if issue.id not in taken and _same_line(issue, diagnosis)),
        ]
        finding = Finding(diagnosis.title, diagnosis.severity, [])
        return (
            matches[0]
            if matches
            else recorder.open(IssueIdentity(agent_id, DIAGNOSIS, signature), finding)
        )

    def _as_stored(self, diagnosis: Diagnosis) -> Json:
        return {
            "model": self.model,
            "cause": diagnosis.cause,
            "suggestion": diagnosis.suggestion,
            "spans": [{"trace_id": trace, "span_id": span} for trace, span in diagnosis.spans],
            "code": [self._cited_line(path, line) for path, line in diagnosis.lines],
        }

    def _cited_line(self, path: str, line: int) -> Json:
        around = range(line - _LINES_AROUND, line + _LINES_AROUND + 1)
        shown = {number: self.briefing.lines.get((path, number)) for number in around}
        excerpt = [{"line": at, "text": text} for at, text in shown.items() if text is not None]
        return {"path": path, "line": line, "revision": self.revision, "excerpt": storable(excerpt)}


def _same_line(issue: Issue, diagnosis: Diagnosis) -> bool:
    """Many faults lead back to one prompt, so a line decides only where spans cannot."""
    earlier = issue.diagnosis or {}
    lines = {(each["path"], each["line"]) for each in earlier.get("code", ())}
    return not (diagnosis.spans and earlier.get("spans")) and not lines.isdisjoint(diagnosis.lines)
