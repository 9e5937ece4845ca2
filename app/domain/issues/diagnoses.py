"""Reads the brain's findings, checks their citations, and stores them as issues."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.conversations import object_at, objects
from app.core.database import Json
from app.core.text import digest, normalise, one_line, storable
from app.domain.agents import Agent
from app.domain.issues.briefing import Briefing
from app.domain.issues.models import (
    DIAGNOSIS,
    CitedLine,
    CitedSpan,
    Diagnosis,
    ExcerptLine,
    Issue,
    Occurrence,
    Reviewer,
    Severity,
    TracePattern,
)
from app.domain.issues.recording import (
    Finding,
    FoundOccurrence,
    IssueIdentity,
    IssueRecorder,
    RecordedIssues,
)
from app.domain.issues.reviews import Opinion, store_opinions
from app.domain.secrets import CustomerWords, Masker
from app.domain.traces import cite
from app.integrations.brains import BrainReply

_MOST_FINDINGS = 10
_MOST_CITATIONS = 50
_OBJECT_START = re.compile(r'\{\s*"(?:findings|reviews)"')
_LINES_AROUND = 3


class UnusableDiagnosis(Exception):
    """A reply that cannot be read. Its text completes "The brain's reply …"."""


@dataclass(frozen=True)
class BrainFinding:
    """A fault that the brain reported, whose citations exist."""

    known: Issue | None
    title: str
    cause: str | None
    suggestion: str | None
    severity: Severity
    spans: list[tuple[str, str]]
    lines: list[tuple[str, int]]
    pattern: TracePattern | None


@dataclass
class DiagnosisReply:
    """What can be used of one reply of the brain."""

    diagnoses: list[BrainFinding] = field(default_factory=list)
    dropped: int = 0
    # Each is an issue, a trace's id, and whether the issue shows in it.
    reviews: list[tuple[Issue, str, bool]] = field(default_factory=list)


def read_diagnoses(reply: BrainReply, briefing: Briefing, masker: Masker) -> DiagnosisReply:
    """Return a reply's findings and reviews, without those that cite what it was not shown."""
    if reply.cut_off:
        raise UnusableDiagnosis("was cut off")
    answer = _json_in(reply.answer)
    findings = _listed(answer.get("findings"))
    words = CustomerWords(briefing.said)
    checked = [_diagnosis(each, briefing, masker, words) for each in findings[:_MOST_FINDINGS]]
    parsed = DiagnosisReply([each for each in checked if each])
    parsed.dropped = len(checked) - len(parsed.diagnoses)
    for review in _listed(answer.get("reviews")):
        with suppress(KeyError, TypeError):
            issue, trace_id, recurs = (
                briefing.issues[review["issue"]],
                review["trace"],
                review["recurs"],
            )
            # What it did not see, it cannot clear.
            seen = briefing.traces if recurs else briefing.whole
            if isinstance(recurs, bool) and trace_id in seen:
                parsed.reviews.append((issue, trace_id, recurs))
    return parsed


@dataclass(frozen=True)
class BrainReview:
    """Whether the brain found an issue in a trace, and in which span."""

    issue: Issue
    trace_id: str
    shows: bool
    span_id: str | None


def read_reviews(reply: BrainReply, briefing: Briefing) -> list[BrainReview]:
    """Return the reviews of the traces that were shown whole. Raises UnusableDiagnosis.

    Of a trace shown in part, only a yes could count, and that would bias a share.
    """
    if reply.cut_off:
        raise UnusableDiagnosis("was cut off")
    reviews = []
    for review in objects(_json_in(reply.answer).get("reviews")):
        trace_id, shows = str(review.get("trace")), review.get("shows")
        if trace_id not in briefing.whole or not isinstance(shows, dict | list):
            continue
        for label, issue in briefing.issues.items():
            span_id = str(object_at(shows).get(label))
            cited = span_id if (trace_id, span_id) in briefing.spans else None
            is_shown = label in shows and object_at(shows).get(label, True) not in (None, False)
            if label not in _listed(review.get("unsure")):
                reviews.append(BrainReview(issue, trace_id, is_shown, cited))
    return reviews


def _json_in(answer: str) -> Json:
    """Return the JSON object in an answer, which may have a code fence or words around it."""
    if start := _OBJECT_START.search(answer):
        with suppress(ValueError, RecursionError):
            found: Json = json.JSONDecoder(strict=False).raw_decode(answer, start.start())[0]
            if isinstance(found.get("findings", []), list):
                return found
    raise UnusableDiagnosis("was not the JSON that was asked for")


def _diagnosis(
    finding: Any, briefing: Briefing, masker: Masker, words: CustomerWords
) -> BrainFinding | None:
    def text(key: str, limit: int) -> str | None:
        value = finding.get(key)
        if not isinstance(value, str):
            return None
        return words.redact(masker.excerpt(storable(value.strip()), limit))

    try:
        spans = [(str(each["trace"]), str(each["span"])) for each in _listed(finding.get("spans"))]
        lines = [(str(each["path"]), int(each["line"])) for each in _listed(finding.get("code"))]
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        return None
    title = one_line(text("title", 200) or "")
    exist = briefing.spans.issuperset(spans) and briefing.lines.keys() >= set(lines)
    if not (title and (spans or lines) and exist):
        return None
    severity = (text("severity", 10) or "").lower()
    return BrainFinding(
        briefing.issues.get(text("issue", 10) or ""),
        title,
        text("cause", 2000),
        text("suggestion", 2000),
        Severity(severity) if severity in list(Severity) else Severity.MEDIUM,
        list(dict.fromkeys(spans))[:_MOST_CITATIONS],
        list(dict.fromkeys(lines))[:_MOST_CITATIONS],
        _pattern(finding.get("pattern")),
    )


def _pattern(given: Any) -> TracePattern | None:
    """Return a pattern, or None unless all its conditions are known ones."""
    conditions = {key: _listed(it) for key, it in object_at(given).items() if it}
    texts = [text for listed in conditions.values() for text in listed]
    is_known = conditions.keys() <= {condition.name for condition in fields(TracePattern)}
    is_plain = all(isinstance(text, str) and 0 < len(text) <= 200 for text in texts)
    is_usable = is_known and is_plain and 0 < len(texts) <= _MOST_CITATIONS
    return TracePattern(**storable(conditions)) if is_usable else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


@dataclass(frozen=True)
class DiagnosisRecorder:
    """Stores the brain's findings. Its wording varies, so they are also matched by citation."""

    project_id: UUID
    agent: Agent | None
    model: str
    revision: str | None
    briefing: Briefing

    def record(self, session: Session, parsed: DiagnosisReply) -> RecordedIssues:
        """Store a reply's findings and reviews."""
        recorder = IssueRecorder(session, self.project_id)
        taken: set[UUID] = set()
        for diagnosis in parsed.diagnoses:
            issue = self._issue_for(session, recorder, diagnosis, taken)
            taken.add(issue.id)
            if diagnosis.known or issue.diagnosis is None:
                earlier = issue.diagnosis.pattern if issue.diagnosis else None
                pattern = diagnosis.pattern or earlier
                issue.diagnosis = self._as_stored(replace(diagnosis, pattern=pattern))
            by_trace: dict[str, list[str]] = {}
            for trace_id, span_id in diagnosis.spans:
                by_trace.setdefault(trace_id, []).append(span_id)
            # A rule's count of traces is measured, so the brain adds nothing to it.
            if issue.kind == DIAGNOSIS:
                occurrences = [
                    FoundOccurrence(
                        self.briefing.traces[trace_id], self.agent, spans, diagnosis.title
                    )
                    for trace_id, spans in by_trace.items()
                ]
                recorder.add_occurrences(issue, occurrences)
            cite(session, self.project_id, issue, by_trace)
        opinions = [
            Opinion(issue.id, self.briefing.traces[trace_id], recurs, Reviewer.BRAIN, self.model)
            for issue, trace_id, recurs in parsed.reviews
        ]
        store_opinions(session, self.project_id, opinions)
        return recorder.recorded

    def _issue_for(
        self, session: Session, recorder: IssueRecorder, diagnosis: BrainFinding, taken: set[UUID]
    ) -> Issue:
        """Return a finding's issue. Two findings of one reply never share one by citation."""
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

    def _as_stored(self, diagnosis: BrainFinding) -> Diagnosis:
        spans = [CitedSpan(*span) for span in diagnosis.spans]
        code = [self._cited_line(*line) for line in diagnosis.lines]
        return Diagnosis(
            self.model, diagnosis.cause, diagnosis.suggestion, spans, code, diagnosis.pattern
        )

    def _cited_line(self, path: str, line: int) -> CitedLine:
        around = range(line - _LINES_AROUND, line + _LINES_AROUND + 1)
        shown = {number: self.briefing.lines.get((path, number)) for number in around}
        excerpt = [
            ExcerptLine(at, storable(text)) for at, text in shown.items() if text is not None
        ]
        return CitedLine(path, line, self.revision, excerpt)


def _same_line(issue: Issue, diagnosis: BrainFinding) -> bool:
    """Return whether both cite one line of code, and not both cite spans.

    Many faults lead back to one prompt, so a line decides only where spans cannot.
    """
    earlier = issue.diagnosis
    if earlier is None or (diagnosis.spans and earlier.spans):
        return False
    return any((each.path, each.line) in diagnosis.lines for each in earlier.code)
