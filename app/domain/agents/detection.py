"""Brings a project's agents up to date with its code."""

from contextlib import closing, suppress
from dataclasses import replace
from operator import eq
from typing import TypeVar
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput, RatchetError
from app.core.processes import Processes
from app.core.text import shorten, storable
from app.core.typed_json import from_json, to_json
from app.domain.agents.bindings import apply_detected
from app.domain.agents.matching import Marks, is_same_name, match
from app.domain.agents.models import Agent, AgentOrigin, BoundSlot, DetectedBinding
from app.domain.projects import Project, ProjectSource, scanned_base
from app.scanner import FoundAgent, PromptSite, Scan, Skipped, distinct_names, refined, scan
from app.slots import Slot, full_text

_T = TypeVar("_T")
_KEPT_CHARACTERS = 10_000


def scan_source(source: ProjectSource) -> Scan:
    """Scan a project's base commit for agents."""
    with source.worktree(source.base.revision) as folder:
        try:
            found = scan(folder, source.name)
        except InvalidInput as error:
            raise InvalidInput(" ".join([str(error), *source.base.notes])) from None
    reason = "a repository of its own, to be added as a project"
    nested = [Skipped(path, reason) for path in source.nested_repositories]
    return Scan([*found.agents, *found.teams], [*found.skipped, *nested])


def store_agents(session: Session, source: ProjectSource, found: list[FoundAgent]) -> list[Agent]:
    """Store a scan, and return the agents that the code has.

    Known agents keep their ids, a person's edits and their exclusion.
    """
    Project.get(session, source.project_id, lock=True).revision = source.base.revision
    of_project = select(Agent).where(Agent.project_id == source.project_id)
    every = list(session.scalars(of_project.order_by(Agent.line, Agent.position)))
    stored = [agent for agent in every if not agent.joined_id]
    found = _join_declarations(found, stored)
    agents = _stored_or_new(source.project_id, found, stored)
    _rename(session, agents, found, every)
    for agent in agents:
        # Systems name their members by id, also those that are new.
        agent.id = agent.id or uuid4()
    ids = {site.key: str(agent.id) for agent, site in zip(agents, found, strict=True)}
    for agent, site in zip(agents, found, strict=True):
        agent.present, agent.origin = True, AgentOrigin.CODE
        agent.framework, agent.path, agent.line = site.framework, site.path, site.line
        agent.config = site.config
        apply_detected(agent, _detected(site, ids))
    for agent in stored:
        agent.present = agent in agents or agent.origin is not AgentOrigin.CODE
        if "prompts" in agent.edited:
            agent.prompts = [_located(source, prompt) for prompt in agent.prompts]
    session.add_all(agents)
    session.flush()
    return agents


def slot_texts(session: Session, agent: Agent) -> dict[str, str]:
    """Return the start of each slot's text in an agent's system, at the last scan's commit."""
    scanned = [member.detected for member in agent.members if member.detected]
    texts = {address: text for each in scanned for address, text in each.texts.items()}
    # A person may have listed these since, or 0.1.0 scanned them, which kept no text.
    if unread := [each for each in agent.system_slots if each.slot not in texts]:
        project = Project.get(session, agent.project_id)
        with suppress(RatchetError), closing(Processes()) as processes:
            if found := scanned_base(project):
                texts |= _read_texts(ProjectSource(project, found[0], processes), unread)
    return texts


def _read_texts(source: ProjectSource, slots: list[BoundSlot]) -> dict[str, str]:
    texts = {}
    for each in slots:
        with suppress(InvalidInput):
            if (content := source.read(each.path)) is not None:
                text = full_text(Slot(each.slot, content).plain)
                texts[each.slot] = storable(shorten(text, _KEPT_CHARACTERS))
    return texts


def _recognised(found: list[FoundAgent], stored: list[Agent]) -> dict[int, Agent]:
    """Return the stored agent that each found one is, by its index in `found`."""
    scanned = [agent for agent in stored if agent.detected]
    pairs = match(
        [_as_stored(Marks.of(site)) for site in found],
        [agent.detected.marks for agent in scanned if agent.detected],
        gone={index for index, agent in enumerate(scanned) if not agent.present},
    )
    return {index: scanned[other] for index, other in pairs.items()}


def _join_declarations(found: list[FoundAgent], stored: list[Agent]) -> list[FoundAgent]:
    """Join tables of ratchet.toml to the agents in the code that Ratchet shows by that name."""
    declared = {site.name: site for site in found if site.path == CONFIG_FILE}
    in_code = [site for site in found if site.path != CONFIG_FILE]
    for index, agent in _recognised(in_code, stored).items():
        site = in_code[index]
        if agent.path != CONFIG_FILE and not site.config and agent.name in declared:
            in_code[index] = refined(site, declared.pop(agent.name))
    return [*declared.values(), *in_code]


def _stored_or_new(project_id: UUID, found: list[FoundAgent], stored: list[Agent]) -> list[Agent]:
    known = _recognised(found, stored)
    names = dict(enumerate(distinct_names(found)))
    # One that was added by hand, or seen in traces, is the detected agent of its name.
    for is_namesake in (eq, is_same_name):
        for agent in stored:
            if not agent.detected and agent not in known.values():
                new = [
                    index for index in names.keys() - known if is_namesake(names[index], agent.name)
                ]
                known |= dict.fromkeys(new, agent) if len(new) == 1 else {}
    return [
        known.get(index) or Agent(project_id=project_id, edited=[], tools=[]) for index in names
    ]


def _rename(
    session: Session, agents: list[Agent], found: list[FoundAgent], stored: list[Agent]
) -> None:
    """Rename the agents whose name in the code has changed. The others keep theirs."""
    renamed = [
        (agent, site)
        for agent, site in zip(agents, found, strict=True)
        if "name" not in agent.edited
        and (agent.detected.marks.name if agent.detected else agent.name) != storable(site.name)
    ]
    # Two agents may swap their names, which must be unique after each statement.
    for agent, _ in renamed:
        agent.name = str(uuid4())
    session.flush()
    names = distinct_names([site for _, site in renamed], taken={agent.name for agent in stored})
    for (agent, _), name in zip(renamed, names, strict=True):
        agent.name = name


def _detected(site: FoundAgent, ids: dict[str, str]) -> DetectedBinding:
    """Return what was found. `ids` holds the id of each agent by its key in the scan."""

    def bound(sites: list[PromptSite]) -> list[BoundSlot]:
        return [BoundSlot.at(each.slot, each.line, each.role) for each in sites]

    system = site.system and replace(
        site.system,
        nodes=[replace(node, agent=ids.get(node.agent or "")) for node in site.system.nodes],
    )
    binding = DetectedBinding(
        Marks.of(site),
        site.model,
        site.tools,
        bound(site.prompts),
        site.tool_paths,
        site.package,
        site.variables,
        bound(site.descriptions),
        system,
        site.is_entry,
        {
            each.slot: shorten(each.written or each.text, _KEPT_CHARACTERS)
            for each in (*site.prompts, *site.descriptions)
            if each.opens
        },
    )
    return _as_stored(binding)


def _as_stored(value: _T) -> _T:
    """Return a value as Postgres will give it back."""
    return from_json(to_json(value, type(value)), type(value))


def _located(source: ProjectSource, prompt: BoundSlot) -> BoundSlot:
    with suppress(InvalidInput):
        if (content := source.read(prompt.path)) is not None:
            return replace(prompt, line=Slot(prompt.slot, content).line)
    return replace(prompt, line=None)
