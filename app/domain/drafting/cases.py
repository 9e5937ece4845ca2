"""Chooses the cases: named ones, earlier ones, a file, an upload, traces, or the brain's."""

import re
from collections.abc import Callable, Sequence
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
    CaseSelection,
    Dataset,
    DatasetEdit,
    NewCase,
    all_cases,
    is_deleted,
    label_cases,
    newest,
    selected,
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
from app.domain.evaluation import Evaluator, has_enough_cases, require_enough_cases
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
        if not dataset.is_labelled and dataset.labelled_count:
            part = task.step("labelled part", partial(_labelled_part, cases), ChosenCases)
            if part.dataset_id:
                return part
        if dataset.is_labelled or not needs_labels or (may_be_open and has_drafted_rubric(draft)):
            return cases
        # A rubric judges cases from traces, whose right answers the brain could only guess.
        if may_be_open and dataset.draw and draft.brain and not dataset.model_labelled:
            return cases
    if draft.agent.declared.replay and not found:
        raise InvalidInput(
            f"A replay needs about 40 distinct runs of {name} in its traces. {_SEE_WHY}"
        )
    if draft.brain is None:
        problem = (
            f"The dataset {dataset.name} has {'too few' if dataset.labelled_count else 'no'} "
            "expected answers, which its scorer needs."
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
    project_id, title = draft.source.project_id, f"Cases that the model wrote for {name}"
    stored = _store(draft, lambda session: store_dataset(session, project_id, title, written))
    return ChosenCases(stored, origin)


def _labelled_part(cases: ChosenCases, session: Session) -> ChosenCases:
    """Return the cases that have an expected answer, or none if those are too few."""
    part = selected(session, Dataset.get(session, cases.dataset_id), CaseSelection.LABELLED)
    is_enough = part.is_labelled and has_enough_cases(session, part)
    return replace(cases, dataset_id=str(part.id)) if is_enough else ChosenCases()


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
    used = Dataset.get(session, draft.last.dataset_id)
    if is_deleted(session, used):
        return None
    if (dataset := newest(session, used)).version != used.version:
        origin = f"{dataset.title}, the newest version of the last cases."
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
    used = [evaluator.dataset_id for evaluator in evaluators]
    taken = set(session.scalars(select(Dataset.first_id).where(Dataset.id.in_(used))))
    stored = select(Dataset).filter_by(project_id=project_id, is_newest=True)
    return files + [
        CasesOption(
            str(dataset.id),
            f"{dataset.title}, {counted(dataset.case_count, 'case')}",
            _has_own_labels(dataset),
            dataset.first_id not in taken
            and not any(_is_made_for(dataset, agent) for agent in agents),
        )
        for dataset in session.scalars(stored.order_by(Dataset.position))
        # That file gives this dataset, with its corrections.
        if {file.answer for file in files}.isdisjoint(dataset.file_names)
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
        is_own = dataset and dataset.project_id == draft.source.project_id
        if not (dataset and is_own) or is_deleted(session, dataset):
            raise InvalidInput(f"The project has no dataset {answer}.")
        dataset = newest(session, dataset)
        remark = (
            f" {dataset.model_labelled:,} are model-labelled." if dataset.model_labelled else ""
        )
        return ChosenCases(str(dataset.id), f"The project's dataset {dataset.title}.{remark}")
    return import_file(draft, session, answer, f"{answer}, a file in the project.")


def _named(
    draft: EvaluatorDraft, question: str, needs_labels: bool, session: Session
) -> ChosenCases:
    def accept(answer: str) -> ChosenCases:
        with session.begin_nested():
            cases = _enough(session, _opened(draft, session, answer))
            dataset = Dataset.get(session, cases.dataset_id)
            if needs_labels and not dataset.is_labelled:
                cases = _labelled_part(cases, session)
                if not cases.dataset_id:
                    amount = "too few" if dataset.labelled_count else "no"
                    raise InvalidInput(f"{dataset.name} has {amount} expected answers.")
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
    origin = f"The inputs of {name}, with the model's answers. They are model-labelled."
    with transaction() as session:
        # Release 0.1.0 kept the model's answers in a dataset of their own.
        if draft.last and draft.remembered.labels_of == cases.dataset_id:
            own = newest(session, Dataset.get(session, draft.last.dataset_id))
            if not is_deleted(session, own):
                labelled = replace(cases, dataset_id=str(own.id), origin=origin)
                return replace(labelled, labels_of=cases.dataset_id)
        dataset = Dataset.get(session, cases.dataset_id)
        by_hash = sorted(all_cases(session, dataset), key=lambda case: case.unit)
    inputs = [case for case in by_hash if not NewCase.like(case).is_answered][:_MOST_LABELLED]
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

    def store(session: Session) -> Dataset:
        edit = DatasetEdit(session, dataset, None)
        edit.label(answered)
        return selected(session, edit.store(), CaseSelection.LABELLED)

    return replace(cases, dataset_id=_store(draft, store), origin=origin)


def _store(draft: EvaluatorDraft, store: Callable[[Session], Dataset]) -> str:
    def step(session: Session) -> StoredDataset:
        require_enough_cases(session, dataset := store(session), was_free=False)
        return StoredDataset(str(dataset.id))

    return draft.task.step("model-labelled cases", step, StoredDataset).id


def _enough(session: Session, cases: ChosenCases) -> ChosenCases:
    require_enough_cases(session, Dataset.get(session, cases.dataset_id))
    return cases


def _has_own_labels(dataset: Dataset) -> bool:
    return dataset.model_labelled < dataset.labelled_count


def _is_made_for(dataset: Dataset, agent: Agent) -> bool:
    """Return whether it is from the agent's traces, or named after it as the model's cases are."""
    if dataset.draw:
        return dataset.draw.agent_id == agent.id
    return bool(re.search(rf" (of|for) {re.escape(agent.name)}($|,| by | \()", dataset.name))
