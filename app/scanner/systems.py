"""Joins the agents of a scan into systems, finds their entries, and names their slots."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from app.conversations import handoff_tool
from app.core.folders import nearest_first
from app.scanner.found import AgentReference, FoundAgent, FoundLink, PromptSite, unique_names
from app.scanner.graph import LinkKind, NodeKind, SystemGraph, SystemLink, SystemNode
from app.slots import SlotKind, SlotRole, split_address

_NAMED_LIKE_AN_ENTRY = re.compile(
    r"triage|rout|orchestrat|coordinat|supervis|dispatch|root|main|manager|front|entry|starting",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Place:
    """An agent, or one of its steps."""

    key: str
    step: str | None = None


@dataclass(frozen=True)
class _Edge:
    source: _Place
    target: _Place
    link: FoundLink


class AgentIndex:
    """The agents of a scan, by the references that code has to them."""

    def __init__(self, agents: list[FoundAgent]) -> None:
        self.by_key = {agent.key: agent for agent in agents}
        self._by_call = {call: agent for agent in agents for call in agent.calls}
        self._by_name: defaultdict[str, dict[str, FoundAgent]] = defaultdict(dict)
        for agent in agents:
            for name in (agent.name, agent.anchor):
                self._by_name[name][agent.path] = agent
        self._edges = {agent.key: list(self._edges_of(agent)) for agent in agents}

    def find(self, reference: AgentReference, near: str) -> FoundAgent | None:
        """Return the agent that a reference in some file means, if it is one."""
        if named := self._by_name.get(reference.name) if reference.name else None:
            return named[nearest_first(list(named), near)[0]]
        agents = (self._by_call[call] for call in reference.calls if call in self._by_call)
        return next((each for each in agents if each.runs_at_once or not reference.is_run), None)

    def find_all(self, references: Iterable[AgentReference], near: str) -> list[FoundAgent]:
        """Return the agents among these references, each once."""
        found = filter(None, (self.find(reference, near) for reference in references))
        return list({agent.key: agent for agent in found}.values())

    def edges(self, key: str) -> list[_Edge]:
        """Return those of an agent's links that lead somewhere."""
        return self._edges[key]

    def reached_from(self, agent: FoundAgent) -> set[str]:
        """Return the keys of an agent and of all that it leads to."""
        return set(self.in_order(agent, with_guardrails=True))

    def in_order(self, entry: FoundAgent, with_guardrails: bool) -> list[str]:
        """Return the keys of an agent and of all that it leads to, the nearest first."""
        keys = [entry.key]
        for key in keys:
            for edge in self._edges[key]:
                is_followed = with_guardrails or edge.link.kind is not LinkKind.GUARDRAIL
                keys += [edge.target.key] if is_followed and edge.target.key not in keys else []
        return keys

    def _edges_of(self, agent: FoundAgent) -> Iterator[_Edge]:
        def place(end: AgentReference | str | None) -> _Place | None:
            if not isinstance(end, AgentReference):
                return _Place(agent.key, end)
            found = self.find(end, agent.path)
            return _Place(found.key) if found else None

        for link in agent.links:
            source, target = place(link.source), place(link.target)
            if (
                source
                and target
                and target != _Place(agent.key)
                and (source != target or source.step)
            ):
                yield _Edge(source, target, link)
            elif target and not source:
                # What comes before it is code that is no agent.
                yield _Edge(_Place(agent.key), target, replace(link, kind=LinkKind.RUNS))


def with_systems(agents: list[FoundAgent]) -> list[FoundAgent]:
    """Return the agents, each with its system and with a role for each slot."""
    plain = AgentIndex(agents)
    roles = {site: site.role for agent in reversed(agents) for site in _own_prompts(agent)}
    index = AgentIndex([_with_roles(plain, agent, roles) for agent in agents])
    reached = {key: index.reached_from(agent) for key, agent in index.by_key.items()}
    callers = defaultdict(list)
    for key, targets in reached.items():
        for target in targets:
            callers[target].append(index.by_key[key])
    found = []
    for key, agent in index.by_key.items():
        members = [index.by_key[each] for each in index.in_order(agent, with_guardrails=False)]
        # Agents that hand back to each other all lead to each other. One of them is the entry.
        is_first = all(caller.key in reached[key] for caller in callers[key])
        entry = max(callers[key], key=lambda each: _entry_rank(index, each))
        found.append(
            replace(
                agent,
                system=_graph(index, agent, members) if index.edges(key) else None,
                is_entry=is_first and entry is agent,
                member_slots=[site for member in members[1:] for site in member.slots],
            )
        )
    return found


def _entry_rank(index: AgentIndex, agent: FoundAgent) -> tuple[bool, int, int]:
    targets = {edge.target for edge in index.edges(agent.key)}
    return (
        bool(_NAMED_LIKE_AN_ENTRY.search(f"{agent.name} {agent.anchor}")),
        len(targets),
        agent.line,
    )


def _own_prompts(agent: FoundAgent) -> list[PromptSite]:
    """Return an agent's instructions with their roles. A team's are those of its members."""
    sites = [] if agent.members else [each for each in agent.prompts if not each.role.name]
    names = [f"{agent.name}.{_last_word(site)}" if sites[1:] else agent.name for site in sites]
    return [
        replace(site, role=SlotRole(SlotKind.INSTRUCTION, name, agent.name))
        for site, name in zip(sites, unique_names(names), strict=True)
    ]


def _last_word(site: PromptSite) -> str:
    path, selector = split_address(site.slot)
    word = selector.rpartition(".")[2] or path.rpartition("/")[2].partition(".")[0]
    return word.partition("~")[0]


def _with_roles(
    index: AgentIndex, agent: FoundAgent, roles: dict[PromptSite, SlotRole]
) -> FoundAgent:
    own = {site: site.role for site in _own_prompts(agent)}
    prompts = [
        replace(site, role=own.get(site) or roles.get(site, site.role)) for site in agent.prompts
    ]
    sites = [
        replace(site, role=replace(site.role, agent=agent.name)) for site in agent.descriptions
    ]
    sites += [site for edge in index.edges(agent.key) for site in _link_descriptions(index, edge)]
    # A text that instructs some agent is an instruction, wherever else it is used.
    sites = [site for site in dict.fromkeys(sites) if site not in roles]
    names = unique_names(site.role.name for site in sites)
    descriptions = [
        replace(site, role=replace(site.role, name=name))
        for site, name in zip(sites, names, strict=True)
    ]
    return replace(agent, prompts=prompts, descriptions=descriptions)


def _link_descriptions(index: AgentIndex, edge: _Edge) -> list[PromptSite]:
    """Return what a model reads of the agent that it may hand off to or call."""
    target, link = index.by_key[edge.target.key], edge.link
    is_handoff = link.kind is LinkKind.HANDOFF
    # In OpenAI's SDK an agent's summary is for handoffs alone.
    is_read = is_handoff or (link.kind is LinkKind.TOOL and target.framework != "openai-agents")
    sites = link.descriptions if link.is_described or not is_read else target.summary
    tool = (link.tool or handoff_tool(target.name)) if is_handoff else target.name
    role = SlotRole(SlotKind.TOOL_DESCRIPTION, tool, target.name, tool)
    return [replace(site, role=role) for site in sites]


def _graph(index: AgentIndex, entry: FoundAgent, members: list[FoundAgent]) -> SystemGraph:
    edges = [edge for member in members for edge in index.edges(member.key)]
    # A step that only runs the agent of its name is that agent.
    same = {
        edge.source: edge.target
        for edge in edges
        if edge.link.kind is LinkKind.RUNS
        and not edge.target.step
        and edge.source.step == index.by_key[edge.target.key].name
    }
    ways = dict.fromkeys(
        (same.get(edge.source, edge.source), same.get(edge.target, edge.target), edge.link.kind)
        for edge in edges
        if same.get(edge.source) != edge.target
    )
    places = [_Place(entry.key)]
    for place in places:
        places += dict.fromkeys(
            to for source, to, _ in ways if source == place and to not in places
        )
    places += dict.fromkeys(place for way in ways for place in way[:2] if place not in places)
    # Agents keep their names, by which handoffs are recognised.
    by_rank = sorted(places, key=lambda place: place.step is not None)
    unique = unique_names(place.step or index.by_key[place.key].name for place in by_rank)
    names, keys = dict(zip(by_rank, unique, strict=True)), {member.key for member in members}

    def node(place: _Place) -> SystemNode:
        if place.step is not None:
            return SystemNode(names[place], NodeKind.STEP)
        kind = NodeKind.TEAM if index.by_key[place.key].members else NodeKind.AGENT
        return SystemNode(
            names[place], kind if place.key in keys else NodeKind.GUARDRAIL, place.key
        )

    links = [SystemLink(names[source], names[target], kind) for source, target, kind in ways]
    return SystemGraph(list(map(node, places)), links)
