"""Accepts a rule for an issue, and lets it review the traces that are already stored."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.agents import Agent, agents_of
from app.domain.issues.models import Issue, Occurrence
from app.domain.issues.owners import Owners
from app.domain.issues.reviews import (
    SpanPattern,
    opinion_by_rule,
    review_rule,
    store_opinions,
    withdraw_rule,
)
from app.domain.issues.runs import read_runs
from app.domain.secrets import masker_for
from app.domain.traces import Trace

# A person waits for the reply. Assessments review the rest.
_MOST_TRACES = 100
_MOST_SPANS = 20_000


def accept_rule(session: Session, issue: Issue, pattern: SpanPattern | None, actor: str) -> None:
    rule = review_rule(issue, pattern, actor)
    masker = masker_for(session, issue.project_id)
    runs = read_runs(issue.project_id, _traces_to_review(session, issue), masker)
    opinions = [opinion for run in runs if (opinion := opinion_by_rule(issue, rule, run))]
    # Only now, since it locks the project's evidence.
    withdraw_rule(session, issue)
    issue.review_rule = rule
    store_opinions(session, issue.project_id, opinions)


def _traces_to_review(session: Session, issue: Issue) -> list[str]:
    """The newest in which the issue was found, then the newest of its agent."""
    newest = (
        select(Trace)
        .where(Trace.project_id == issue.project_id, ~Trace.running)
        .order_by(Trace.dated_at.desc(), Trace.key.desc())
        .limit(_MOST_TRACES)
    )
    found_in = select(Occurrence.trace_id).where(Occurrence.issue_id == issue.id)
    traces = list(session.scalars(newest.where(Trace.trace_id.in_(found_in))))
    if issue.agent_id:
        selector = Agent.get(session, issue.agent_id).effective_selector
        traces += session.scalars(newest.where(selector.condition()))
    else:
        owners = Owners(agents_of(session, issue.project_id))
        traces += [trace for trace in session.scalars(newest) if not owners.all_of(trace)]
    trace_ids, room = [], _MOST_SPANS
    for trace in dict.fromkeys(traces):
        if trace.span_count <= room:
            trace_ids.append(trace.trace_id)
            room -= trace.span_count
    return trace_ids
