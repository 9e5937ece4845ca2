"""Which traces an assessment reads, and which agent each of them belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, and_, case, func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.tasks import AssessInput
from app.domain.traces import ROOT_DUE_AFTER, Selector, Trace


@dataclass(frozen=True)
class ChosenTraces:
    """The traces to assess, with notes on those that were left out."""

    trace_ids: list[str]
    notes: list[str] = field(default_factory=list)


def choose_traces(session: Session, asked: AssessInput) -> ChosenTraces:
    """Return the finished traces that an assessment asks for, newest first."""
    if asked.trace_ids:
        return ChosenTraces(list(dict.fromkeys(asked.trace_ids)))
    if asked.agent_id and not (agent := Agent.get(session, asked.agent_id)).selector:
        return ChosenTraces([], [f"No trace names {agent.name}. Give it a selector."])
    fitting = _conditions(session, asked)
    in_window = [*fitting, Trace.dated_at >= asked.since]
    if asked.until:
        in_window.append(Trace.dated_at < asked.until)
    overdue = Trace.dated_at < clock.now() - ROOT_DUE_AFTER
    finished = ~Trace.running & (Trace.root_span_id.is_not(None) | overdue)
    newest = select(Trace.trace_id).order_by(Trace.dated_at.desc(), Trace.key.desc())
    trace_ids = list(session.scalars(newest.where(*in_window, finished).limit(asked.limit)))
    counts = select(func.count().filter(finished), func.count().filter(~finished))
    available, unfinished = session.execute(counts.where(*in_window)).one()
    notes = []
    if available > len(trace_ids):
        notes.append(f"The limit took the newest {len(trace_ids):,} of {available:,} traces.")
    if unfinished:
        notes.append(f"Left out {counted(unfinished, 'trace')} that may still be running.")
    if not available and not unfinished:
        notes.append(_why_none(session, asked, fitting))
    return ChosenTraces(trace_ids, notes)


def _conditions(session: Session, asked: AssessInput) -> list[ColumnElement[bool]]:
    agents = select(Agent).where(Agent.project_id == asked.project_id, Agent.selector.is_not(None))
    if asked.agent_id:
        agents = agents.where(Agent.id == asked.agent_id)
    selectors = [agent.effective_selector for agent in session.scalars(agents)]
    conditions = [Trace.project_id == asked.project_id]
    if asked.agent_id:
        conditions += [selector.condition() for selector in selectors]
    if asked.environment:
        own = [
            (selector.condition(), selector.column("environment"))
            for selector in selectors
            if selector.environment_attribute
        ]
        environment = case(*own, else_=Trace.environment) if own else Trace.environment
        conditions.append(environment == asked.environment)
    return conditions


def _why_none(session: Session, asked: AssessInput, fitting: list[ColumnElement[bool]]) -> str:
    span = select(func.min(Trace.dated_at), func.max(Trace.dated_at)).where(and_(*fitting))
    first, last = session.execute(span).one()
    if first:
        return (
            f"No trace lies in the window. The stored ones run from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}: set `since` to read them."
        )
    if asked.agent_id or asked.environment:
        return "No stored trace is of that agent and environment."
    return f"The project has no traces yet. {NextStep.SEND_TRACES.link('Send some')}."


class TraceOwners:
    """Tells which agents a trace belongs to.

    An excluded agent keeps its traces, so that they do not come back under another name.
    """

    def __init__(self, agents: Iterable[Agent]) -> None:
        self._selectors: dict[Agent, Selector] = {}
        for agent in agents:
            if agent.selector and (agent.present or agent.excluded):
                self._selectors[agent] = agent.effective_selector
            elif agent.excluded:
                self._selectors[agent] = Selector(agent=agent.name)

    def all_of(self, trace: Trace) -> list[Agent]:
        """Return every agent whose selector takes a trace."""
        selectors = self._selectors.items()
        fitting = [agent for agent, selector in selectors if selector.matches(trace)]
        if fitting or trace.root_span_id or trace.agents or not trace.service:
            return fitting
        # The span that would have named the agent is the one that is missing.
        same = [agent for agent, selector in selectors if selector.service == trace.service]
        return same if len(same) == 1 else []

    def of(self, trace: Trace, acting: str | None = None) -> Agent | None:
        """Return the agent with the best claim. `acting` is the name that the spans give."""

        def claim(agent: Agent) -> tuple[int, ...]:
            choices = self._selectors[agent].alternatives
            fitting = [each for each in choices if each.matches(trace)] or choices
            selector = next((each for each in fitting if each.agent in (None, acting)), fitting[0])
            conditions = [selector.service, selector.name, selector.agent, *selector.attributes]
            is_another = acting is not None and selector.agent not in (None, acting)
            order = trace.agents.index(selector.agent) if selector.agent in trace.agents else 0
            precision, can_change = sum(map(bool, conditions)), bool(agent.owned_paths)
            return not is_another, agent.selector_confirmed, precision, -order, can_change

        return max(self.all_of(trace), key=claim, default=None)
