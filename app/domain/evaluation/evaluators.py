"""Prepares the measurement for an agent, and freezes it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from uuid import UUID

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.agents.models import Agent
from app.domain.evaluation.datasets import import_dataset
from app.domain.evaluation.models import Case, Dataset, Evaluator, Split
from app.domain.evaluation.scorers import SCORERS
from app.domain.projects.sources import Source
from app.domain.tasks.questions import Question
from app.scanner.config import CONFIG_FILE, EXAMPLE, AgentConfig

FEWEST_HOLDOUT_CASES = 10


def freeze_evaluator(
    session: Session,
    agent: Agent,
    source: Source,
    dataset_id: UUID | None,
    ask: Callable[[Question], str],
) -> Evaluator:
    """Reuses the version that measures in the same way, if there is one."""
    config = asdict(_runnable_config(agent))
    earlier = session.scalars(
        select(Evaluator).where(Evaluator.agent_id == agent.id).order_by(Evaluator.version)
    ).all()
    if dataset_id:
        dataset = Dataset.get(session, dataset_id)
    elif config["cases"]:
        dataset = import_dataset(
            session, agent.project_id, config["cases"], _read_cases(source, config["cases"])
        )
    else:
        dataset = (
            Dataset.get(session, earlier[-1].dataset_id)
            if earlier
            else _uploaded_dataset(session, agent, ask)
        )
    _require_enough_cases(session, dataset)
    for evaluator in earlier:
        if (evaluator.dataset_id, evaluator.config) == (dataset.id, config):
            return evaluator
    evaluator = Evaluator(
        agent_id=agent.id, version=len(earlier) + 1, dataset_id=dataset.id, config=config
    )
    session.add(evaluator)
    session.flush()
    return evaluator


def _runnable_config(agent: Agent) -> AgentConfig:
    slots = [prompt["slot"] for prompt in agent.prompts]
    config = replace(AgentConfig(**agent.config or {}), prompts=slots)
    if not config.run:
        example = EXAMPLE.replace(
            "my_agent", agent.name if agent.name.isidentifier() else f'"{agent.name}"'
        )
        raise InvalidInput(
            f"Ratchet does not know how to run {agent.name}. Give it a `run` command in "
            f"{CONFIG_FILE}, for example:\n\n{example}"
        )
    if not config.prompts:
        raise InvalidInput(
            f"No prompt of {agent.name} was found. Name its file or its string in {CONFIG_FILE}: "
            'prompts = ["prompt.txt"], or prompts = ["agent.py#SYSTEM_PROMPT"].'
        )
    for path in config.prompt_paths:
        if not any(
            owned == "." or f"{path}/".startswith(f"{owned}/") for owned in agent.owned_paths
        ):
            raise InvalidInput(
                f"{path} holds a prompt of {agent.name}, but is not among the paths that it owns. "
                "Add it to them, or take the prompt out."
            )
    if config.scorer not in SCORERS:
        raise InvalidInput(
            f"{CONFIG_FILE} names the scorer {config.scorer!r}. Use one of: {', '.join(SCORERS)}."
        )
    return config


def _read_cases(source: Source, path: str) -> bytes:
    """From the commit, or else from disk, since case files are often ignored by git."""
    try:
        committed = source.read(path)
    except InvalidInput:
        committed = None
    file = source.folder / Path(path).expanduser()
    if committed is None and not file.is_file():
        raise InvalidInput(f"There is no file {path}. Correct `cases` in {CONFIG_FILE}.")
    try:
        return file.read_bytes() if committed is None else committed
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def _uploaded_dataset(session: Session, agent: Agent, ask: Callable[[Question], str]) -> Dataset:
    of_project = select(Dataset).where(Dataset.project_id == agent.project_id)
    datasets = session.scalars(of_project.order_by(Dataset.position)).all()
    if len(datasets) > 1:
        choices = {
            str(each.id): f"{each.name}, {counted(each.case_count, 'case')}" for each in datasets
        }
        return Dataset.get(
            session, ask(Question("dataset", f"Which dataset measures {agent.name}?", choices))
        )
    if not datasets:
        raise InvalidInput(
            f"Ratchet does not know which cases measure {agent.name}. Name a CSV or JSONL file "
            f"with `cases` in {CONFIG_FILE} or with --cases, or give Go a `dataset_id`."
        )
    return datasets[0]


def _require_enough_cases(session: Session, dataset: Dataset) -> None:
    by_split = select(Case.split, func.count(distinct(Case.unit))).group_by(Case.split)
    counts = dict(session.execute(by_split.where(Case.dataset_id == dataset.id)).all())
    train, validation, holdout = (counts.get(split, 0) for split in Split)
    if holdout < FEWEST_HOLDOUT_CASES or not train or not validation:
        raise InvalidInput(
            f"{dataset.name} is too small to prove anything: its "
            f"{counted(dataset.case_count, 'case')} split into {train} distinct for training, "
            f"{validation} for validation and {holdout} for the holdout, which needs at least "
            f"{FEWEST_HOLDOUT_CASES}. Nothing was spent. Add cases: about 40 are the least, "
            "and 250 can show a gain of 15 points."
        )
