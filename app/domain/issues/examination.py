"""Applies the rules to the chosen traces, and groups what they find."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.issues.models import Issue
from app.domain.issues.norms import LATENCY, TOKENS, Thresholds, thresholds_of
from app.domain.issues.owners import Owners
from app.domain.issues.recording import Finding, IssueIdentity, Recorded, Recorder, Sighting
from app.domain.issues.reviews import Opinion, opinion_by_rule, store_opinions
from app.domain.issues.rules import RULES, Rule
from app.domain.issues.runs import Run
from app.domain.issues.selection import Wanted, choose_traces
from app.domain.issues.signs import Sign
from app.domain.traces import Trace

# Of one rule in one trace. More would be messages that no signature can group.
_MOST_SIGNS = 10
_LONGEST_TEXT = 300


class Examination:
    """It needs a session to begin and to record, and none while it reads the runs."""

    def __init__(
        self, session: Session, wanted: Wanted, low_scores: Mapping[str, float | None]
    ) -> None:
        self._project_id = wanted.project_id
        self._owners = Owners(agents_of(session, wanted.project_id))
        self._peers: dict[Agent | None, list[Trace]] = defaultdict(list)
        self._owner_of: dict[str, Agent | None] = {}
        self.notes: list[str] = []
        self._choose(session, wanted)
        issues = session.scalars(select(Issue).filter_by(project_id=wanted.project_id)).all()
        self._thresholds = {
            agent: {**_earlier_ceilings(issues, agent), **thresholds_of(traces, low_scores)}
            for agent, traces in self._peers.items()
        }
        self._ruled = [issue for issue in issues if issue.review_rule]
        self._findings: dict[IssueIdentity, Finding] = {}
        self._opinions: list[Opinion | None] = []
        self.examined: list[Trace] = []

    @property
    def trace_ids(self) -> list[str]:
        return list(self._owner_of)

    def examine(self, run: Run) -> None:
        self.examined.append(run.trace)
        owner = self._owner_of[run.trace.trace_id]
        for kind, rule in RULES.items():
            for sign in rule.signs_in(run, self._thresholds[owner])[:_MOST_SIGNS]:
                self._take(run, owner, kind, rule, sign)
        concerned = [each.id if each else None for each in (owner, *self._owners.all_of(run.trace))]
        self._opinions += [
            opinion_by_rule(issue, issue.review_rule, run)
            for issue in self._ruled
            if issue.review_rule and issue.agent_id in concerned
        ]

    def record(self, session: Session) -> Recorded:
        recorder = Recorder(session, self._project_id)
        recorder.record_all(self._findings)
        recorder.withdraw_outdated(self.examined)
        # A person may have withdrawn or replaced a rule meanwhile.
        valid = {
            issue.id
            for issue in self._ruled
            if Issue.get(session, issue.id).review_rule == issue.review_rule
        }
        opinions = [each for each in self._opinions if each and each.issue_id in valid]
        store_opinions(session, self._project_id, opinions)
        return recorder.recorded

    def telling_traces(self) -> dict[str, list[str]]:
        """By agent id, or "" for none: a trace of each finding, one without any, and so on."""
        groups: dict[str, list[list[str]]] = defaultdict(list)
        for identity, finding in self._findings.items():
            trace_ids = [each.trace.trace_id for each in finding.sightings]
            groups[str(identity.agent_id or "")].append(trace_ids)
        for agent, traces in self._peers.items():
            own = groups[str(agent.id) if agent else ""]
            flagged = set(chain(*own))
            own.append([trace.trace_id for trace in traces if trace.trace_id not in flagged])
        return {
            agent_id: list(dict.fromkeys(filter(None, chain(*zip_longest(*own)))))
            for agent_id, own in groups.items()
        }

    def _choose(self, session: Session, wanted: Wanted) -> None:
        chosen = choose_traces(session, wanted)
        self.notes += chosen.notes
        among = Trace.project_id == wanted.project_id, Trace.trace_id.in_(chosen.trace_ids)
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

    def _take(self, run: Run, owner: Agent | None, kind: str, rule: Rule, sign: Sign) -> None:
        # After a handoff, a tool's error belongs to the agent that called it.
        acting = run.agent_of(sign.spans[0]) if sign.spans[0] is not run.root else None
        agent = (self._owners.of(run.trace, acting) if acting else None) or owner
        if agent and agent.excluded:
            return
        title, detail = (
            run.masker.excerpt(text, _LONGEST_TEXT) for text in (sign.title, sign.detail)
        )
        finding = self._findings.setdefault(
            IssueIdentity(agent.id if agent else None, kind, sign.signature),
            Finding(title, rule.severity, [], sign.threshold),
        )
        span_ids = [span.span_id for span in sign.spans]
        finding.sightings.append(Sighting(run.trace, agent, span_ids, detail))


def _earlier_ceilings(issues: Sequence[Issue], agent: Agent | None) -> Thresholds:
    """For when too few runs are read to tell. A known outlier would else seem to be gone."""
    return {
        (issue.kind, issue.signature): issue.threshold
        for issue in issues
        if issue.kind in (LATENCY, TOKENS)
        and issue.agent_id == (agent.id if agent else None)
        and issue.threshold is not None
    }
