"""Whether an issue recurs in a trace, and who says so. Unreviewed is unknown."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from uuid import UUID

from sqlalchemy import Select, case, delete, select
from sqlalchemy.dialects.postgresql import distinct_on, insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.errors import Conflict, InvalidInput
from app.domain.issues.models import Issue, Review, Reviewer
from app.domain.issues.rules import RULES
from app.domain.issues.runs import Run
from app.domain.traces import Trace, cite, get_trace, lock_evidence
from app.integrations.trace_formats import Span


@dataclass(frozen=True)
class SpanPattern:
    """One span must meet every condition that is given."""

    name: str | None = None
    status: str | None = None
    contains: str | None = None

    def matches(self, span: Span) -> bool:
        texts = (text.casefold() for text in (span.output, span.error) if text)
        return (
            (self.name is None or self.name in (span.name, span.tool))
            and self.status in (None, span.status)
            and (self.contains is None or any(self.contains.casefold() in text for text in texts))
        )


@dataclass(frozen=True)
class Opinion:
    issue_id: UUID
    trace: Trace
    recurs: bool
    reviewer: Reviewer
    author: str
    note: str | None = None


def recurrences(issue_id: UUID, *, allow_brain: bool) -> Select[int, bool]:
    """Rows of (trace_key, recurs), one for each trace that has a review in force.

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
    """Each replaces its reviewer's earlier one, unless its trace has changed since it was read."""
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
    lock_evidence(session, issue.project_id)
    trace = get_trace(session, issue.project_id, trace_id)
    if digest not in (None, trace.digest):
        raise Conflict("The trace has changed since you read it. Read it again, then review it.")
    opinion = Opinion(issue.id, trace, recurs, Reviewer.PERSON, actor, note)
    store_opinions(session, issue.project_id, [opinion])
    cite(session, issue.project_id, issue, [trace.trace_id])
    stored = select(Review).filter_by(issue_id=issue.id, trace_key=trace.key)
    return session.scalars(stored.filter_by(reviewer=Reviewer.PERSON)).one()


def review_rule(issue: Issue, pattern: SpanPattern | None, actor: str) -> Json:
    """Without a pattern it is the rule that found the issue, with its threshold as it is now."""
    if pattern is None and issue.kind not in RULES:
        raise InvalidInput(
            "The model found this issue, so it has no rule yet. Describe a span that shows it by "
            "its name, its status or text that it contains."
        )
    return {
        "span": pattern and asdict(pattern),
        "threshold": None if pattern else issue.threshold,
        "accepted_by": actor,
        "accepted_at": clock.now().isoformat(),
    }


def withdraw_rule(session: Session, issue: Issue) -> None:
    """Its reviews go with it, since they rest on its acceptance."""
    lock_evidence(session, issue.project_id)
    issue.review_rule = None
    session.execute(delete(Review).filter_by(issue_id=issue.id, reviewer=Reviewer.RULE))


def opinion_by_rule(issue: Issue, accepted: Json, run: Run) -> Opinion | None:
    """None where the trace records too little to tell."""
    if accepted["span"]:
        pattern = SpanPattern(**accepted["span"])
        recurs = any(pattern.matches(span) for span in run.spans)
        can_clear = not pattern.contains or any(span.output or span.error for span in run.spans)
    else:
        rule, threshold = RULES[issue.kind], accepted["threshold"]
        thresholds = {} if threshold is None else {(issue.kind, issue.signature): threshold}
        recurs = any(sign.signature == issue.signature for sign in rule.signs_in(run, thresholds))
        can_clear = rule.can_clear(run, issue.signature)
    if recurs or (can_clear and run.trace.complete):
        return Opinion(issue.id, run.trace, recurs, Reviewer.RULE, accepted["accepted_by"])
    return None
