"""Applies the rules to the chosen traces, and groups what they find."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.issues.models import Issue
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
from app.domain.tasks import AssessInput
from app.domain.traces import Trace

# Of one rule in one trace. More would be messages that no signature can group.
_MOST_MATCHES = 10
_LONGEST_TEXT = 300


class Examination:
    """One pass of the rules over an assessment's traces.

    It needs a session to begin and to record, and none while it reads the runs.
    """

    def __init__(self, session: Session, asked: AssessInput) -> None:
        self._project_id = asked.project_id
        self._owners = TraceOwners(agents_of(session, asked.project_id))
        self._peers: dict[Agent | None, list[Trace]] = defaultdict(list)
        self._owner_of: dict[str, Agent | None] = {}
        self.notes: list[str] = []
        self._choose(session, asked)
        issues = session.scalars(select(Issue).filter_by(project_id=asked.project_id)).all()
        self._thresholds = {
            agent: {**_earlier_ceilings(issues, agent), **thresholds_of(traces, asked.low_scores)}
            for agent, traces in self._peers.items()
        }
        self._with_rule = [issue for issue in issues if issue.review_rule]
        self._findings: dict[IssueIdentity, Finding] = {}
        self._opinions: list[Opinion | None] = []
        self.examined: list[Trace] = []

    @property
    def trace_ids(self) -> list[str]:
        """The traces to examine, newest first."""
        return list(self._owner_of)

    def examine(self, run: Run) -> None:
        """Apply the rules, and the accepted review rules, to one run."""
        self.examined.append(run.trace)
        owner = self._owner_of[run.trace.trace_id]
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
        recorder.record_all(self._findings)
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

    def sample_traces(self) -> dict[str, list[str]]:
        """Return the traces to show the brain, by agent id, or "" for no agent.

        They alternate: one trace of each finding, one without any finding, and so on.
        """
        groups: dict[str, list[list[str]]] = defaultdict(list)
        for identity, finding in self._findings.items():
            trace_ids = [each.trace.trace_id for each in finding.occurrences]
            groups[str(identity.agent_id or "")].append(trace_ids)
        for agent, traces in self._peers.items():
            own = groups[str(agent.id) if agent else ""]
            flagged = set(chain(*own))
            own.append([trace.trace_id for trace in traces if trace.trace_id not in flagged])
        return {
            agent_id: list(dict.fromkeys(filter(None, chain(*zip_longest(*own)))))
            for agent_id, own in groups.items()
        }

    def _choose(self, session: Session, asked: AssessInput) -> None:
        chosen = choose_traces(session, asked)
        self.notes += chosen.notes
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
            self.notes.append(f"Left out {counted(excluded, 'trace')} of excluded agents.")
        if unowned := len(self._peers.get(None, ())):
            self.notes.append(f"No agent's selector takes {counted(unowned, 'trace')}.")

    def _take(self, run: Run, owner: Agent | None, kind: str, rule: Rule, match: RuleMatch) -> None:
        # After a handoff, a tool's error belongs to the agent that called it.
        acting = run.agent_of(match.spans[0]) if match.spans[0] is not run.root else None
        agent = (self._owners.of(run.trace, acting) if acting else None) or owner
        if agent and agent.excluded:
            return
        title, detail = (
            run.masker.excerpt(text, _LONGEST_TEXT) for text in (match.title, match.detail)
        )
        finding = self._findings.setdefault(
            IssueIdentity(agent.id if agent else None, kind, match.signature),
            Finding(title, rule.severity, [], match.threshold),
        )
        span_ids = [span.span_id for span in match.spans]
        finding.occurrences.append(FoundOccurrence(run.trace, agent, span_ids, detail))


def _earlier_ceilings(issues: Sequence[Issue], agent: Agent | None) -> Thresholds:
    """Return the thresholds of known outliers, for when too few runs are read to find any."""
    return {
        (issue.kind, issue.signature): issue.threshold
        for issue in issues
        if issue.kind in (LATENCY, TOKENS)
        and issue.agent_id == (agent.id if agent else None)
        and issue.threshold is not None
    }
