"""An event is stored as a trace of one span, so that all that reads evidence reads it too."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from app.core import clock
from app.core.text import digest
from app.domain.approvals.signals import AGENT_LABEL, REWARD_KEY
from app.domain.production.traffic import PROMPT_REVISION
from app.domain.prompts.models import Member
from app.domain.prompts.slugs import join
from app.domain.traces.outcome import Outcome
from app.domain.traces.selectors import Selector
from app.domain.traces.storing import store_spans
from app.integrations.trace_formats.span import Span, SpanKind, SpanStatus, nanoseconds

DEFAULT_ENVIRONMENT = "production"


@dataclass(frozen=True)
class Event:
    agent: str
    reward: float | None = None
    # A message, or whether it failed. None where the agent did not say.
    error: str | bool | None = None
    input: object = None
    output: object = None
    prompt_revision: str | None = None
    environment: str | None = None
    session_id: str | None = None
    # An event that is sent again under its id counts once.
    id: str | None = None
    occurred_at: datetime | None = None


def store_events(
    session: Session, members: Mapping[str, Member], events: Sequence[Event]
) -> Outcome:
    """`members` has each event's agent. Raises EvidenceBudgetFull."""
    join(session, *members.values())
    for member in members.values():
        if member.agent.selector is None:
            member.agent.selector = {"service": member.agent.name}
    session.flush()
    now = clock.now()
    by_project: defaultdict[UUID, list[Span]] = defaultdict(list)
    for event in events:
        member = members[event.agent]
        by_project[member.agent.project_id].append(_span_of(member, event, now))
    # Always in one order, since each takes its project's lock.
    stored = [store_spans(session, project, by_project[project]) for project in sorted(by_project)]
    return sum(stored, Outcome())


def _span_of(member: Member, event: Event, now: datetime) -> Span:
    """Shaped to meet the agent's selector, by which monitors and assessments find it."""
    selector = Selector.of(member.agent.selector)
    environment = event.environment or DEFAULT_ENVIRONMENT
    attributes = {**selector.attributes, AGENT_LABEL: member.slug}
    if selector.environment_attribute:
        attributes.setdefault(selector.environment_attribute, environment)
    if event.prompt_revision:
        attributes[PROMPT_REVISION] = event.prompt_revision
    return Span(
        trace_id=digest([member.slug, event.id])[:32] if event.id else uuid4().hex,
        span_id="event",
        name=selector.name or member.agent.name,
        is_root=True,
        start_ns=nanoseconds(min(event.occurred_at or now, now)),
        finished=True,
        status=SpanStatus.UNSET
        if event.error is None
        else SpanStatus.ERROR
        if event.error
        else SpanStatus.OK,
        error=event.error if event.error and isinstance(event.error, str) else None,
        kind=SpanKind.AGENT,
        agent=selector.agent,
        input=event.input,
        output=event.output,
        service=selector.service,
        session_id=event.session_id,
        environment=environment,
        scores={} if event.reward is None else {REWARD_KEY: event.reward},
        attributes=attributes,
    )
