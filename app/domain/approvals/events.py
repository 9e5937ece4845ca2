"""Stores agents' events, whether they are posted here or copied from TRACE_URL.

An event is stored as a span, so everything that reads traces reads it too. Its id is its trace's
id, so the spans of the same run join it, whichever arrives first.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import InvalidInput, NotFound
from app.core.locks import Lock, hold
from app.core.next_steps import NextStep
from app.core.text import digest, shorten, storable
from app.domain.access import Caller
from app.domain.approvals.health import WINDOW
from app.domain.approvals.models import Cycle
from app.domain.approvals.signals import AGENT_LABEL, NAMED_AGENT, REWARD_KEY
from app.domain.production import PROMPT_REVISION
from app.domain.projects import Project
from app.domain.prompts import (
    RegisteredAgent,
    find_agent,
    find_agents,
    find_or_add_agents,
    mark_joined,
    slugify,
)
from app.domain.traces import (
    EVENT_SPAN_ID,
    IngestCounts,
    Selector,
    Trace,
    choose_project,
    lock_evidence,
    store_spans,
    trace_keys,
)
from app.integrations.companions import events_service
from app.integrations.trace_formats import Span, SpanKind, SpanStatus, nanoseconds

_LONGEST_NAME = 200
DEFAULT_ENVIRONMENT = "production"
_OTLP_ID = re.compile(r"(?:0x)?([0-9a-fA-F]{32})")
_PROJECT = "external"
# An event may reach TRACE_URL some time after it occurred.
_OVERLAP = timedelta(hours=1)

Writing = Callable[[], AbstractContextManager[Session]]


def known_agent(
    session: Session, caller: Caller, project: str | None, name: str
) -> RegisteredAgent | None:
    """Return the agent that a request names, or None if there is none."""
    return find_agent(session, name, _bound_project(session, caller, project, None))


def named_agent(
    session: Session, caller: Caller, project: str | None, name: str
) -> RegisteredAgent:
    """Return the agent that a request names. Raises NotFound."""
    if registered := known_agent(session, caller, project, name):
        return registered
    raise NotFound(
        f"There is no agent {shorten(storable(name), _LONGEST_NAME)}. Its first prompt or event "
        f"creates it. {NextStep.LIST_PROMPTS.link('See those that exist')}."
    )


def named_or_new_agents(
    session: Session, caller: Caller, project: str | None, names: Sequence[str]
) -> dict[str, RegisteredAgent]:
    """Return agents by the names given. New ones are added to the project that traces go to."""
    if not names:
        return {}
    if any(len(name) > _LONGEST_NAME or name != storable(name) for name in names):
        raise InvalidInput(f"An agent's name has at most {_LONGEST_NAME} characters, and no NUL.")
    found = find_agents(session, names, _bound_project(session, caller, project, names[0]))
    if new := [name for name in names if name not in found]:
        found |= find_or_add_agents(session, new, choose_project(session, caller, project, new[0]))
    return found


def _bound_project(
    session: Session, caller: Caller, project: str | None, first_name: str | None
) -> UUID | None:
    """Return the project of the key or the header. With None, every project is searched."""
    if caller.project_id or project:
        return choose_project(session, caller, project, first_name)
    return None


@dataclass(frozen=True)
class AgentEvent:
    """One run, as an agent reports it without tracing."""

    agent: str
    reward: float | None = None
    # A message, or whether it failed. None where the agent did not say.
    error: str | bool | None = None
    input: object = None
    output: object = None
    prompt_revision: str | None = None
    environment: str | None = None
    session_id: str | None = None
    # An event that is sent again under its id counts once, and so does a trace with that id.
    id: str | None = None
    occurred_at: datetime | None = None


def store_events(
    session: Session, registered_agents: Mapping[str, RegisteredAgent], events: Sequence[AgentEvent]
) -> IngestCounts:
    """Store events as traces of the agents that they name. Raises EvidenceBudgetFull."""
    mark_joined(session, *registered_agents.values())
    for registered in registered_agents.values():
        if registered.agent.selector is None:
            registered.agent.selector = Selector(service=registered.agent.name)
    session.flush()
    by_project: defaultdict[UUID, list[tuple[RegisteredAgent, AgentEvent]]] = defaultdict(list)
    for event in events:
        registered = registered_agents[event.agent]
        by_project[registered.agent.project_id].append((registered, event))
    now, outcome = clock.now(), IngestCounts()
    # Always in one order, since each takes its project's lock.
    for project_id in sorted(by_project):
        lock_evidence(session, project_id)
        reported = by_project[project_id]
        trace_ids = _trace_ids(session, project_id, [(it.slug, event.id) for it, event in reported])
        spans = [_span_of(*it, its_id, now) for it, its_id in zip(reported, trace_ids, strict=True)]
        outcome += store_spans(session, project_id, spans)
    return outcome


def _trace_ids(session: Session, project_id: UUID, runs: list[tuple[str, str | None]]) -> list[str]:
    """Return a trace id for each slug and event id.

    Where another agent has used that id, it is a digest of the slug and the id.
    """
    choices = {
        (slug, given): (_as_trace_id(given), digest([slug, given])[:32])
        for slug, given in runs
        if given
    }
    keys = trace_keys(session, project_id, {it for pair in choices.values() for it in pair})
    stored = select(Trace.trace_id, NAMED_AGENT).where(Trace.key.in_(keys.values()))
    owners = {trace_id: slug for trace_id, slug in session.execute(stored) if slug}
    chosen: dict[tuple[str, str | None], str] = {}
    for (slug, given), (plain, own) in choices.items():
        is_free = own not in keys and owners.setdefault(plain, slug) == slug
        chosen[slug, given] = plain if is_free else own
    return [chosen.get(run) or uuid4().hex for run in runs]


def _as_trace_id(given: str) -> str:
    """Return an event's id as a trace id. OTLP's are stored in lower case, without 0x."""
    hexadecimal = _OTLP_ID.fullmatch(given)
    return hexadecimal[1].lower() if hexadecimal else str(storable(given))


def _span_of(registered: RegisteredAgent, event: AgentEvent, trace_id: str, now: datetime) -> Span:
    """Return an event as a span that meets its agent's selector, so that monitors find it."""
    selector = registered.agent.effective_selector
    environment = event.environment or DEFAULT_ENVIRONMENT
    attributes = {**selector.attributes, AGENT_LABEL: registered.slug}
    if selector.environment_attribute:
        attributes.setdefault(selector.environment_attribute, environment)
    if event.prompt_revision:
        attributes[PROMPT_REVISION] = event.prompt_revision
    return Span(
        trace_id=trace_id,
        span_id=EVENT_SPAN_ID,
        name=selector.name or registered.agent.name,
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


def find_or_add_external_agent(session: Session, slug: str) -> RegisteredAgent:
    """Return the agent that a companion names.

    A new one is added to the only project, or else to the one named `external`.
    """
    if registered := find_agent(session, slug, None):
        return registered
    hold(session, Lock.NAMING)
    projects = session.scalars(select(Project).limit(2)).all()
    if len(projects) != 1:
        named = select(Project).filter_by(name=_PROJECT).order_by(Project.position).limit(1)
        projects = session.scalars(named).all() or [Project(name=_PROJECT)]
        session.add(projects[0])
        session.flush()
    return find_or_add_agents(session, [slug], projects[0].id)[slug]


def copy_events(writing: Writing, agent: str | None, since: datetime) -> None:
    """Copy events from TRACE_URL, if that is set. Copying one again changes nothing."""
    if (source := events_service()) is None:
        return
    for page in source.pages(agent, since):
        events = [AgentEvent(**dict(reported)) for reported in page if slugify(reported.agent)]
        with writing() as session:
            registered_agents = {
                slug: find_or_add_external_agent(session, slug)
                for slug in {it.agent for it in events}
            }
            store_events(session, registered_agents, events)


def uncopied_since(session: Session) -> datetime:
    """Return the time from which events must be copied before health is read."""
    checked = select(Cycle.checked_at).where(Cycle.checked_at.is_not(None))
    last = session.scalar(checked.order_by(Cycle.position.desc()).limit(1))
    start = clock.now() - WINDOW
    return max(start, last - _OVERLAP) if last else start
