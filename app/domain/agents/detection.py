"""Brings a project's agents up to date with its code."""

from contextlib import suppress
from dataclasses import asdict
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import storable
from app.domain.agents.bindings import apply_detected, prompt_entry
from app.domain.agents.matching import Marks, match
from app.domain.agents.models import Agent, Origin
from app.domain.projects.models import Project
from app.domain.projects.sources import Source
from app.scanner.found import FoundAgent, Scan
from app.scanner.scan import distinct_names, scan
from app.scanner.slots.slot import Slot


def scan_source(source: Source) -> Scan:
    with source.worktree(source.base.revision) as folder:
        try:
            return scan(folder, source.folder.name)
        except InvalidInput as error:
            raise InvalidInput(" ".join([str(error), *source.base.notes])) from None


def store_agents(session: Session, source: Source, found: list[FoundAgent]) -> list[Agent]:
    """Agents keep their ids, a person's edits and exclusions. Returns those that the code has."""
    Project.get(session, source.project_id, lock=True).revision = source.base.revision
    of_project = select(Agent).where(Agent.project_id == source.project_id)
    stored = list(session.scalars(of_project.order_by(Agent.line, Agent.position)))
    agents = _stored_or_new(source.project_id, found, stored)
    _rename(session, agents, found, stored)
    for agent, site in zip(agents, found, strict=True):
        agent.present, agent.origin = True, Origin.CODE
        agent.framework, agent.path, agent.line = site.framework, site.path, site.line
        agent.config = asdict(site.config) if site.config else None
        apply_detected(agent, _detected(site))
    for agent in stored:
        agent.present = agent in agents or agent.origin is not Origin.CODE
        if "prompts" in agent.edited:
            agent.prompts = [_located(source, prompt) for prompt in agent.prompts]
    session.add_all(agents)
    session.flush()
    return agents


def _stored_or_new(project_id: UUID, found: list[FoundAgent], stored: list[Agent]) -> list[Agent]:
    scanned = [agent for agent in stored if agent.detected]
    marks = [Marks(**agent.detected["marks"]) for agent in scanned if agent.detected]
    pairs = match([Marks(**storable(asdict(Marks.of(site)))) for site in found], marks)
    # One that was added by hand, or seen in traces, is the detected agent of its name.
    unscanned = {agent.name: agent for agent in stored if not agent.detected}
    return [
        scanned[pairs[index]]
        if index in pairs
        else unscanned.get(name) or Agent(project_id=project_id, edited=[], tools=[])
        for index, name in enumerate(distinct_names(found))
    ]


def _rename(
    session: Session, agents: list[Agent], found: list[FoundAgent], stored: list[Agent]
) -> None:
    """A name stays until the code's own name for the agent changes, whatever comes up beside it."""
    renamed = [
        (agent, site)
        for agent, site in zip(agents, found, strict=True)
        if not agent.name
        or (
            "name" not in agent.edited
            and agent.detected
            and agent.detected["marks"]["name"] != storable(site.name)
        )
    ]
    # Two agents may swap their names, which must be unique after each statement.
    for agent, _ in renamed:
        agent.name = str(uuid4())
    session.flush()
    names = distinct_names([site for _, site in renamed], taken={agent.name for agent in stored})
    for (agent, _), name in zip(renamed, names, strict=True):
        agent.name = name


def _detected(site: FoundAgent) -> Json:
    detected: Json = storable(
        {
            "marks": asdict(Marks.of(site)),
            "package": site.package,
            "model": site.model,
            "tools": site.tools,
            "prompts": [prompt_entry(prompt.slot, prompt.line) for prompt in site.prompts],
            "tool_paths": site.tool_paths,
        }
    )
    return detected


def _located(source: Source, prompt: Json) -> Json:
    with suppress(InvalidInput):
        if (content := source.read(prompt["path"])) is not None:
            return prompt_entry(prompt["slot"], Slot(prompt["slot"], content).line)
    return prompt_entry(prompt["slot"])
