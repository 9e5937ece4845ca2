"""The part of a cycle in which the brain writes prompts."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.errors import InvalidInput, Unavailable
from app.core.next_steps import NextStep
from app.core.settings import settings
from app.core.text import digest
from app.domain.approvals import (
    WINDOW,
    Brief,
    add_proposal,
    brief_for,
    claim_proposing,
    copy_events,
    find_or_add_external_agent,
    rewrite,
    why_not_now,
)
from app.domain.memory import recall_lessons
from app.domain.prompts import active_prompt, find_agent
from app.domain.secrets import masker_for
from app.domain.tasks import CycleInput, TaskRun, open_brain
from app.integrations.brains import HostedAccess, chosen_brain
from app.integrations.companions import prompts_service
from app.integrations.models import Models
from workers.workflows.cycle_journal import Journal

_PART = "proposal"
# After so many outages in a row the brain is down, and waiting for it again helps no agent.
_MOST_OUTAGES = 3
_NO_PROMPT = "Its rewards are low, but it has no prompt in the registry."


@dataclass(frozen=True)
class _Skipped:
    why_not: str


@dataclass(frozen=True)
class _Added:
    id: UUID


_BRIEF_OR_SKIPPED: Any = Brief | _Skipped


def propose_for(task: TaskRun[CycleInput], journal: Journal, low_rewards: dict[str, float]) -> None:
    """Write a proposal for each agent with low rewards, unless another cycle is doing so."""
    if not low_rewards:
        return
    with task.fenced() as session:
        cycle = journal.cycle(session)
        is_outdated = cycle.checked_at is not None and cycle.checked_at < clock.now() - WINDOW
        may_go_on = not is_outdated and claim_proposing(session, cycle)
    if not may_go_on:
        why = "Its reading is over a day old" if is_outdated else "Another cycle is writing prompts"
        journal.note(_PART, None, f"{why}, so this cycle wrote none.")
        return
    writer = _Writer(task, journal)
    # Each cycle has its own order, so that no agent always waits behind those that fail.
    for done, slug in enumerate(sorted(low_rewards, key=lambda it: digest([str(task.id), it]))):
        if writer.outages >= _MOST_OUTAGES:
            journal.problem(_PART, None, "The model is down, so the rest wait for the next cycle.")
            return
        task.report("Writing proposals", done, len(low_rewards))
        with journal.part(_PART, slug):
            writer.propose(slug, low_rewards[slug])


class _Writer:
    """Writes proposals, and counts the brain's outages in a row."""

    def __init__(self, task: TaskRun[CycleInput], journal: Journal) -> None:
        self._task, self._journal = task, journal
        self.outages = 0

    def propose(self, slug: str, avg_reward: float) -> None:
        gather = partial(self._gather, slug, avg_reward)
        brief = self._task.step(f"brief {slug}", gather, _BRIEF_OR_SKIPPED)
        if isinstance(brief, _Skipped):
            self._journal.note(_PART, slug, brief.why_not)
            return
        text = self._write(brief)

        def store(session: Session) -> _Added:
            cycle = self._journal.cycle(session)
            return _Added(add_proposal(session, cycle, brief, text, self._brain[0]).id)

        self._task.step(f"proposal {slug}", store, _Added)

    def _gather(self, slug: str, avg_reward: float, session: Session) -> Brief | _Skipped:
        """Return an agent's brief. Companions are asked before the session connects."""
        external = prompts_service()
        reported = external.active(slug) if external else None
        if external and reported is None:
            return _Skipped(_NO_PROMPT)
        copy_events(self._task.fenced, slug, clock.now() - WINDOW)
        registered = (
            find_or_add_external_agent(session, slug)
            if reported
            else find_agent(session, slug, None)
        )
        if registered is None or not (
            active := reported or active_prompt(session, registered.agent_id)
        ):
            return _Skipped(_NO_PROMPT)
        if why_not := why_not_now(session, registered, active):
            return _Skipped(why_not)
        return brief_for(session, registered, active, avg_reward)

    def _write(self, brief: Brief) -> str:
        project_id = brief.project_id
        with transaction() as session:
            mask = masker_for(session, project_id)
        name, models = self._brain
        brain = open_brain(self._task, models, name, mask)
        lessons = recall_lessons(self._task, project_id, brief.agent_id, brief.text)
        outages, self.outages = self.outages, 0
        try:
            return rewrite(brain, lessons, brief)
        except Unavailable:
            self.outages = outages + 1
            raise

    @cached_property
    def _brain(self) -> tuple[str, Models]:
        """The request's brain, else the one at NEXUS_URL, else the service's."""
        sealed, nexus = self._task.input.brain, settings().nexus_url
        name, access = chosen_brain(sealed, None)
        if nexus and not sealed:
            url = nexus if urlsplit(nexus).path.strip("/") else f"{nexus.rstrip('/')}/v1"
            access = HostedAccess(url, settings().nexus_key)
            name = name if name and name.startswith("openai:") else "openai:default"
        if name is None:
            raise InvalidInput(f"Ratchet has no model. {NextStep.CHOOSE_MODEL.link('Choose one')}.")
        return name, Models(self._task.processes, access, Path(settings().home))
