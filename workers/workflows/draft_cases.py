"""Has the brain write cases for an agent, or label those that have no answer."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.errors import InvalidInput
from app.core.settings import settings
from app.domain.agents import Agent
from app.domain.datasets import Dataset, all_cases, label_cases, store_dataset, write_cases
from app.domain.projects import Project
from app.domain.prompts import active_prompt
from app.domain.secrets import masker_for
from app.domain.tasks import TaskRun, open_brain
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from app.slots import Slot, full_text
from workers.workflows.detect import open_source


def run(task: TaskRun) -> Json:
    wanted = task.input
    with transaction() as session:
        agent = Agent.get(session, wanted["agent_id"])
        has_code = Project.get(session, agent.project_id).has_code
        mask = masker_for(session, agent.project_id)
        given = wanted["dataset_id"] and Dataset.get(session, wanted["dataset_id"])
        unlabelled = all_cases(session, given)[: wanted["count"]] if given else []
        registered = active_prompt(session, agent.id)
    name, access = chosen_brain(wanted["brain"], agent.declared.model)
    if not name:
        raise InvalidInput("Ratchet has no model. Choose one under Settings or in RATCHET_MODEL.")
    found = [registered.text] if registered else _in_code(task, agent) if has_code else []
    prompts = task.step("prompts", lambda _: {"texts": list(map(mask, found))})["texts"]
    if not prompts and not wanted["details"]:
        raise InvalidInput(f"No prompt of {agent.name} is known. Say in `details` what it does.")
    brain = open_brain(task, Models(task.processes, access, settings().home), name, mask)
    if given:
        cases = label_cases(task, brain, agent.name, prompts, unlabelled, wanted["details"])
        title, asked = f"{given.name}, labelled by {name}", len(unlabelled)
    else:
        cases = write_cases(task, brain, agent.name, prompts, wanted["count"], wanted["details"])
        title, asked = f"Cases for {agent.name} by {name}", wanted["count"]
    short = [f"The model gave {len(cases):,} of {asked:,} cases."] if len(cases) < asked else []

    def store(session: Session) -> Json:
        dataset = store_dataset(session, UUID(wanted["project_id"]), title, cases, short)
        return {"dataset_id": str(dataset.id), "case_count": len(cases), "notes": dataset.notes}

    return task.step("store", store)


def _in_code(task: TaskRun, agent: Agent) -> list[str]:
    source = open_source(task, agent.project_id)
    return [
        full_text(Slot(prompt.slot, content).plain)
        for prompt in agent.prompts
        if (content := source.read(prompt.path)) is not None
    ]
