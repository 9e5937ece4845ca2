"""The part of an assessment in which the brain reviews more traces for the issues that it found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.agents import Agent
from app.domain.issues import (
    DIAGNOSIS,
    UNRESOLVED,
    Briefer,
    FoundOccurrence,
    GroupedTrace,
    Issue,
    IssueEvidence,
    IssueRecorder,
    Occurrence,
    Opinion,
    RecordedIssues,
    Reviewer,
    UnusableDiagnosis,
    in_batches,
    likely_traces,
    read_reviews,
    read_runs,
    shuffled,
    store_opinions,
)
from app.domain.secrets import Masker
from app.domain.tasks import AssessInput, MeteredBrain, TaskRun
from app.domain.traces import Trace

_MOST_ISSUES = 20
_MOST_SAMPLED = 150
_TRACES_A_CALL = 25
_CHARACTERS, _LEAST_CHARACTERS = 96_000, 10_000
# The rest of a prompt holds the issues and the agent's instructions.
_SHARE_OF_TRACES = 0.75
# The other calls review traces in which an issue is likely.
_SHARE_OF_RANDOM_CALLS = 0.7


@dataclass(frozen=True)
class _Known:
    issue_id: UUID
    cited: list[str]
    matching: list[str]


@dataclass(frozen=True)
class _MatchStep:
    issues: list[_Known]


@dataclass(frozen=True)
class _Reviewed:
    issue_id: UUID
    trace_id: str
    shows: bool
    span_id: str | None


@dataclass(frozen=True)
class _ReviewStep:
    reviews: list[_Reviewed] = field(default_factory=list)


@dataclass
class Sizer:
    """Sizes the brain's open issues of one agent, within a number of calls."""

    task: TaskRun[AssessInput]
    brain: MeteredBrain
    model: str
    masker: Masker
    # Or "" for the traces of no agent.
    agent_id: str
    traces: list[GroupedTrace]
    _evidence: dict[UUID, IssueEvidence] = field(default_factory=dict)
    _spans: dict[tuple[UUID, str], str] = field(default_factory=dict)

    def size(self, calls: int, recorded: list[RecordedIssues]) -> None:
        """Review traces, and add what was stored to `recorded`, also if the brain then fails."""
        found = self.task.step(f"match {self.agent_id}", self._match, _MatchStep).issues
        self._evidence = {
            each.issue_id: IssueEvidence(set(each.cited), set(each.matching)) for each in found
        }
        for stage in self._reviews(calls) if found else ():
            recorded.append(self.task.step(f"size {stage}", self._record, RecordedIssues))

    def _reviews(self, calls: int) -> Iterator[str]:
        """Have traces reviewed, and yield a name each time that there is something to store."""
        room = int(self._characters * _SHARE_OF_TRACES)
        sample = shuffled(self.traces)[:_MOST_SAMPLED]
        random_calls = max(round(calls * _SHARE_OF_RANDOM_CALLS), 1)
        batches = in_batches(sample, room, _TRACES_A_CALL, random_calls)
        for done in range(calls):
            if not (is_random := done < len(batches)):
                likely = likely_traces(self.traces, list(self._evidence.values()))
                if not likely:
                    return
            batch = batches[done] if is_random else in_batches(likely, room, _TRACES_A_CALL, 1)[0]
            self.task.report("Sizing the issues", done, calls)
            work = partial(self._review, batch, is_random)
            reviews = self.task.step(f"review {self.agent_id} {done}", work, _ReviewStep).reviews
            for each in reviews:
                evidence = self._evidence[each.issue_id]
                (evidence.sampled if is_random else evidence.chosen)[each.trace_id] = each.shows
                if each.span_id:
                    self._spans[each.issue_id, each.trace_id] = each.span_id
            if done + 1 >= len(batches):
                yield f"{self.agent_id} {done}"
                if not reviews:
                    return

    @property
    def _characters(self) -> int:
        return self.brain.profile.room(_CHARACTERS, _LEAST_CHARACTERS)

    def _issues(self, session: Session) -> list[Issue]:
        among = select(Issue).where(Issue.id.in_(self._evidence)).order_by(Issue.position)
        return list(session.scalars(among))

    def _match(self, _: Session) -> _MatchStep:
        """Find each issue's known traces, and apply its pattern to all traces."""
        project_id, trace_ids = self.task.input.project_id, [it.trace_id for it in self.traces]
        own = select(Issue).filter_by(
            project_id=project_id,
            agent_id=UUID(self.agent_id) if self.agent_id else None,
            kind=DIAGNOSIS,
        )
        own = own.where(UNRESOLVED)
        shown = select(Occurrence.trace_id).where(Occurrence.trace_id.in_(trace_ids))
        with transaction() as session:
            newest = session.scalars(own.order_by(Issue.position.desc()).limit(_MOST_ISSUES)).all()
            known = {
                issue: _Known(issue.id, [*session.scalars(shown.filter_by(issue_id=issue.id))], [])
                for issue in reversed(newest)
                if issue.diagnosis and issue.diagnosis.spans
            }
        patterns = [
            (issue.diagnosis.pattern, each.matching)
            for issue, each in known.items()
            if issue.diagnosis and issue.diagnosis.pattern
        ]
        for done, run in enumerate(read_runs(project_id, trace_ids * bool(patterns), self.masker)):
            self.task.report("Counting the issues' traces", done, len(trace_ids))
            for pattern, matching in patterns:
                if pattern.matches(run.conversation):
                    matching.append(run.trace.trace_id)
        return _MatchStep(list(known.values()))

    def _review(self, batch: list[GroupedTrace], is_random: bool, session: Session) -> _ReviewStep:
        project_id = self.task.input.project_id
        with transaction() as reading:
            issues = self._issues(reading)
        trace_ids = [it.trace_id for it in sorted(batch, key=lambda it: it.characters)]
        runs = read_runs(project_id, trace_ids, self.masker)
        briefing = Briefer(self.masker, self._characters).for_review(issues, runs, len(batch))
        try:
            reviews = read_reviews(self.brain.ask(briefing.prompt), briefing)
        except UnusableDiagnosis:
            return _ReviewStep()
        if is_random:
            # Reviews can count toward a metric, which traces that were chosen as likely would bias.
            opinions = (
                Opinion(
                    it.issue.id, briefing.traces[it.trace_id], it.shows, Reviewer.BRAIN, self.model
                )
                for it in reviews
            )
            store_opinions(session, project_id, opinions)
        return _ReviewStep(
            [_Reviewed(it.issue.id, it.trace_id, it.shows, it.span_id) for it in reviews]
        )

    def _record(self, session: Session) -> RecordedIssues:
        project_id = self.task.input.project_id
        recorder = IssueRecorder(session, project_id)
        agent = Agent.get(session, self.agent_id) if self.agent_id else None
        for issue in self._issues(session):
            evidence = self._evidence[issue.id]
            reviews, new = evidence.reviews, evidence.showing - evidence.cited
            traces = select(Trace).where(Trace.project_id == project_id, Trace.trace_id.in_(new))
            occurrences = [
                FoundOccurrence(
                    trace,
                    agent,
                    list(
                        filter(
                            None,
                            [self._spans.get((issue.id, trace.trace_id)) or trace.root_span_id],
                        )
                    ),
                    "The model found it in this trace."
                    if trace.trace_id in reviews
                    else "It fits the pattern by which the model described the issue.",
                )
                for trace in session.scalars(traces)
            ]
            if evidence.showing:
                recorder.add_occurrences(issue, occurrences)
            issue.resize(evidence.size(len(self.traces)))
        return recorder.recorded
