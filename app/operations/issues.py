"""Issues: reading them, triage, and reviews."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.domain.improvements import Improvement
from app.domain.issues import (
    UNRESOLVED,
    Issue,
    IssueState,
    Occurrence,
    Review,
    SpanPattern,
    accept_rule,
    review_by_person,
    summarise_issues,
    triage,
    withdraw_rule,
)
from app.domain.projects import Project
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.issues import (
    IssuePageSchema,
    IssueQuerySchema,
    IssueSchema,
    NewReviewSchema,
    NoteSchema,
    OccurrencePageSchema,
    ReviewPageSchema,
    ReviewSchema,
    SpanPatternSchema,
)

_ISSUE = "/api/issues/{issue_id}"


@operation("GET /api/projects/{project_id}/issues", request=IssueQuerySchema, reply=IssuePageSchema)
def list_issues(
    context: Context,
    project_id: UUID,
    limit: int,
    cursor: str | None,
    unresolved: bool,
    **filters: Any,
) -> Page[Extended]:
    """List a project's issues, oldest first."""
    conditions = [getattr(Issue, name) == value for name, value in filters.items() if value]
    conditions.append(Issue.project_id == Project.get(context.session, project_id).id)
    if unresolved:
        conditions.append(UNRESOLVED)
    found = page(context.session, Issue, *conditions, limit=limit, cursor=cursor)
    return Page(_summaries(context, found.items), found.next_cursor)


@operation(f"GET {_ISSUE}", reply=IssueSchema)
def get_issue(context: Context, issue_id: UUID) -> Extended:
    """Show an issue."""
    return _summary(context, Issue.get(context.session, issue_id))


@operation(f"GET {_ISSUE}/occurrences", request=PageQuerySchema, reply=OccurrencePageSchema)
def list_occurrences(context: Context, issue_id: UUID, **paging: Any) -> Page[Occurrence]:
    """List the traces and spans that show an issue, the last found first."""
    of_issue = Occurrence.issue_id == Issue.get(context.session, issue_id).id
    return page(context.session, Occurrence, of_issue, newest_first=True, **paging)


@operation(f"POST {_ISSUE}/close", request=NoteSchema, reply=IssueSchema)
def close_issue(context: Context, issue_id: UUID, note: str | None) -> Extended:
    """Close an issue. If a later run shows it, it stays closed and is recommended again."""
    return _triaged(context, issue_id, IssueState.CLOSED, note)


@operation(f"POST {_ISSUE}/ignore", request=NoteSchema, reply=IssueSchema)
def ignore_issue(context: Context, issue_id: UUID, note: str | None) -> Extended:
    """Ignore an issue. It is still counted, and never recommended."""
    return _triaged(context, issue_id, IssueState.IGNORED, note)


@operation(f"POST {_ISSUE}/reopen", request=NoteSchema, reply=IssueSchema)
def reopen_issue(context: Context, issue_id: UUID, note: str | None) -> Extended:
    """Reopen a closed or ignored issue."""
    return _triaged(context, issue_id, IssueState.OPEN, note)


@operation(f"GET {_ISSUE}/reviews", request=PageQuerySchema, reply=ReviewPageSchema)
def list_reviews(context: Context, issue_id: UUID, **paging: Any) -> Page[Review]:
    """List who says that an issue recurs, or does not, in which traces."""
    of_issue = Review.issue_id == Issue.get(context.session, issue_id).id
    return page(context.session, Review, of_issue, newest_first=True, **paging)


@operation(f"POST {_ISSUE}/reviews", request=NewReviewSchema, reply=ReviewSchema, status=201)
def review_trace(context: Context, issue_id: UUID, **review: Any) -> Review:
    """Say whether an issue recurs in a trace. It holds until that trace changes."""
    issue = Issue.get(context.session, issue_id)
    return review_by_person(context.session, issue, actor=context.caller.name, **review)


@operation(f"POST {_ISSUE}/rule", request=SpanPatternSchema, reply=IssueSchema)
def accept_review_rule(context: Context, issue_id: UUID, **conditions: str | None) -> Extended:
    """Accept a rule that reviews traces for an issue: the newest now, and each assessment's.

    An empty body accepts the rule that found the issue. Otherwise the body describes a span.
    """
    issue = Issue.get(context.session, issue_id)
    pattern = SpanPattern(**conditions) if any(conditions.values()) else None
    accept_rule(context.session, issue, pattern, context.caller.name)
    return _summary(context, issue)


@operation(f"POST {_ISSUE}/rule/withdraw", reply=IssueSchema)
def withdraw_review_rule(context: Context, issue_id: UUID) -> Extended:
    """Withdraw an issue's rule, and the reviews that it wrote."""
    issue = Issue.get(context.session, issue_id)
    withdraw_rule(context.session, issue)
    return _summary(context, issue)


def _triaged(context: Context, issue_id: UUID, state: IssueState, note: str | None) -> Extended:
    return _summary(context, triage(context.session, issue_id, state, context.caller.name, note))


def _summary(context: Context, issue: Issue) -> Extended:
    return _summaries(context, [issue])[0]


def _summaries(context: Context, issues: Sequence[Issue]) -> list[Extended]:
    """Return each issue with its counts, and with the improvements that started from it."""
    query = select(Improvement).where(Improvement.issue_id.in_([issue.id for issue in issues]))
    improvements = defaultdict(list)
    for each in context.session.scalars(query.order_by(Improvement.position.desc())):
        improvements[each.issue_id].append(each)
    summaries = summarise_issues(context.session, issues)
    return [Extended(each, improvements=improvements[each.issue.id]) for each in summaries]
