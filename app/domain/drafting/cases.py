"""Chooses the cases: named ones, earlier ones, a file, an upload, traces, or the brain's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.datasets import (
    Case,
    Dataset,
    NewCase,
    label_cases,
    store_dataset,
    write_cases,
)
from app.domain.drafting.case_files import (
    CasesOption,
    ChosenCases,
    StoredDataset,
    found_files,
    import_file,
)
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.drafting.production_cases import cases_for_issue, newer_cases, spread_of_traces
from app.domain.drafting.rubrics import has_drafted_rubric, is_prose
from app.domain.evaluation import Evaluator, require_enough_cases
from app.domain.tasks import MeteredBrain, Question
from schemas.questions import CASES_QUESTION

_NEITHER = "neither"
_MOST_LABELLED = 500
_SEE_WHY = f"{NextStep.MAKE_CASES_FROM_TRACES.link('Make cases of them')} to see what they give."
_NAME_CASES = (
    "Answer with the path of a CSV, TSV, JSON, JSONL, YAML or xlsx file in the project, or with "
    f"the id of {NextStep.UPLOAD_CASES.link('an uploaded dataset')}. Or "
    f"{NextStep.CHOOSE_MODEL.link('choose a model')}, and a new Go has it write them."
)


def choose_cases(
    draft: EvaluatorDraft, prompts: Sequence[str], needs_labels: bool, may_be_open: bool
) -> ChosenCases:
    """Return the cases that measure the agent, which the brain writes or labels if need be.

    The brain learns from `prompts` what the agent is for. With `may_be_open`, cases stay without
    labels if their answers turn out to be free text.
    """
    task, name = draft.task, draft.agent.name
    cases = task.step(
        "cases", lambda session: _existing(draft, session) or ChosenCases(), ChosenCases
    )
    if found := bool(cases.dataset_id):
        with transaction() as session:
            dataset = Dataset.get(session, cases.dataset_id)
        if dataset.is_labelled or not needs_labels or (may_be_open and has_drafted_rubric(draft)):
            return cases
        # A rubric judges cases from traces, whose right answers the brain could only guess.
        if may_be_open and dataset.draw and draft.brain:
            return cases
    if draft.agent.declared.replay and not found:
        raise InvalidInput(
            f"A replay needs about 40 distinct runs of {name} in its traces. {_SEE_WHY}"
        )
    if draft.brain is None:
        problem = (
            f"The dataset {dataset.name} has no expected answers, which its scorer needs."
            if found
            else f"Ratchet found no cases for {name}."
        )
        question = f"{problem} Which cases measure it? {_NAME_CASES}"
        named = partial(_named, draft, question, needs_labels)
        return task.step("named cases", named, ChosenCases)
    draft.brain.check()
    if found:
        return _labelled(draft, draft.brain, prompts, cases, dataset.name, may_be_open)
    written = write_cases(task, draft.brain, name, prompts, details=draft.options.details)
    origin = f"The model wrote {counted(len(written), 'case')}. They are model-labelled."
    return ChosenCases(_store(draft, f"Cases that the model wrote for {name}", written), origin)


def _existing(draft: EvaluatorDraft, session: Session) -> ChosenCases | None:
    if given := draft.options.dataset_id:
        return _enough(session, ChosenCases(str(given)))
    if draft.options.issue_id:
        return cases_for_issue(draft, session)
    if declared := draft.agent.declared.cases:
        return _enough(session, import_file(draft, session, declared, None))
    earlier = _earlier(draft, session)
    if earlier and _has_own_labels(Dataset.get(session, earlier.dataset_id)):
        return _enough(session, earlier)
    options = [each for each in _options(draft, session) if each.has_own_labels or not earlier]
    if earlier and not any(option.is_sure for option in options):
        return _enough(session, earlier)
    chosen = _chosen(draft, options)
    if chosen is None:
        return earlier or spread_of_traces(draft, session)
    try:
        with session.begin_nested():
            return _enough(session, _opened(draft, session, chosen))
    except InvalidInput as unfit:
        choices = {"yes": "Use earlier cases, traces or the model's", "no": "End this task"}
        text = f"{unfit}\nGo on without it?"
        if draft.task.ask(Question("unfit cases", text, choices)) == "no":
            raise
        return earlier or spread_of_traces(draft, session)


def _earlier(draft: EvaluatorDraft, session: Session) -> ChosenCases | None:
    """Return the last evaluator's cases. A file is read again, since it may have changed."""
    if draft.last is None:
        return None
    origin = draft.remembered.parts.get("cases")
    if (file := draft.last.config.cases) and (
        file in draft.source.paths or (draft.source.folder / file).is_file()
    ):
        return import_file(draft, session, file, f"{file}, as the last time.")
    dataset = Dataset.get(session, draft.last.dataset_id)
    return newer_cases(draft, session) or ChosenCases(
        str(dataset.id), origin or f"{dataset.name}, as the last time."
    )


def _options(draft: EvaluatorDraft, session: Session) -> list[CasesOption]:
    # No file holds requests to replay.
    if draft.agent.declared.replay:
        return []
    project_id = draft.source.project_id
    others = select(Agent).where(Agent.project_id == project_id, Agent.id != draft.options.agent_id)
    agents = session.scalars(others).all()
    of_others = select(Evaluator).where(Evaluator.agent_id.in_([agent.id for agent in agents]))
    evaluators = session.scalars(of_others).all()
    configs = [agent.declared for agent in agents] + [each.config for each in evaluators]
    files = found_files(draft, {config.cases or "" for config in configs})
    taken = {evaluator.dataset_id for evaluator in evaluators}
    stored = select(Dataset).where(Dataset.project_id == project_id).order_by(Dataset.position)
    return files + [
        CasesOption(
            str(dataset.id),
            f"{dataset.name}, {counted(dataset.case_count, 'case')}",
            _has_own_labels(dataset),
            dataset.id not in taken and not any(_is_made_for(dataset, agent) for agent in agents),
        )
        for dataset in session.scalars(stored)
        # Such a dataset is an earlier state of that file.
        if dataset.name not in {file.answer for file in files}
    ]


def _chosen(draft: EvaluatorDraft, options: list[CasesOption]) -> str | None:
    sure = [option for option in options if option.is_sure]
    if len(sure) == 1 or not options:
        return sure[0].answer if sure else None
    choices = {option.answer: option.meaning for option in options}
    choices[_NEITHER] = "Take cases from traces, or from the model"
    answer = draft.task.ask(
        Question("dataset", f"Which cases measure {draft.agent.name}?", choices)
    )
    return None if answer == _NEITHER else answer


def _opened(draft: EvaluatorDraft, session: Session, answer: str) -> ChosenCases:
    with suppress(ValueError):
        dataset = session.get(Dataset, UUID(answer))
        if dataset is None or dataset.project_id != draft.source.project_id:
            raise InvalidInput(f"The project has no dataset {answer}.")
        remark = (
            f" {dataset.model_labelled:,} are model-labelled." if dataset.model_labelled else ""
        )
        return ChosenCases(str(dataset.id), f"The project's dataset {dataset.name}.{remark}")
    return import_file(draft, session, answer, f"{answer}, a file in the project.")


def _named(
    draft: EvaluatorDraft, question: str, needs_labels: bool, session: Session
) -> ChosenCases:
    def accept(answer: str) -> ChosenCases:
        with session.begin_nested():
            cases = _enough(session, _opened(draft, session, answer))
            if needs_labels and not Dataset.get(session, cases.dataset_id).is_labelled:
                raise InvalidInput(f"{answer} has no expected answers.")
        return cases

    return draft.ask_until(CASES_QUESTION, question, accept)


def _labelled(
    draft: EvaluatorDraft,
    brain: MeteredBrain,
    prompts: Sequence[str],
    cases: ChosenCases,
    name: str,
    may_be_open: bool,
) -> ChosenCases:
    labelled = replace(
        cases,
        origin=f"The inputs of {name}, with the model's answers. They are model-labelled.",
        labels_of=cases.dataset_id,
    )
    if draft.last and draft.remembered.labels_of == cases.dataset_id:
        return replace(labelled, dataset_id=str(draft.last.dataset_id))
    with transaction() as session:
        of_dataset = select(Case).where(Case.dataset_id == UUID(cases.dataset_id))
        inputs = session.scalars(
            of_dataset.order_by(Case.unit, Case.position).limit(_MOST_LABELLED)
        ).all()
    answered = label_cases(
        draft.task,
        brain,
        draft.agent.name,
        prompts,
        inputs,
        draft.options.details,
        is_futile=lambda so_far: may_be_open and is_prose(so_far),
    )
    if may_be_open and is_prose(answered):
        return cases
    return replace(labelled, dataset_id=_store(draft, f"{name}, labelled by the model", answered))


def _store(draft: EvaluatorDraft, name: str, cases: list[NewCase]) -> str:
    def store(session: Session) -> StoredDataset:
        dataset = store_dataset(session, draft.source.project_id, name, cases)
        require_enough_cases(session, dataset, was_free=False)
        return StoredDataset(str(dataset.id))

    return draft.task.step("model-labelled cases", store, StoredDataset).id


def _enough(session: Session, cases: ChosenCases) -> ChosenCases:
    require_enough_cases(session, Dataset.get(session, cases.dataset_id))
    return cases


def _has_own_labels(dataset: Dataset) -> bool:
    return dataset.is_labelled and dataset.model_labelled < dataset.case_count


def _is_made_for(dataset: Dataset, agent: Agent) -> bool:
    """Return whether it is named after the agent, as cases from traces or the brain are."""
    return bool(re.search(rf" (of|for) {re.escape(agent.name)}($|,| by )", dataset.name))
