"""Applies the rules to the chosen traces, and groups what they find."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.issues.grouping import GroupedTrace, in_sample_order
from app.domain.issues.models import Issue, IssueSize, SizeBasis
from app.domain.issues.recording import (
    Finding,
    FoundOccurrence,
    IssueIdentity,
    IssueRecorder,
    RecordedIssues,
)
from app.domain.issues.reviews import Opinion, opinion_by_rule, store_opinions
from app.domain.issues.rules import (
    LATENCY,
    RULES,
    TOKENS,
    Rule,
    RuleMatch,
    Thresholds,
    thresholds_of,
)
from app.domain.issues.runs import Run
from app.domain.issues.selection import TraceOwners, choose_traces
from app.domain.issues.trace_records import TraceRecords
from app.domain.secrets import CustomerText, CustomerWords
from app.domain.tasks import AssessInput
from app.domain.traces import Trace, kinds_from_terms, request_terms

# Of one rule in one trace. More would be messages that no signature can group.
_MOST_MATCHES = 10
_LONGEST_TEXT = 300
_LONGEST_FAILURE = 120


class Examination:
    """One pass of the rules over an assessment's traces.

    It needs a session to begin and to record, and none while it reads the runs.
    """

    def __init__(self, session: Session, asked: AssessInput) -> None:
        self._project_id = asked.project_id
        self._owners = TraceOwners(agents_of(session, asked.project_id))
        self._peers: dict[Agent | None, list[Trace]] = defaultdict(list)
        self._owner_of: dict[str, Agent | None] = {}
        self._notes: list[str] = []
        self._is_hand_picked = bool(asked.trace_ids)
        self._choose(session, asked)
        issues = session.scalars(select(Issue).filter_by(project_id=asked.project_id)).all()
        self._thresholds = {
            agent: {**_earlier_ceilings(issues, agent), **thresholds_of(traces, asked.low_scores)}
            for agent, traces in self._peers.items()
        }
        self._peers.clear()
        self._with_rule = [issue for issue in issues if issue.review_rule]
        self._findings: dict[IssueIdentity, Finding] = {}
        self._opinions: list[Opinion | None] = []
        self.examined: list[Trace] = []
        # By agent id: the traces in which it acts. They are dictionaries to keep their order.
        self._traces_of: dict[UUID | None, dict[str, None]] = defaultdict(dict)
        self._terms: dict[str, tuple[str, ...]] = {}
        self._characters: dict[str, int] = {}
        self._without_content: Counter[str] = Counter()

    @property
    def trace_ids(self) -> list[str]:
        """The traces to examine, newest first."""
        return list(self._owner_of)

    def examine(self, run: Run) -> None:
        """Apply the rules, and the accepted review rules, to one run."""
        trace_id, conversation = run.trace.trace_id, run.conversation
        self.examined.append(run.trace)
        owner = self._owner_of[trace_id]
        acting = {step.agent for step in conversation.steps if step.agent}
        for agent in (owner, *(self._owners.of(run.trace, name) for name in sorted(acting))):
            if not (agent and agent.excluded):
                self._traces_of[agent.id if agent else None][trace_id] = None
        self._terms[trace_id] = request_terms(conversation)
        self._characters[trace_id] = TraceRecords(run, lambda _: "").characters
        if conversation.missing_content and conversation.steps:
            self._without_content[conversation.missing_content] += 1
        for kind, rule in RULES.items():
            for match in rule.matches_in(run, self._thresholds[owner])[:_MOST_MATCHES]:
                self._take(run, owner, kind, rule, match)
        concerned = [each.id if each else None for each in (owner, *self._owners.all_of(run.trace))]
        self._opinions += [
            opinion_by_rule(issue, issue.review_rule, run)
            for issue in self._with_rule
            if issue.review_rule and issue.agent_id in concerned
        ]

    def record(self, session: Session) -> RecordedIssues:
        """Store what was found."""
        recorder = IssueRecorder(session, self._project_id)
        recorder.record_all({key: self._sized(key, it) for key, it in self._findings.items()})
        recorder.withdraw_outdated(self.examined)
        # A person may have withdrawn or replaced a rule meanwhile.
        valid = {
            issue.id
            for issue in self._with_rule
            if Issue.get(session, issue.id).review_rule == issue.review_rule
        }
        opinions = [each for each in self._opinions if each and each.issue_id in valid]
        store_opinions(session, self._project_id, opinions)
        return recorder.recorded

    def grouped_traces(self) -> dict[str, list[GroupedTrace]]:
        """Return each agent's traces in the order to show them, by agent id or "" for no agent."""
        failures: dict[tuple[UUID | None, str], str] = {}
        # The rarest comes last, and stays.
        for identity, finding in sorted(self._findings.items(), key=_commonest_first):
            for found in finding.occurrences:
                failure = f"{identity.kind} {identity.signature}"[:_LONGEST_FAILURE]
                failures[identity.agent_id, found.trace.trace_id] = failure
        grouped = {}
        for agent_id, trace_ids in self._traces_of.items():
            kinds = kinds_from_terms([self._terms[trace_id] for trace_id in trace_ids])
            traces = [
                GroupedTrace(it, kind, failures.get((agent_id, it), ""), self._characters[it])
                for it, kind in zip(trace_ids, kinds, strict=True)
            ]
            grouped[str(agent_id or "")] = in_sample_order(traces)
        return grouped

    @property
    def notes(self) -> list[str]:
        """What was left out or could not be read, for the user."""
        return self._notes + [
            f"No messages were recorded in {counted(count, 'trace')}. {setting}"
            for setting, count in self._without_content.most_common(3)
        ]

    def _sized(self, identity: IssueIdentity, finding: Finding) -> Finding:
        count = len({found.trace.trace_id for found in finding.occurrences})
        size = IssueSize(
            SizeBasis.RULE, len(self._traces_of[identity.agent_id]), count, clock.now()
        )
        return replace(finding, size=None if self._is_hand_picked else size)

    def _choose(self, session: Session, asked: AssessInput) -> None:
        chosen = choose_traces(session, asked)
        self._notes += chosen.notes
        among = Trace.project_id == asked.project_id, Trace.trace_id.in_(chosen.trace_ids)
        newest_first = select(Trace).where(*among).order_by(Trace.dated_at.desc(), Trace.key)
        excluded = 0
        for trace in session.scalars(newest_first):
            owner = self._owners.of(trace)
            if owner and owner.excluded:
                excluded += 1
            else:
                self._owner_of[trace.trace_id] = owner
                self._peers[owner].append(trace)
        if excluded:
            self._notes.append(f"Left out {counted(excluded, 'trace')} of excluded agents.")
        if unowned := len(self._peers.get(None, ())):
            self._notes.append(f"No agent's selector takes {counted(unowned, 'trace')}.")

    def _take(self, run: Run, owner: Agent | None, kind: str, rule: Rule, match: RuleMatch) -> None:
        # After a handoff, a tool's error belongs to the agent that called it.
        acting = run.agent_of(match.spans[0]) if match.spans[0] is not run.root else None
        agent = (self._owners.of(run.trace, acting) if acting else None) or owner
        if agent and agent.excluded:
            return
        identity = IssueIdentity(agent.id if agent else None, kind, match.signature)
        self._traces_of[identity.agent_id][run.trace.trace_id] = None
        if (finding := self._findings.get(identity)) is None:
            title = run.masker.excerpt(match.title, _LONGEST_TEXT)
            # An error may repeat the user's input, and proposers read titles.
            said = CustomerText(run.conversation.user_turns)
            title = CustomerWords([said], identifiers=False).redact(title)
            finding = self._findings[identity] = Finding(title, rule.severity, [], match.threshold)
        detail = run.masker.excerpt(match.detail, _LONGEST_TEXT)
        span_ids = [span.span_id for span in match.spans]
        finding.occurrences.append(FoundOccurrence(run.trace, agent, span_ids, detail))


def _commonest_first(entry: tuple[IssueIdentity, Finding]) -> int:
    return -len(entry[1].occurrences)


def _earlier_ceilings(issues: Sequence[Issue], agent: Agent | None) -> Thresholds:
    """Return the thresholds of known outliers, for when too few runs are read to find any."""
    return {
        (issue.kind, issue.signature): issue.threshold
        for issue in issues
        if issue.kind in (LATENCY, TOKENS)
        and issue.agent_id == (agent.id if agent else None)
        and issue.threshold is not None
    }
