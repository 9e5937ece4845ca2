"""Reviews: whether an issue recurs in a trace, and who says so. Unreviewed is unknown."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Select, case, delete, select
from sqlalchemy.dialects.postgresql import distinct_on, insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent, agents_of
from app.domain.issues.models import Issue, Occurrence, Review, Reviewer, ReviewRule, SpanPattern
from app.domain.issues.rules import RULES
from app.domain.issues.runs import Run, read_runs
from app.domain.issues.selection import TraceOwners
from app.domain.secrets import masker_for
from app.domain.traces import Trace, cite, lock_evidence, trace_named

# A person waits for the reply. Assessments review the rest.
_MOST_TRACES = 100
_MOST_SPANS = 20_000


@dataclass(frozen=True)
class Opinion:
    """A review that is still to be stored."""

    issue_id: UUID
    trace: Trace
    recurs: bool
    reviewer: Reviewer
    author: str
    note: str | None = None


def recurrences(issue_id: UUID, *, allow_brain: bool) -> Select[int, bool]:
    """Return a query of (trace_key, recurs) for each trace that has a review in force.

    Outer-join it to traces, so that the others stay unknown.
    """
    reviewers = [each for each in Reviewer if allow_brain or each is not Reviewer.BRAIN]
    rank = case(*((Review.reviewer == each, place) for place, each in enumerate(reviewers)))
    return (
        select(Review.trace_key, Review.recurs)
        .join(Trace, (Trace.key == Review.trace_key) & (Trace.digest == Review.digest))
        .where(Review.issue_id == issue_id, Review.reviewer.in_(reviewers))
        .ext(distinct_on(Review.trace_key))
        .order_by(Review.trace_key, rank)
    )


def store_opinions(session: Session, project_id: UUID, opinions: Iterable[Opinion]) -> int:
    """Store reviews of traces that have not changed since they were read, and count them.

    Each replaces its reviewer's earlier one.
    """
    lock_evidence(session, project_id)
    latest = {(each.issue_id, each.trace.key, each.reviewer): each for each in opinions}
    keys = {each.trace.key for each in latest.values()}
    current = select(Trace.key, Trace.digest).where(Trace.key.in_(keys))
    digests = dict(session.execute(current).all())
    rows = [
        {name: getattr(each, name) for name in ("issue_id", "recurs", "reviewer", "author", "note")}
        | {"trace_key": each.trace.key, "digest": each.trace.digest}
        for each in latest.values()
        if digests.get(each.trace.key) == each.trace.digest
    ]
    if rows:
        new = insert(Review)
        replaced = ("created_at", "digest", "recurs", "author", "note")
        upsert = new.on_conflict_do_update(
            index_elements=("issue_id", "trace_key", "reviewer"),
            set_={name: new.excluded[name] for name in replaced},
        )
        session.execute(upsert, rows)
    return len(rows)


def review_by_person(
    session: Session,
    issue: Issue,
    trace_id: str,
    digest: str | None,
    recurs: bool,
    actor: str,
    note: str | None,
) -> Review:
    """Store a person's review, unless the trace no longer has the given digest."""
    lock_evidence(session, issue.project_id)
    trace = trace_named(session, issue.project_id, trace_id)
    if digest not in (None, trace.digest):
        raise Conflict("The trace has changed since you read it. Read it again, then review it.")
    stored = select(Review).filter_by(
        issue_id=issue.id, trace_key=trace.key, reviewer=Reviewer.PERSON
    )
    same = stored.filter_by(digest=trace.digest, recurs=recurs, author=actor, note=note)
    if earlier := session.scalar(same):
        return earlier
    opinion = Opinion(issue.id, trace, recurs, Reviewer.PERSON, actor, note)
    store_opinions(session, issue.project_id, [opinion])
    cite(session, issue.project_id, issue, [trace.trace_id])
    return session.scalars(stored).one()


def withdraw_rule(session: Session, issue: Issue) -> None:
    """Remove an issue's review rule, and the reviews that it wrote."""
    lock_evidence(session, issue.project_id)
    issue.review_rule = None
    session.execute(delete(Review).filter_by(issue_id=issue.id, reviewer=Reviewer.RULE))


def opinion_by_rule(issue: Issue, accepted: ReviewRule, run: Run) -> Opinion | None:
    """Return a rule's review of a run, or None where the trace records too little to tell."""
    if pattern := accepted.span:
        recurs = any(pattern.matches(span) for span in run.spans)
        can_clear = not pattern.contains or any(span.output or span.error for span in run.spans)
    else:
        rule, threshold = RULES[issue.kind], accepted.threshold
        thresholds = {} if threshold is None else {(issue.kind, issue.signature): threshold}
        recurs = any(
            match.signature == issue.signature for match in rule.matches_in(run, thresholds)
        )
        can_clear = rule.can_clear(run, issue.signature)
    if recurs or (can_clear and run.trace.complete):
        return Opinion(issue.id, run.trace, recurs, Reviewer.RULE, accepted.accepted_by)
    return None


def accept_rule(session: Session, issue: Issue, pattern: SpanPattern | None, actor: str) -> None:
    """Accept a review rule for an issue, and let it review the newest stored traces.

    Without a pattern it is the rule that found the issue, with its threshold as it is now.
    """
    if pattern is None and issue.kind not in RULES:
        raise InvalidInput(
            "The model found this issue, so it has no rule yet. Describe a span that shows it by "
            "its name, its status or text that it contains."
        )
    rule = ReviewRule(pattern, None if pattern else issue.threshold, actor, clock.now().isoformat())
    masker = masker_for(session, issue.project_id)
    runs = read_runs(issue.project_id, _traces_to_review(session, issue), masker)
    opinions = [opinion for run in runs if (opinion := opinion_by_rule(issue, rule, run))]
    # Only now, since it locks the project's evidence.
    withdraw_rule(session, issue)
    issue.review_rule = rule
    store_opinions(session, issue.project_id, opinions)


def _traces_to_review(session: Session, issue: Issue) -> list[str]:
    """Return the newest traces in which the issue was found, then the newest of its agent."""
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
        owners = TraceOwners(agents_of(session, issue.project_id))
        traces += [trace for trace in session.scalars(newest) if not owners.all_of(trace)]
    trace_ids, room = [], _MOST_SPANS
    for trace in dict.fromkeys(traces):
        if trace.span_count <= room:
            trace_ids.append(trace.trace_id)
            room -= trace.span_count
    return trace_ids
