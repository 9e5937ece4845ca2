"""Gathers what an agent needs to run, for any task that runs one. Call it outside a transaction."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from types import SimpleNamespace
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import AgentConfig
from app.core import clock
from app.core.database import Json, transaction
from app.core.errors import InvalidInput
from app.domain.agents import Agent
from app.domain.datasets import Dataset, copies_on_disk, sealed_files
from app.domain.evaluation.evaluation import Evaluation
from app.domain.evaluation.evaluators import latest_evaluator
from app.domain.evaluation.models import Evaluator
from app.domain.execution import (
    AgentIdentity,
    Copies,
    Dependencies,
    Environment,
    Gateway,
    ProjectLayout,
    with_env_files,
)
from app.domain.memory import freeze_memory
from app.domain.projects import ProjectSource, scratch_folder
from app.domain.prompts import VersionState, active_prompt, registered_agent
from app.domain.regressions import checks_of
from app.domain.secrets import granted_variables
from app.domain.tasks import TaskRun, require_prices
from app.integrations.manifests import joined
from app.integrations.models import Models
from app.integrations.sandbox import chosen_sandbox
from app.scanner import with_companions
from schemas.prompts import PromptVersionSchema


@contextmanager
def open_evaluation(
    task: TaskRun, source: ProjectSource, evaluator: Evaluator, models: Models
) -> Iterator[Evaluation]:
    """The evaluator need not be saved yet."""
    with transaction() as session:
        dataset = Dataset.get(session, evaluator.dataset_id)
        checks = checks_of(session, evaluator.agent_id)
    config, files = evaluator.config, evaluator.files
    require_prices(task, models, [config.model, config.judge])
    with open_environment(
        task, source, evaluator.agent_id, config, models, files=files, dataset=dataset
    ) as environment:
        environment.agent = replace(environment.agent, memory_digest=evaluator.memory_digest)
        with closing(Evaluation(task, environment, dataset.is_labelled, checks)) as evaluation:
            yield evaluation


@contextmanager
def open_environment(
    task: TaskRun,
    source: ProjectSource,
    agent_id: UUID,
    config: AgentConfig,
    models: Models,
    *,
    files: Mapping[str, str] | None = None,
    dataset: Dataset | None = None,
) -> Iterator[Environment]:
    """The files of the dataset, by default the agent's latest, stay out of every worktree."""
    identity = task.step(f"identity {agent_id}", lambda session: _identity(session, agent_id))
    with transaction() as session:
        granted = granted_variables(session, source.project_id, with_companions(config.env))
        dataset = dataset or _latest_dataset(session, agent_id)
    dependencies = dependencies_of(task, source, agent_id, config)
    for name in config.copy:
        if joined(dependencies.layout.project, name).startswith("../"):
            raise InvalidInput(f"Cannot copy {name}, which lies outside the project's repository.")
    sealed = sealed_files(source, config.cases, dataset)
    path = dependencies.path
    case_copies = copies_on_disk(source, sealed, path) if chosen_sandbox().name else []
    with scratch_folder() as stage:
        case_paths = [*(source.folder / name for name in sealed.names), *case_copies]
        copies = Copies(source.folder, config.copy, stage, case_paths, sealed.blobs)
        environment = Environment(
            source,
            config,
            with_env_files(granted, copies.env_files),
            models,
            task.processes,
            Gateway(task, models, config.timeout),
            path=path,
            dependencies=dependencies,
            case_files=source.copies_of(sealed.blobs, sealed.names),
            quoting_files=source.copies_of((), sealed.quoting),
            case_copies=case_copies,
            copies=copies,
            agent=AgentIdentity(**identity),
            files=files or {},
        )
        with closing(environment):
            yield environment


def dependencies_of(
    task: TaskRun, source: ProjectSource, agent_id: UUID, config: AgentConfig
) -> Dependencies:
    with transaction() as session:
        agent = Agent.get(session, agent_id)
    package = agent.detected.package if agent.detected else None
    path = task.shell_path
    layout = ProjectLayout(source, agent.path, config)
    return Dependencies(layout, config, path, [package] if package else [])


def _identity(session: Session, agent_id: UUID) -> Json:
    member, active = registered_agent(session, agent_id), active_prompt(session, agent_id)
    # Never stored. It gives a prompt that is only in the repository the registry's shape.
    stand_in = SimpleNamespace(
        id=agent_id,
        created_at=clock.now(),
        member=member,
        agent_id=agent_id,
        version=0,
        state=VersionState.ACTIVE,
        author="Ratchet",
        activated_at=None,
        activated_by=None,
        replaced_version=None,
    )
    identity = AgentIdentity(
        str(agent_id),
        member.agent.name,
        member.slug,
        freeze_memory(session, agent_id),
        active.text if active else None,
        PromptVersionSchema().dump(active or stand_in),
    )
    return asdict(identity)


def _latest_dataset(session: Session, agent_id: UUID) -> Dataset | None:
    evaluator = latest_evaluator(session, agent_id)
    return Dataset.get(session, evaluator.dataset_id) if evaluator else None
