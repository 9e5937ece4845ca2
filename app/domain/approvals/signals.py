"""Reads traces as events: those that were posted, and an agent's ordinary ones."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Numeric, and_, func, or_, select
from sqlalchemy.orm import Session

from app.domain.production import PROMPT_REVISION
from app.domain.prompts import RegisteredAgent
from app.domain.traces import EVENT_SPAN_ID, Selector, SpanRow, Trace, label
from app.integrations.trace_formats import SpanStatus

AGENT_LABEL = "ratchet.agent"
REWARD_KEY = "reward"

NAMED_AGENT = Trace.labels[AGENT_LABEL].astext
# jsonb keeps a number as the decimal that was written, so sums of these are exact.
REWARD = Trace.scores[REWARD_KEY].cast(Numeric)
FAILED = Trace.status == SpanStatus.ERROR
REVISION = label(PROMPT_REVISION)

_LONGEST_TEXT = 8000

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Signal:
    key: int
    # Its trace's.
    id: str
    agent: str
    occurred_at: datetime
    reward: float | None
    error: str | bool | None
    input: str | None
    output: str | None
    prompt_revision: str | None
    environment: str | None
    session_id: str | None


def of_agent(member: RegisteredAgent) -> Condition:
    """A trace that names its agent is that one's alone, whatever selectors say."""
    selected = and_(NAMED_AGENT.is_(None), member.agent.effective_selector.condition())
    return and_(
        Trace.project_id == member.agent.project_id, or_(NAMED_AGENT.in_([member.slug]), selected)
    )


def within(since: datetime, until: datetime) -> Condition:
    return and_(Trace.dated_at >= since, Trace.dated_at < until)


def reports(revision: str) -> Condition:
    return label(PROMPT_REVISION) == revision


def may_be_of(revision: str) -> Condition:
    """It reports this prompt revision, or none."""
    return func.coalesce(REVISION, revision) == revision


def read_signals(
    session: Session,
    member: RegisteredAgent | None,
    *conditions: Condition,
    order: list[Any],
    limit: int,
) -> list[Signal]:
    """Without a member, only those that name their agent. Long texts are cut."""
    whose = of_agent(member) if member else NAMED_AGENT.is_not(None)
    selector = member.agent.effective_selector if member else Selector()
    columns = (Trace, NAMED_AGENT, REVISION, selector.column("environment"))
    found = session.execute(
        select(*columns).where(whose, *conditions).order_by(*order).limit(limit)
    )
    rows = found.all()
    texts = _root_texts(session, [row[0].key for row in rows])
    signals = []
    for trace, named, revision, environment in rows:
        message, given, answered = texts.get(trace.key, (None, None, None))
        failed = (message or True) if trace.status is SpanStatus.ERROR else None
        signals.append(
            Signal(
                key=trace.key,
                id=trace.trace_id,
                agent=member.slug if member else named,
                occurred_at=trace.dated_at,
                reward=trace.scores.get(REWARD_KEY),
                error=False if trace.status is SpanStatus.OK else failed,
                input=given,
                output=answered,
                prompt_revision=revision,
                environment=environment,
                session_id=trace.session_id,
            )
        )
    return signals


def _root_texts(session: Session, keys: list[int]) -> dict[int, tuple[Any, ...]]:
    """The error, input and output of each trace: its event's where it has one, else its root's."""
    texts = (func.left(it, _LONGEST_TEXT) for it in (SpanRow.error, SpanRow.input, SpanRow.output))
    is_event = SpanRow.span_id == EVENT_SPAN_ID
    tells = and_(SpanRow.trace_key == Trace.key, is_event | (SpanRow.span_id == Trace.root_span_id))
    spans = select(Trace.key, *texts).join(SpanRow, tells).where(Trace.key.in_(keys))
    found: dict[int, tuple[Any, ...]] = {}
    for key, *own in session.execute(spans.order_by(is_event)):
        pairs = zip(own, found.get(key, own), strict=True)
        found[key] = tuple(of_root if text is None else text for text, of_root in pairs)
    return found
