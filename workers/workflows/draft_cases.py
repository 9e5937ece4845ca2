"""Draft cases: the brain writes cases for an agent, or labels those that have no answer."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.settings import settings
from app.domain.agents import Agent
from app.domain.datasets import (
    CaseSelection,
    Dataset,
    DatasetEdit,
    NewCase,
    all_cases,
    label_cases,
    selected,
    store_dataset,
    write_cases,
)
from app.domain.projects import Project
from app.domain.prompts import active_prompt
from app.domain.secrets import masker_for
from app.domain.tasks import DraftCasesInput, TaskRun, open_brain
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from app.slots import Slot, full_text
from schemas.task_results import DraftCasesResult
from workers.workflows.detect import open_source


@dataclass(frozen=True)
class _MaskedPrompts:
    texts: list[str]


def run(task: TaskRun[DraftCasesInput]) -> DraftCasesResult:
    """Show the brain the agent's prompts, and store its cases, or its labels as a new version."""
    options = task.input
    with transaction() as session:
        agent = Agent.get(session, options.agent_id)
        has_code = Project.get(session, agent.project_id).has_code
        mask = masker_for(session, agent.project_id)
        given = Dataset.get(session, options.dataset_id) if options.dataset_id else None
        stored = all_cases(session, given) if given else []
        unlabelled = [case for case in stored if not NewCase.like(case).is_answered][
            : options.count
        ]
        registered = active_prompt(session, agent.id)
    name, access = chosen_brain(options.brain, agent.declared.model)
    if not name:
        raise InvalidInput(f"Ratchet has no model. {NextStep.CHOOSE_MODEL.link('Choose one')}.")
    found = [registered.text] if registered else _prompts_in_code(task, agent) if has_code else []
    masked = _MaskedPrompts(list(map(mask, found)))
    prompts = task.step("prompts", lambda _: masked, _MaskedPrompts).texts
    if not prompts and not options.details:
        raise InvalidInput(f"No prompt of {agent.name} is known. Say in `details` what it does.")
    brain = open_brain(task, Models(task.processes, access, settings().home), name, mask)
    if given:
        cases = label_cases(task, brain, agent.name, prompts, unlabelled, options.details)
    else:
        cases = write_cases(task, brain, agent.name, prompts, options.count, options.details)
    asked = len(unlabelled) if given else options.count
    notes = [f"The model gave {len(cases):,} of {asked:,} cases."] if len(cases) < asked else []

    def store(session: Session) -> DraftCasesResult:
        shortfall = next(iter(notes), None)
        if given:
            edit = DatasetEdit(session, given, name)
            edit.label(cases)
            dataset = selected(session, edit.store(), CaseSelection.LABELLED)
            return DraftCasesResult(dataset.id, len(cases), [*notes, *dataset.notes], shortfall)
        title = f"Cases for {agent.name} by {name}"
        dataset = store_dataset(session, options.project_id, title, cases, notes, author=name)
        return DraftCasesResult(dataset.id, len(cases), dataset.notes, shortfall)

    return task.step("store", store, DraftCasesResult)


def _prompts_in_code(task: TaskRun, agent: Agent) -> list[str]:
    source = open_source(task, agent.project_id)
    return [
        full_text(Slot(prompt.slot, content).plain)
        for prompt in agent.prompts
        if (content := source.read(prompt.path)) is not None
    ]
