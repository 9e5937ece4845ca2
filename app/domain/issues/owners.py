"""Which one agent answers for a trace, where the selectors of several may take it."""

from collections.abc import Iterable

from app.domain.agents import Agent
from app.domain.traces import Selector, Trace


class Owners:
    """An excluded agent keeps its traces, so that they do not come back under another name."""

    def __init__(self, agents: Iterable[Agent]) -> None:
        self._selectors: dict[Agent, Selector] = {}
        for agent in agents:
            if agent.selector and (agent.present or agent.excluded):
                self._selectors[agent] = agent.effective_selector
            elif agent.excluded:
                self._selectors[agent] = Selector(agent=agent.name)

    def all_of(self, trace: Trace) -> list[Agent]:
        selectors = self._selectors.items()
        fitting = [agent for agent, selector in selectors if selector.matches(trace)]
        if fitting or trace.root_span_id or trace.agents or not trace.service:
            return fitting
        # The span that would have named the agent is the one that is missing.
        same = [agent for agent, selector in selectors if selector.service == trace.service]
        return same if len(same) == 1 else []

    def of(self, trace: Trace, acting: str | None = None) -> Agent | None:
        """`acting` is the agent that the spans in question name."""

        def claim(agent: Agent) -> tuple[int, ...]:
            selector = self._selectors[agent]
            conditions = [selector.service, selector.name, selector.agent, *selector.attributes]
            is_another = acting is not None and selector.agent not in (None, acting)
            turn = trace.agents.index(selector.agent) if selector.agent in trace.agents else 0
            precision, can_change = sum(map(bool, conditions)), bool(agent.owned_paths)
            return not is_another, agent.selector_confirmed, precision, -turn, can_change

        return max(self.all_of(trace), key=claim, default=None)
