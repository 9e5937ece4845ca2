"""Reads and sums the rewards and errors of agents' runs, from events and ordinary traces."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, Self
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Numeric,
    Text,
    and_,
    case,
    func,
    literal,
    null,
    or_,
    select,
    text,
)
from sqlalchemy.orm import Session

from app.domain.production import PROMPT_REVISION
from app.domain.prompts import RegisteredAgent
from app.domain.traces import EVENT_SPAN_ID, FAILED, Selector, SpanRow, Trace, label
from app.integrations.trace_formats import SpanStatus

AGENT_LABEL = "ratchet.agent"
REWARD_KEY = "reward"

NAMED_AGENT = Trace.labels[AGENT_LABEL].astext
# jsonb keeps a number as the decimal that was written, so sums of these are exact.
REWARD = Trace.scores[REWARD_KEY].cast(Numeric)
REVISION = label(PROMPT_REVISION)

_LONGEST_TEXT = 8000

Condition = ColumnElement[bool]
_HAS_REWARD = Trace.scores.bool_op("?")(literal(REWARD_KEY, Text))
_TOTALS = (
    func.count(),
    func.count().filter(_HAS_REWARD),
    func.sum(REWARD),
    func.count().filter(FAILED),
)


@dataclass(frozen=True)
class StoredEvent:
    """A stored trace, read as an event."""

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


def of_agent(registered: RegisteredAgent) -> Condition:
    """Return the condition for an agent's traces.

    A trace that names its agent belongs to that one alone, whatever selectors say.
    """
    selected = and_(NAMED_AGENT.is_(None), registered.agent.effective_selector.condition())
    return and_(
        Trace.project_id == registered.agent.project_id,
        or_(NAMED_AGENT.in_([registered.slug]), selected),
    )


def within(since: datetime, until: datetime) -> Condition:
    """Return the condition for the traces of a period."""
    return and_(Trace.dated_at >= since, Trace.dated_at < until)


def reports(revision: str) -> Condition:
    """Return the condition for traces that report this prompt revision."""
    return label(PROMPT_REVISION) == revision


def may_be_of(revision: str) -> Condition:
    """Return the condition for traces that report this prompt revision, or none."""
    return func.coalesce(REVISION, revision) == revision


def read_events(
    session: Session,
    registered: RegisteredAgent | None,
    *conditions: Condition,
    order: list[Any],
    limit: int,
) -> list[StoredEvent]:
    """Return an agent's traces as events, with long texts cut.

    Without an agent, it reads the traces that name theirs.
    """
    whose = of_agent(registered) if registered else NAMED_AGENT.is_not(None)
    selector = registered.agent.effective_selector if registered else Selector()
    columns = (Trace, NAMED_AGENT, REVISION, selector.column("environment"))
    found = session.execute(
        select(*columns).where(whose, *conditions).order_by(*order).limit(limit)
    )
    rows = found.all()
    texts = _root_texts(session, [row[0].key for row in rows])
    events = []
    for trace, named, revision, environment in rows:
        message, given, answered = texts.get(trace.key, (None, None, None))
        failed = (message or True) if trace.failed else None
        events.append(
            StoredEvent(
                key=trace.key,
                id=trace.trace_id,
                agent=registered.slug if registered else named,
                occurred_at=trace.dated_at,
                reward=trace.scores.get(REWARD_KEY),
                error=failed or (False if trace.status is SpanStatus.OK else None),
                input=given,
                output=answered,
                prompt_revision=revision,
                environment=environment,
                session_id=trace.session_id,
            )
        )
    return events


def _root_texts(session: Session, keys: list[int]) -> dict[int, tuple[Any, ...]]:
    """Return each trace's error, input and output, from its event or else from its root span."""
    texts = (func.left(it, _LONGEST_TEXT) for it in (SpanRow.error, SpanRow.input, SpanRow.output))
    is_event = SpanRow.span_id == EVENT_SPAN_ID
    tells = and_(SpanRow.trace_key == Trace.key, is_event | (SpanRow.span_id == Trace.root_span_id))
    spans = select(Trace.key, *texts).join(SpanRow, tells).where(Trace.key.in_(keys))
    found: dict[int, tuple[Any, ...]] = {}
    for key, *own in session.execute(spans.order_by(is_event)):
        pairs = zip(own, found.get(key, own), strict=True)
        found[key] = tuple(of_root if text is None else text for text, of_root in pairs)
    return found


@dataclass(frozen=True)
class Figures:
    """Counts and sums of events. They are exact, so a threshold holds at its very boundary."""

    events: int = 0
    rewards: int = 0
    reward_sum: Fraction = Fraction(0)
    errors: int = 0

    @classmethod
    def of(cls, events: int, rewards: int, reward_sum: Decimal | None, errors: int) -> Self:
        """Return the figures in a row of totals."""
        return cls(events, rewards, Fraction(reward_sum or 0), errors)

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            self.events + other.events,
            self.rewards + other.rewards,
            self.reward_sum + other.reward_sum,
            self.errors + other.errors,
        )

    @property
    def avg_reward(self) -> Fraction | None:
        """The mean reward, or None without rewards."""
        return self.reward_sum / self.rewards if self.rewards else None

    @property
    def error_rate(self) -> Fraction | None:
        """The share of events that failed, or None without events."""
        return Fraction(self.errors, self.events) if self.events else None


@dataclass(frozen=True)
class HealthSubject:
    """What is needed to find an agent's traces."""

    slug: str
    agent_id: UUID
    project_id: UUID
    selector: Selector


def figures_of(session: Session, registered: RegisteredAgent, *conditions: Condition) -> Figures:
    """Return the figures of one agent's traces that meet the conditions."""
    totals = select(*_TOTALS).select_from(Trace).where(of_agent(registered), *conditions)
    return Figures.of(*session.execute(totals).one())


def figures_of_all(
    session: Session, subjects: Sequence[HealthSubject], *conditions: Condition
) -> dict[str, Figures]:
    """Return the figures of many agents by slug, in one pass over the traces.

    Postgres sums the traces that no selector tells apart, and those groups are matched here.
    """
    by_slug = {(it.project_id, it.slug): it for it in subjects}
    by_service: defaultdict[tuple[UUID, str | None], list[HealthSubject]] = defaultdict(list)
    for subject in subjects:
        service = None if subject.selector.also else subject.selector.service
        by_service[subject.project_id, service or None].append(subject)
    figures = dict.fromkeys([subject.slug for subject in subjects], Figures())
    for named, sample, totals in _groups(session, subjects, conditions):
        if named is None:
            near = [by_service[sample.project_id, service] for service in {sample.service, None}]
            owners = [it for some in near for it in some if it.selector.matches(sample)]
        else:
            owners = [owner] if (owner := by_slug.get((sample.project_id, named))) else []
        for subject in owners:
            figures[subject.slug] += totals
    return figures


def _groups(
    session: Session, subjects: Sequence[HealthSubject], conditions: Sequence[Condition]
) -> Iterator[tuple[str | None, Trace, Figures]]:
    """Yield each group's named agent, a trace that stands for the group, and its figures."""
    selectors = [each for subject in subjects for each in subject.selector.alternatives]
    values: defaultdict[str, set[str]] = defaultdict(set)
    for selector in selectors:
        for name, value in selector.attributes.items():
            values[name].add(value)
    keys = {
        "named": NAMED_AGENT,
        "project_id": Trace.project_id,
        "service": Trace.service,
        **{f"label{n}": _if_among(label(name), values[name]) for n, name in enumerate(values)},
    }
    if names := {selector.name for selector in selectors if selector.name}:
        keys["root"] = _if_among(Trace.name, names)
    if any(selector.agent for selector in selectors):
        keys["agents"] = Trace.agents
    columns = [column.label(name) for name, column in keys.items()]
    projects = Trace.project_id.in_({subject.project_id for subject in subjects})
    grouped = select(*columns, *_TOTALS).where(projects, *conditions).group_by(*columns)
    # Postgres has no statistics on labels, expects far more groups, and would sort all the traces.
    session.execute(text("SET LOCAL enable_sort = off"))
    rows = session.execute(grouped).all()
    session.execute(text("SET LOCAL enable_sort TO DEFAULT"))
    for row in rows:
        key = dict(zip(keys, row, strict=False))
        sample = Trace(
            project_id=key["project_id"],
            service=key["service"],
            name=key.get("root"),
            agents=key.get("agents", []),
            labels={name: key[f"label{n}"] for n, name in enumerate(values)},
        )
        yield key["named"], sample, Figures.of(*row[len(keys) :])


def _if_among(column: Any, wanted: set[str]) -> Any:
    """Return the column where a selector asks for its value, and NULL elsewhere.

    Any other value may differ in every trace, and would make a group of each.
    """
    return case((column.in_(wanted), column), else_=null())
