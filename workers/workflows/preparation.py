"""The steps of Go that cost nothing: freeze the evaluator, and gather what a search works with."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.errors import Conflict, InvalidInput
from app.core.model_names import ModelName
from app.domain.agents.detection import scan_source, store_agents
from app.domain.agents.models import Agent
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.copies import Copies
from app.domain.evaluation.datasets import cases_of
from app.domain.evaluation.environment import Environment
from app.domain.evaluation.evaluators import freeze_evaluator
from app.domain.evaluation.models import Case, Dataset, Evaluator, Split
from app.domain.projects.secrets import granted_variables
from app.domain.projects.sources import Source
from app.domain.projects.worktrees import scratch_folder
from app.domain.search.gates import open_slots
from app.domain.tasks.metered_brain import MeteredBrain
from app.domain.tasks.questions import Question
from app.domain.tasks.run import TaskRun
from app.integrations.brains.choice import chosen_brain
from app.integrations.brains.openai_chat import OpenAIChat
from app.integrations.models import Models
from app.scanner.config import AgentConfig
from app.scanner.slots.slot import Slot
from workers.workflows.detect import open_source

_MOST_TRAINING_CASES = 2000
_NO_BRAIN = (
    "No brain is set, so Ratchet tried examples only. With RATCHET_MODEL set, a model also "
    "rewrites the instruction."
)


@dataclass
class Prepared:
    evaluator: Evaluator
    dataset: Dataset
    train: list[Case]
    slots: dict[str, Slot]
    bench: Bench
    brain: MeteredBrain | None
    notes: list[str]


@contextmanager
def prepared(task: TaskRun) -> Iterator[Prepared]:
    with scratch_folder() as stage:
        go = _prepare(task, stage)
        with closing(go.bench):
            _require_same_environment(task, go)
            yield go


def _prepare(task: TaskRun, stage: Path) -> Prepared:
    task.report("Preparing the measurement")
    source = open_source(task, UUID(task.input["project_id"]))
    frozen = task.step("freeze", lambda session: _freeze(task, session, source))
    with transaction() as session:
        evaluator = Evaluator.get(session, frozen["evaluator_id"])
        config = AgentConfig(**evaluator.config)
        dataset = Dataset.get(session, evaluator.dataset_id)
        train = cases_of(session, dataset.id, Split.TRAIN, _MOST_TRAINING_CASES)
        granted = granted_variables(session, source.project_id, config.env)
    brain_name, access = chosen_brain(task.input["brain"], config.model)
    models = Models(task.processes, access, source.folder)
    path = task.input["shell_path"] or os.environ.get("PATH", os.defpath)
    named = [name for name in (config.cases, dataset.name) if name]
    case_files = source.copies_of(dataset.blob, named)
    copies = Copies(
        source.folder, config.copy, stage, [source.folder / name for name in named], dataset.blob
    )
    environment = Environment(
        source,
        config,
        granted,
        models,
        task.processes,
        path,
        frozen["packages"],
        case_files,
        copies,
    )
    brain = None
    if brain_name:
        connect = cache(lambda: OpenAIChat(models.endpoint(ModelName.parse(brain_name))))
        brain = MeteredBrain(task, connect, environment.secrets)
    notes = [
        *source.base.notes,
        *dataset.notes,
        *environment.notes,
        *([] if brain else [_NO_BRAIN]),
    ]
    slots = open_slots(source, config)
    return Prepared(evaluator, dataset, train, slots, Bench(task, environment), brain, notes)


def _freeze(task: TaskRun, session: Session, source: Source) -> Json:
    # In this step, so that the evaluator is that of this task's commit and of no later scan.
    store_agents(session, source, scan_source(source).agents)
    agent = Agent.get(session, task.input["agent_id"])
    dataset_id = task.input["dataset_id"] and UUID(task.input["dataset_id"])
    try:
        if not agent.present:
            raise InvalidInput(f"{agent.name} is no longer in the project. Choose another agent.")
        evaluator = freeze_evaluator(session, agent, source, dataset_id, task.ask)
    except InvalidInput as error:
        raise InvalidInput("\n".join([str(error), *source.base.notes])) from None
    packages = list(filter(None, [(agent.detected or {}).get("package")]))
    return {"evaluator_id": str(evaluator.id), "packages": packages}


def _require_same_environment(task: TaskRun, go: Prepared) -> None:
    """A new key is harmless, but another model would be credited to the prompt. A person knows."""
    current = go.bench.environment.fingerprint
    if task.step("environment", lambda _: {"fingerprint": current})["fingerprint"] == current:
        return
    changed = "The agent's variables, copied files or model URL changed after this task began."
    choices = {"yes": "It answers as before, as with a renewed key", "no": "End this task"}
    if task.ask(Question(f"environment {current}", f"{changed} Go on?", choices)) == "no":
        raise Conflict(f"{changed} Start it again.")
    go.notes.append(f"{changed} A person said that its answers are not affected.")
