"""Gathers what an agent needs to run, and opens an evaluator with that in a task."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import CONFIG_FILE, AgentConfig, Holding, parse_config
from app.core import clock
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.agents import Agent
from app.domain.datasets import Dataset, Split, cases_of, copies_on_disk, sealed_files
from app.domain.evaluation.dry_runs import DRY_RUNS, confirm_agent
from app.domain.evaluation.evaluation import Evaluation
from app.domain.evaluation.evaluators import latest_evaluator
from app.domain.evaluation.models import Evaluator
from app.domain.evaluation.spreading import EvaluationWorkspace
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
from app.domain.secrets import known_secrets, variables_for
from app.domain.tasks import TaskRun, require_prices
from app.integrations.manifests import joined
from app.integrations.models import Models
from app.integrations.sandbox import chosen_sandbox
from schemas.prompts import PromptVersionSchema


@contextmanager
def open_evaluation(
    task: TaskRun,
    source: ProjectSource,
    evaluator: Evaluator,
    models: Models,
    granted: dict[str, str] | None = None,
) -> Iterator[Evaluation]:
    """Open an evaluator for use in a task, outside a transaction. It need not be saved yet.

    `granted` is for a worker that joins another's evaluation, and takes that one's variables.
    """
    with transaction() as session:
        dataset = Dataset.get(session, evaluator.dataset_id)
        checks = checks_of(session, evaluator.agent_id)
        train = cases_of(session, dataset.id, Split.TRAIN, DRY_RUNS)
    config, files = evaluator.config, evaluator.files
    require_prices(task, models, [config.model, config.judge, config.user_model])
    with open_environment(
        task,
        source,
        evaluator.agent_id,
        config,
        models,
        files=files,
        dataset=dataset,
        granted=granted,
    ) as environment:
        environment.agent = replace(environment.agent, memory_digest=evaluator.memory_digest)

        def workspace() -> str:
            return EvaluationWorkspace.of(evaluator, environment).text

        evaluation = Evaluation(task, environment, dataset.is_labelled, checks, workspace)
        with closing(evaluation):
            # Otherwise the dry run came before the evaluator was frozen.
            if (
                not {*environment.config.write_tools} <= {*config.write_tools}
                or environment.config.holding != config.holding
            ):
                confirm_agent(task, environment.config, evaluation.dry_run, train)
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
    granted: dict[str, str] | None = None,
) -> Iterator[Environment]:
    """Gather what an agent needs to run, outside a transaction.

    The files of the dataset, by default the agent's latest, stay out of every worktree.
    """
    identity = task.step(
        f"identity {agent_id}", lambda session: _identity(session, agent_id), AgentIdentity
    )
    with transaction() as session:
        if granted is None:
            granted = variables_for(session, agent_id, config.env)
        dataset = dataset or _latest_dataset(session, agent_id)
        secrets = known_secrets(session, source.project_id)
        config = _with_declared_writes(config, source, Agent.get(session, agent_id))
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
            Gateway(task, models, config, secrets),
            path=path,
            dependencies=dependencies,
            case_files=source.copies_of(sealed.blobs, sealed.names),
            quoting_files=source.copies_of((), sealed.quoting),
            case_copies=case_copies,
            copies=copies,
            agent=identity,
            files=files or {},
        )
        with closing(environment):
            yield environment


def dependencies_of(
    task: TaskRun, source: ProjectSource, agent_id: UUID, config: AgentConfig
) -> Dependencies:
    """Return the agent's dependencies under this config. Nothing is installed yet."""
    with transaction() as session:
        agent = Agent.get(session, agent_id)
    package = agent.detected.package if agent.detected else None
    layout = ProjectLayout(source, agent.path, config)
    return Dependencies(layout, config, task.shell_path, [package] if package else [])


def _with_declared_writes(config: AgentConfig, source: ProjectSource, agent: Agent) -> AgentConfig:
    """Hold also the write tools that ratchet.toml has listed, or no longer lets run, by now."""
    declared = agent.declared
    with suppress(InvalidInput):
        declared = parse_config(source.read(CONFIG_FILE) or b"").get(agent.name, declared)
    if config.holding is not Holding.NONE or declared.holding is not Holding.NONE:
        live = [name for name in config.live_tools if name in declared.live_tools]
        config = replace(config, live_tools=live)
    if declared.holding is Holding.NONE:
        return config
    if config.holding is Holding.NONE:
        config = replace(config, write_tools=[])
    return replace(
        config,
        holding=config.holding if config.holding is Holding.ALL_BUT_READS else declared.holding,
        write_tools=list(dict.fromkeys([*config.write_tools, *declared.write_tools])),
    )


def _identity(session: Session, agent_id: UUID) -> AgentIdentity:
    registered, active = registered_agent(session, agent_id), active_prompt(session, agent_id)
    # Never stored. It gives a prompt that is only in the repository the registry's shape.
    stand_in = SimpleNamespace(
        id=agent_id,
        created_at=clock.now(),
        registered=registered,
        agent_id=agent_id,
        version=0,
        state=VersionState.ACTIVE,
        author="Ratchet",
        activated_at=None,
        activated_by=None,
        replaced_version=None,
    )
    return AgentIdentity(
        str(agent_id),
        registered.agent.name,
        registered.slug,
        freeze_memory(session, agent_id),
        active.text if active else None,
        PromptVersionSchema().dump(active or stand_in),
    )


def _latest_dataset(session: Session, agent_id: UUID) -> Dataset | None:
    evaluator = latest_evaluator(session, agent_id)
    return Dataset.get(session, evaluator.dataset_id) if evaluator else None
