"""Freezes evaluators, and finds them again."""

from uuid import UUID

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.datasets import Case, CaseSelection, Dataset, Split, newest, selected
from app.domain.evaluation.models import Evaluator

FEWEST_HOLDOUT_CASES = 10


def latest_evaluator(session: Session, agent_id: UUID) -> Evaluator | None:
    """Return the agent's evaluator that was last prepared, if any."""
    of_agent = select(Evaluator).where(Evaluator.agent_id == agent_id)
    newest_first = (Evaluator.used_at.desc().nulls_last(), Evaluator.version.desc())
    return session.scalar(of_agent.order_by(*newest_first).limit(1))


def current_evaluator(session: Session, agent_id: UUID) -> Evaluator | None:
    """Return the agent's latest evaluator, frozen again if its dataset has a newer version.

    The runner and the scorer stay. So do the cases, if the newest version has too few for them.
    """
    if (last := latest_evaluator(session, agent_id)) is None:
        return None
    used = Dataset.get(session, last.dataset_id)
    if (dataset := newest(session, used)).version == used.version:
        return last
    if selection := CaseSelection.LABELLED if used.is_labelled else used.selection:
        dataset = selected(session, dataset, selection)
    if (used.is_labelled and not dataset.is_labelled) or not has_enough_cases(session, dataset):
        return last
    kept = {"config": last.config, "memory_digest": last.memory_digest, "draft": last.draft}
    return freeze_evaluator(session, Evaluator(agent_id=agent_id, dataset_id=dataset.id, **kept))


def freeze_evaluator(session: Session, checked: Evaluator) -> Evaluator:
    """Store an unsaved evaluator, or return the agent's version that measures in the same way."""
    Agent.get(session, checked.agent_id, lock=True)
    earlier = session.scalars(select(Evaluator).where(Evaluator.agent_id == checked.agent_id)).all()
    evaluator = next((each for each in earlier if _identity(each) == _identity(checked)), None)
    if evaluator is None:
        evaluator = Evaluator(
            agent_id=checked.agent_id,
            version=len(earlier) + 1,
            dataset_id=checked.dataset_id,
            config=checked.config,
            memory_digest=checked.memory_digest,
        )
        session.add(evaluator)
    # The files are the same. The rest is what the next preparation remembers.
    evaluator.draft, evaluator.used_at = checked.draft, clock.now()
    session.flush()
    return evaluator


def _identity(evaluator: Evaluator) -> object:
    return evaluator.dataset_id, evaluator.config, evaluator.memory_digest, evaluator.files


def has_enough_cases(session: Session, dataset: Dataset) -> bool:
    """Return whether a dataset's splits are large enough to prove something."""
    try:
        require_enough_cases(session, dataset)
    except InvalidInput:
        return False
    return True


def require_enough_cases(session: Session, dataset: Dataset, was_free: bool = True) -> None:
    """Raise InvalidInput if a dataset's splits are too small to prove anything."""
    by_split = select(Case.split, func.count(distinct(Case.unit))).group_by(Case.split)
    counts = dict(session.execute(by_split.where(Case.dataset_id == dataset.id)).all())
    train, validation, holdout = (counts.get(split, 0) for split in Split)
    if holdout < FEWEST_HOLDOUT_CASES or not train or not validation:
        spent = "Nothing was spent" if was_free else "The agent was not run"
        raise InvalidInput(
            f"{dataset.name} is too small to prove anything: its "
            f"{counted(dataset.case_count, 'case')} split into {train} distinct for training, "
            f"{validation} for validation and {holdout} for the holdout, which needs at least "
            f"{FEWEST_HOLDOUT_CASES}. Near-duplicates and the cases of a group count once. "
            f"{spent}. Add cases: about 40 are the least, and 250 can show a gain of 15 points."
        )
